// Numbers, times and statuses as text.
"use strict";

/** From the best to the worst, as in results.json. */
const STATUSES = ["skip", "unsupported", "pass", "known", "fail", "timeout", "crash"];
const DTYPES = ["f16", "bf16", "f32", "f64", "i32", "i64", "u8", "i8", "bool", "f8e4m3", "f8e5m2"];

function rankOf(status) {
  return STATUSES.indexOf(status);
}

function isFailure(status) {
  return rankOf(status) >= rankOf("fail");
}

function distinct(values) {
  return [...new Set(values)];
}

/** A Map from each key to its items, in the order of their first appearance. */
function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) {
      groups.set(key, []);
    }
    groups.get(key).push(item);
  }
  return groups;
}

function sumOf(items, valueOf) {
  return items.reduce((sum, item) => sum + valueOf(item), 0);
}

/** The dtypes that occur, Assay's own first and in their usual order. */
function dtypesOf(items) {
  const present = distinct(items.map((item) => item.dtype));
  return distinct([...DTYPES.filter((dtype) => present.includes(dtype)), ...present]);
}

/** Joins the parts that are not empty. */
function joined(separator, ...parts) {
  return parts.filter(Boolean).join(separator);
}

function formatCount(count) {
  return count.toLocaleString("en-US");
}

/** "1 op", "2 ops". */
function counted(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function formatNumber(value, digits = 3) {
  if (value === null) {
    return "not finite";
  }
  const rounded = Number(value.toPrecision(digits));
  const isModerate = rounded === 0 || (Math.abs(rounded) >= 1e-3 && Math.abs(rounded) < 1e6);
  return isModerate ? String(rounded) : rounded.toExponential();
}

/** The value in the largest of the [size, name] units that it reaches, or else the last. */
function formatInUnits(value, units) {
  const [size, name] = units.find(([least]) => value >= least) ?? units.at(-1);
  return `${formatNumber(value / size)} ${name}`;
}

function formatSeconds(seconds) {
  return formatInUnits(seconds, [
    [1, "s"],
    [1e-3, "ms"],
    [1e-6, "µs"],
    [1e-9, "ns"],
  ]);
}

function formatWithPrefix(value, unit) {
  const prefixes = [
    [1e12, "T"],
    [1e9, "G"],
    [1e6, "M"],
    [1e3, "k"],
    [1, ""],
  ];
  return formatInUnits(
    value,
    prefixes.map(([size, prefix]) => [size, prefix + unit]),
  );
}

/** A ratio of new over old as "+12%". */
function formatChange(ratio) {
  const percent = Math.round(100 * (ratio - 1));
  return percent === 0 ? "0%" : `${percent > 0 ? "+" : "−"}${Math.abs(percent)}%`;
}

/** "2026-12-25 17:13", in UTC. */
function formatTime(time) {
  const date = new Date(time);
  return Number.isNaN(date.getTime())
    ? "undated"
    : date.toISOString().slice(0, 16).replace("T", " ");
}
