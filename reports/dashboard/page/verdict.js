// The verdict, and a card for the latest run of each track.
"use strict";

/** From the worst to the best. */
const VERDICTS = new Map([
  ["failed", { sign: "✕", word: "Failed" }],
  ["regressed", { sign: "▲", word: "Regressed" }],
  ["incomplete", { sign: "…", word: "Incomplete" }],
  ["passed", { sign: "✓", word: "Passed" }],
]);
const HISTORY_SHOWN = 30;
const OPS_NAMED = 4;
const CAUSES_NAMED = 5;

function worstFirst(runs) {
  const order = [...VERDICTS.keys()];
  return [...runs].sort((a, b) => order.indexOf(a.verdict) - order.indexOf(b.verdict));
}

function verdictBadge(verdict) {
  const { sign, word } = VERDICTS.get(verdict);
  return h(`span.badge.${verdict}`, `${sign} ${word}`);
}

function describeFailures(run) {
  if (run.command === "mutate") {
    return `${counted(run.totals.failed, "planted fault")} survived`;
  }
  const ops = distinct(run.failures.map((failure) => failure.op));
  const others = ops.length > OPS_NAMED && `and ${ops.length - OPS_NAMED} more`;
  return joined(" ", ops.slice(0, OPS_NAMED).join(", "), others, "failed");
}

function describeTrouble(run) {
  const since = (comparison, other) =>
    comparison &&
    !comparison.caveat &&
    comparison.regressions > 0 &&
    `${counted(comparison.regressions, "regression")} since the ${other}`;
  return joined(
    "; ",
    run.totals.failed > 0 && describeFailures(run),
    since(run.baseline, "baseline"),
    since(run.previous, "previous run"),
    run.shortfall,
  );
}

function banner(runs) {
  const { verdict } = runs[0];
  const { sign, word } = VERDICTS.get(verdict);
  const troubled = runs.filter((run) => run.verdict !== "passed");
  const excused = runs.filter((run) => run.verdict === "passed" && run.totals.failed > 0);
  const comparisons = counted(
    sumOf(runs, (run) => run.totals.comparisons),
    "comparison",
  );
  const devices = distinct(runs.map((run) => run.deviceType)).join(", ");
  return h(
    `div.banner.${verdict}`,
    h("span.sign", { "aria-hidden": "true" }, sign),
    h(
      "div",
      h("strong", word),
      troubled.map((run) => h("p", h("b", `${run.track}: `), `${describeTrouble(run)}.`)),
      excused.map((run) =>
        h("p", h("b", `${run.track}: `), `${describeFailures(run)}, below --fail-on ${run.failOn}.`),
      ),
      troubled.length + excused.length === 0 &&
        h("p", `No failure and no regression in ${comparisons} on ${devices}.`),
    ),
  );
}

function worstCauses(runs) {
  const causes = rankedCauses(runs).slice(0, CAUSES_NAMED);
  const line = ([worst]) =>
    h(
      "p",
      severityBadge(worst.severity),
      stateLink({ at: "failures", failing: worst.op, variant: worst.variant }, worst.op),
      h("span", causeText(worst)),
      muted(worst.message),
    );
  return causes.length > 0 && h("div.card.worst", causes.map(line));
}

function problemList() {
  const { problems } = overview;
  return (
    problems.length > 0 &&
    h(
      "div.problems",
      { role: "alert" },
      h("b", "Left out of this page:"),
      firstOf(problems, 5, (problem) => h("p", problem)),
    )
  );
}

function historyStrip(view, track) {
  const runs = view.past.filter((run) => run.track === track).slice(-HISTORY_SHOWN);
  return (
    runs.length > 1 &&
    h(
      "div.history",
      { role: "group", "aria-label": "Earlier runs" },
      runs.map((run) => {
        const { sign, word } = VERDICTS.get(run.verdict);
        const link = stateLink({ run: run.id, at: "" }, run.verdict !== "passed" && sign);
        link.className = run.verdict;
        link.title = link.ariaLabel = `${formatTime(run.started)}: ${word}`;
        // The header's menu reaches them all by keyboard.
        link.tabIndex = -1;
        return link;
      }),
    )
  );
}

function totalsOf(run) {
  const { totals } = run;
  const figure = (count, text) => count > 0 && h("span", h("b", formatCount(count)), ` ${text}`);
  if (run.command === "mutate") {
    return run.faults.scores.map((score) =>
      h(
        "span",
        h("b", `${formatCount(score.caught)} of ${formatCount(score.planted)}`),
        ` ${score.kind} faults caught`,
      ),
    );
  }
  return [
    h("span", h("b", formatCount(totals.comparisons)), " comparisons"),
    figure(totals.failed, "failed"),
    figure(totals.known, "known"),
    figure(totals.notRun, "not run"),
    figure(run.benchmarks.length, "benchmarks"),
  ];
}

function unfinishedStages(run) {
  return [...groupBy(run.stages, ({ reason }) => reason)].map(([reason, stages]) => {
    const names = stages.map(({ name }) => name).join(", ");
    return h("p.caveat", `Unfinished stages (${names}): ${reason}`);
  });
}

function remarksOf({ remarks }) {
  const list = () => remarks.map((remark) => h("p", remark));
  const title = h("span.opener", `Conventions and gaps (${remarks.length})`);
  return remarks.length > 0 && h("div.remarks", disclosure(title, list));
}

function runCard(view, run) {
  const age = Math.floor(daysBetween(run, view.chosen));
  const environment = () => facts([["folder", run.folder], ...run.environment]);
  return h(
    "div.card.run",
    h(
      "div.heading",
      verdictBadge(run.verdict),
      h("h3", run.track),
      muted(
        joined(
          " · ",
          formatTime(run.started),
          run.hardware,
          run.versions || (run.libtorch && `libtorch ${run.libtorch}`),
        ),
      ),
      age > CURRENT_DAYS && h("span.badge.incomplete", `not run for ${age} days`),
      historyStrip(view, run.track),
    ),
    disclosure([totalsOf(run), h("span.opener", "Environment")], environment),
    remarksOf(run),
    unfinishedStages(run),
    comparisonsOf(run),
  );
}

function dormantList(runs) {
  const entry = (run) =>
    h(
      "span",
      stateLink({ run: run.id, at: "" }, run.track),
      ` (${formatTime(run.started)}, ${VERDICTS.get(run.verdict).word.toLowerCase()})`,
    );
  return (
    runs.length > 0 &&
    h(
      "p.totals",
      `Not run in the last ${CURRENT_DAYS} days, and not part of the verdict:`,
      runs.map(entry),
    )
  );
}

function showVerdict(root, view) {
  const runs = worstFirst(view.current);
  const { word } = VERDICTS.get(runs[0].verdict);
  document.title = `${word} · Assay · ${formatTime(view.chosen.started)}`;
  fill(
    root,
    banner(runs),
    worstCauses(runs),
    problemList(),
    runs.map((run) => runCard(view, run)),
    dormantList(view.dormant),
  );
}
