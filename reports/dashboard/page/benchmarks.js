// Benchmarks: a table with the ratios to the peers, and the chosen one's trend.
"use strict";

const SPARKLINE_RUNS = 30;
const COUNTER_UNITS = new Map([
  ["bytes_per_second", ["Bandwidth", "B/s"]],
  ["flops_per_second", ["Arithmetic", "FLOP/s"]],
  ["items_per_second", ["Items", "/s"]],
  ["peak_bytes", ["Peak memory", "B"]],
  ["instructions", ["Instructions", ""]],
]);

/** The state that shows a benchmark's trend. */
function benchmarkAddress(run, name) {
  return { at: "benchmarks", machine: run.trend, benchmark: name, timed: "" };
}

/** The benchmark's history up to the run: its start times, and a list for each key of the trend. */
function historyOf(trend, run, name) {
  const end = trend.runs.indexOf(run.id) + 1;
  const points = trend.benchmarks.find((benchmark) => benchmark.name === name);
  const [median, low, high] = [points.median, points.low, points.high].map((values) =>
    values.slice(0, end),
  );
  const slower = median.map((_, index) => points.slower.includes(index));
  return { started: trend.started.slice(0, end), median, low, high, slower };
}

function trendChart(name, history) {
  const { started, median, low, high, slower } = history;
  const marks = median.length > 40 ? 0 : 2.5;
  const slowdowns = median.map((time, index) => (slower[index] ? time : null));
  const series = [
    { label: "quartiles", look: "band", values: high, lows: low, bridgesGaps: true },
    { label: "median", look: "main", values: median, marks, bridgesGaps: true },
    { label: "slower than the run before", look: "marked", values: slowdowns, marks: 6 },
  ];
  const describe = (index) => [
    `median: ${formatSeconds(median[index])}`,
    `quartiles: ${formatSeconds(low[index])} to ${formatSeconds(high[index])}`,
    slower[index] && "slower than the run before",
  ];
  const spansDays = Date.parse(started.at(-1)) - Date.parse(started[0]) > 2 * DAY;
  return lineChart(`The time of ${name} in each run`, series, {
    xTick: (index) =>
      formatTime(started[index])
        .split(" ")
        .at(spansDays ? 0 : -1),
    yTick: formatSeconds,
    readOut: (index) => [
      formatTime(started[index]),
      ...(median[index] === null ? ["not timed"] : describe(index)),
    ],
  });
}

function speedChange(comparison, name) {
  const change = comparison?.speed.find((candidate) => candidate.name === name);
  if (!change) {
    return null;
  }
  const text = formatChange(change.ratio);
  if (change.kind === "slower" || change.kind === "faster") {
    return h(`span.badge.${change.kind}`, `${text} ${change.kind}`);
  }
  return muted(change.kind === "same" ? text : `${text}?`);
}

/** Coloured only where the whole confidence interval is on one side of 1. */
function peerRatio({ ratio, low, high }) {
  return h(high < 1 ? "span.ahead" : low > 1 ? "span.behind" : "span", `${ratio?.toFixed(2)}×`);
}

function benchmarkDetail(run, benchmark, history) {
  const { name, median, low, high, repetitions, counters, peers } = benchmark;
  const counter = ([key, value]) => {
    const [title, unit] = COUNTER_UNITS.get(key) ?? [key, ""];
    return [title, formatWithPrefix(value, unit)];
  };
  const peer = (other) => [
    `Time ÷ ${other.side}`,
    [
      peerRatio(other),
      muted(
        ` ${other.low?.toFixed(2)} to ${other.high?.toFixed(2)} at 95%; `,
        `${other.side} takes ${formatSeconds(other.median)}`,
      ),
    ],
  ];
  return [
    h("div.heading", h("h3", name)),
    history.median.length > 1
      ? trendChart(name, history)
      : noData("A trend needs several runs on this hardware.", "assay report DIR... --out SITE"),
    facts([
      [
        "Median",
        [
          formatSeconds(median),
          muted(` quartiles ${formatSeconds(low)} to ${formatSeconds(high)}, of ${repetitions}`),
        ],
      ],
      ["Since the baseline", speedChange(run.baseline, name)],
      ["Since the previous run", speedChange(run.previous, name)],
      ...peers.map(peer),
      ...counters.map(counter),
    ]),
  ];
}

/** [heading, function that makes the cell] for the columns that the run has data for. */
function benchmarkColumns(run, trend) {
  const changeSince = (heading, comparison) =>
    comparison?.speed.length > 0 && [heading, ({ name }) => speedChange(comparison, name)];
  const recent = ({ name }) => {
    const { median, slower } = historyOf(trend, run, name);
    return sparkline(median.slice(-SPARKLINE_RUNS), slower.slice(-SPARKLINE_RUNS));
  };
  const sides = distinct(
    run.benchmarks.flatMap(({ peers }) => peers.map(({ side }) => side)),
  ).sort();
  return [
    ["time", ({ median }) => formatSeconds(median)],
    changeSince("baseline", run.baseline),
    changeSince("previous", run.previous),
    ["noise", ({ median, low, high }) => muted(`±${((50 * (high - low)) / median).toFixed(1)}%`)],
    trend.runs.indexOf(run.id) > 0 && ["trend", recent],
    ...sides.map((side) => [
      `÷ ${side}`,
      ({ peers }) => peers.filter((peer) => peer.side === side).map(peerRatio),
    ]),
  ].filter(Boolean);
}

function drawBenchmarks(list, panel, run, trend) {
  const slowdowns = [run.baseline, run.previous]
    .flatMap((comparison) => comparison?.speed ?? [])
    .filter(({ kind }) => kind === "slower")
    .map(({ name }) => name);
  const search = state.get("timed");
  const benchmarks = run.benchmarks.filter(({ name }) => matchesSearch(search, name));
  benchmarks.sort((a, b) => slowdowns.includes(b.name) - slowdowns.includes(a.name));
  if (benchmarks.length === 0) {
    fill(list, noData("No benchmark matches the search."));
    fill(panel);
    return;
  }
  const choose = (index) => {
    rows.forEach((row, position) => (row.ariaCurrent = position === index ? "true" : null));
    fill(
      panel,
      benchmarkDetail(run, benchmarks[index], historyOf(trend, run, benchmarks[index].name)),
    );
  };
  const columns = benchmarkColumns(run, trend);
  const rows = benchmarks.map((benchmark, index) => {
    const click = () => {
      state.set({ benchmark: benchmark.name });
      choose(index);
    };
    return h(
      "tr",
      { click },
      h("th", h("button.plain", benchmark.name)),
      columns.map(([, makeCell]) => h("td.number", makeCell(benchmark))),
    );
  });
  fill(list, table(["benchmark", ...columns.map(([heading]) => h("th.number", heading))], rows));
  const named = benchmarks.findIndex(({ name }) => name === state.get("benchmark"));
  choose(Math.max(named, 0));
  revealInFrame(rows[named]);
}

async function showBenchmarks(root, view) {
  const timed = view.past.filter((run) => run.trend);
  if (timed.length === 0) {
    fill(root, noData("No run has timed anything.", "assay bench"));
    return;
  }
  const latest = lastOfEach(timed, (run) => run.trend);
  const chosen = latest.find((run) => run.trend === state.get("machine")) ?? timed.at(-1);
  const [run, trend] = await Promise.all([loadRun(chosen), loadData(`trend-${chosen.trend}`)]);
  const [list, panel] = [h("div.benchmarks"), h("div.trend", { "aria-live": "polite" })];
  const redraw = () => drawBenchmarks(list, panel, run, trend);
  const machines = latest.map((other) => [other.trend, other.machine]);
  fill(
    root,
    h(
      "div.card",
      h(
        "div.filters",
        searchBox("timed", "Search benchmarks", redraw),
        machines.length > 1
          ? stateMenu("machine", "Hardware", machines, () => showBenchmarks(root, view), run.trend)
          : muted(run.machine),
        muted(formatTime(run.started)),
      ),
      panel,
      list,
      h(
        "p.muted",
        "Noise is half the distance between the quartiles. ",
        "÷ is the subject's time over a peer's: below 1 it is faster. ",
        "The peer raw is the subject without its workarounds. ",
        "A change is marked only where assay compare finds it; ? means too few repetitions to tell.",
      ),
    ),
  );
  redraw();
}
