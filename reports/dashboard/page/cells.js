// One cell of the matrix: how it looks, and the panel that explains it.
"use strict";

/** The upper ends of the shades of a pass, in error over bound. The last shade has none. */
const SHADE_LIMITS = [0, 0.1, 0.25, 0.5, 0.75];
const CELL_WORDS = {
  skip: "skip",
  unsupported: "unsup",
  known: "known",
  fail: "FAIL",
  timeout: "HANG",
  crash: "CRASH",
};

/** A run's results for each op, dtype, pass and direction. Its file has them as rows, to be small. */
function partsOf(run) {
  return run.ops.flatMap(({ op, family, isOp, rows }) =>
    rows.map(([pass, dtype, direction, status, ratio, check, comparisons, notRun, remarks, ulp]) => ({
      run,
      op,
      family,
      isOp,
      pass,
      dtype,
      direction,
      status,
      ratio,
      check,
      comparisons,
      notRun,
      remarks,
      // JSON has a word for infinity.
      ulp: typeof ulp === "string" ? Infinity : ulp,
      column: passName(run, pass),
    })),
  );
}

/** Joins the directions. The cell has the worst status and the largest error of its parts. */
function cellOf(parts) {
  const ratios = parts.map((part) => part.ratio).filter((ratio) => ratio !== null);
  return {
    parts,
    status: STATUSES[Math.max(...parts.map((part) => rankOf(part.status)))],
    ratio: ratios.length > 0 ? Math.max(...ratios) : null,
    isPartial: parts.some((part) => part.notRun > 0),
  };
}

/** Greater for a cell that deserves a look sooner. */
function urgencyOf(cell) {
  const order = ["pass", "skip", "unsupported", "known", "fail", "timeout", "crash"];
  return order.indexOf(cell.status) + Math.min(cell.ratio ?? 0, 1) / 2;
}

function formatRatio(ratio) {
  if (ratio === null) {
    return "pass";
  }
  return ratio === 0 ? "0" : ratio < 0.01 ? "<0.01" : ratio.toFixed(2);
}

function cellClasses({ status, ratio, isPartial }) {
  if (status !== "pass") {
    return `cell.${status}`;
  }
  const shade = SHADE_LIMITS.filter((limit) => ratio > limit).length;
  return `cell.pass.shade${shade}${isPartial ? ".partial" : ""}`;
}

function cellText(cell) {
  return cell.status === "pass" ? formatRatio(cell.ratio) : CELL_WORDS[cell.status];
}

function cellLegend() {
  const sample = (cell, text = cellText(cell)) => h(`span.${cellClasses(cell)}`, text);
  const shades = [...SHADE_LIMITS, 1].map((ratio) =>
    sample({ status: "pass", ratio }, ratio === 0 ? "0" : `≤${ratio}`),
  );
  return h(
    "div.legend",
    h("span", "Passed, by worst error ÷ bound", shades),
    h("span", "Partly run", sample({ status: "pass", ratio: 0.2, isPartial: true })),
    h(
      "span",
      "Not a pass",
      ["fail", "known", "unsupported", "skip"].map((status) => sample({ status })),
    ),
  );
}

/** The state that shows the cell of a result. */
function cellAddress(run, { op, dtype, pass }) {
  const column = passName(run, pass);
  return {
    at: "matrix",
    op,
    dtype,
    column,
    search: op,
    status: "",
    only: "",
    direction: "",
    device: pass && column,
  };
}

function partDetail(part) {
  const error =
    part.ratio > 0 &&
    !isFailure(part.status) &&
    joined(
      " ",
      formatNumber(part.ratio, 2),
      part.status !== "pass" && "where it held",
      part.check && `(${part.check})`,
    );
  const remark = ({ status, checks, text }) =>
    h("p", statusBadge(status), " ", text, " ", muted(`(${checks.join(", ")})`));
  return h(
    "div.part",
    h("div.heading", h("h4", part.direction), statusBadge(part.status)),
    facts([
      ["Comparisons", formatCount(part.comparisons)],
      ["Not run", part.notRun > 0 && formatCount(part.notRun)],
      ["Error ÷ bound", error],
      ["Error in ulp", part.ulp !== null && formatUlp(part.ulp)],
    ]),
    part.remarks.map(remark),
  );
}

function cellDetail(cell) {
  const [first] = cell.parts;
  const declared = first.run.classes.find(({ op }) => op === first.op);
  const forwardFirst = (a, b) => b.direction.localeCompare(a.direction);
  const hasFailures = first.run.failures.some(
    ({ op, dtype }) => op === first.op && dtype === first.dtype,
  );
  return [
    h("div.heading", h("h3", `${first.op} ${first.dtype}`), muted(first.column)),
    facts([
      ["Family", first.family],
      ["Class", declared?.accuracy],
      ["Allowance", declared?.allowance],
    ]),
    [...cell.parts].sort(forwardFirst).map(partDetail),
    hasFailures && h("p", stateLink(failuresAddress(first.run, first), "Show the failure")),
  ];
}
