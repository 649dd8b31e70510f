// What changed between two runs. `assay compare`'s code has decided that; this only lists it.
"use strict";

const CHANGES_SHOWN = 4;

function changeGroup(tone, title, total, items, makeItem) {
  const unlisted = total - items.length;
  return (
    total > 0 &&
    h(
      "div.changes",
      h(`h5.${tone}`, `${title} (${formatCount(total)})`),
      firstOf(items, CHANGES_SHOWN, (item) => h("div.change", makeItem(item))),
      unlisted > 0 && muted(`assay compare lists ${formatCount(unlisted)} more.`),
    )
  );
}

/** It may be cut to one line, so its tooltip has all of it. */
function changeDetail(text) {
  return h("span", { title: text }, text);
}

function resultLink(run, change) {
  if (change.suite === "mutate") {
    return stateLink({ at: "faults" }, change.label);
  }
  if (isFailure(change.status) && change.suite !== "nightly") {
    return stateLink(failuresAddress(run, change), change.label);
  }
  const hasCell = change.suite !== "bench" && change.suite !== "nightly";
  return hasCell ? stateLink(cellAddress(run, change), change.label) : h("span", change.label);
}

function resultGroup(run, group) {
  // Few are shown at first, and those should be of different ops.
  const firstOfEachOp = [...groupBy(group.changes, ({ op }) => op).values()].map(
    ([first]) => first,
  );
  const changes = distinct([...firstOfEachOp, ...group.changes]);
  return changeGroup(group.tone, group.title, group.total, changes, (change) => [
    resultLink(run, change),
    changeDetail(change.description.replace("->", "→")),
  ]);
}

function speedGroup(run, speed, kind, tone) {
  const changes = speed.filter((change) => change.kind === kind);
  changes.sort((a, b) => Math.abs(Math.log(b.ratio)) - Math.abs(Math.log(a.ratio)));
  return changeGroup(tone, `${kind} benchmarks`, changes.length, changes, (change) => [
    stateLink(benchmarkAddress(run, change.name), change.name),
    muted(
      `${formatChange(change.ratio)}: `,
      `${formatSeconds(change.before)} → ${formatSeconds(change.after)}`,
    ),
  ]);
}

function environmentGroup(differences) {
  return changeGroup(
    "neutral",
    "differences in the environment",
    differences.length,
    differences,
    ({ name, before, after }) => [
      h("span", name),
      h("span.whole", `${before || "not set"} → ${after || "not set"}`),
    ],
  );
}

function comparisonBody(run, comparison) {
  const { groups, speed, lostBenchmarks } = comparison;
  const resultGroups = (tone) =>
    groups.filter((group) => group.tone === tone).map((group) => resultGroup(run, group));
  const changes = [
    resultGroups("bad"),
    speedGroup(run, speed, "slower", "bad"),
    changeGroup(
      "bad",
      "benchmarks that no longer run",
      lostBenchmarks.length,
      lostBenchmarks,
      (name) => name,
    ),
    resultGroups("neutral"),
    resultGroups("good"),
    speedGroup(run, speed, "faster", "good"),
  ]
    .flat()
    .filter(Boolean);
  const untested = speed.filter((change) => change.kind === "too few repetitions").length;
  const extent = joined(
    ", ",
    `${counted(comparison.compared, "result")} compared`,
    comparison.leftOut > 0 && `${formatCount(comparison.leftOut)} left out`,
    speed.length > untested && counted(speed.length - untested, "benchmark"),
    untested > 0 && `${counted(untested, "benchmark")} with too few repetitions`,
  );
  return [
    comparison.caveat && h("p.caveat", `Not part of the verdict: ${comparison.caveat}.`),
    comparison.refusal && h("p.caveat", `Not compared: ${comparison.refusal}`),
    changes,
    environmentGroup(comparison.environment),
    comparison.speedRefusal && h("p.caveat", `Times not compared: ${comparison.speedRefusal}`),
    !comparison.refusal && h("p.muted", changes.length === 0 && "No change. ", `${extent}.`),
  ];
}

/** `comparison` is null if there was no run to compare with, and `absence` then says so. */
function comparisonPanel(run, title, comparison, absence) {
  const other = comparison && `${formatTime(comparison.started)} · ${comparison.folder}`;
  const panel = h(
    "div.comparison",
    h("div.heading", h("h4", title), other && muted(other)),
    comparison ? comparisonBody(run, comparison) : h("p.muted", absence),
  );
  panel.classList.toggle("eventful", panel.querySelector(".changes") !== null);
  return panel;
}

function comparisonsOf(run) {
  const noBaseline = run.isBaseline
    ? "This run is the baseline."
    : ["None. Pin one with ", h("code", "--baseline DIR"), "."];
  return h(
    "div.columns",
    comparisonPanel(run, "Since the baseline", run.baseline, noBaseline),
    comparisonPanel(
      run,
      "Since the previous run",
      run.previous,
      `None of this kind on ${run.deviceType}.`,
    ),
  );
}
