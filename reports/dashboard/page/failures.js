// Each failure, with what it takes to reproduce and report it.
"use strict";

const FAILURES_SHOWN = 12;
/** From the mildest to the worst. */
const SEVERITIES = ["edge", "inexact", "wrong", "crash"];

/** The failures of some runs by cause: the subject's own before the inherited, the worst first. */
function rankedCauses(runs) {
  const failures = runs.flatMap((run) =>
    run.failures.map((failure) => {
      const column = passName(run, failure.pass);
      return { ...failure, column, variant: `${column} ${failure.dtype}` };
    }),
  );
  failures.sort(
    (a, b) =>
      Boolean(a.inherited) - Boolean(b.inherited) ||
      SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity) ||
      b.isNew - a.isNew,
  );
  return [...groupBy(failures, ({ group }) => group).values()];
}

function severityBadge(severity) {
  return h(`span.badge.${severity}`, severity);
}

function causeText({ direction, cause, inherited }) {
  return inherited ? `matches libtorch's fault ${inherited}` : joined(", ", direction, cause);
}

/** The state that shows the failures of a result. */
function failuresAddress(run, { op, dtype, pass }) {
  return { at: "failures", failing: op, variant: `${passName(run, pass)} ${dtype}` };
}

/** The first wrong element, if the judge's message names one. */
function gotAndWant(message) {
  const found = /^([^\n]*?): got (\S+), want ([^\s;]+)(?: ± ([^\s;]+))?/.exec(message);
  if (!found) {
    return null;
  }
  const [, where, got, want, bound] = found;
  const figure = (name, value) => value && h(`div.${name}`, muted(name), h("b", value));
  return h(
    "div.got-want",
    figure("at", where),
    figure("got", got),
    figure("want", want),
    figure("bound", bound),
  );
}

function caseDownload({ caseFile, caseText }) {
  const href = `data:application/json;charset=utf-8,${encodeURIComponent(caseText)}`;
  return caseText && h("a", { href, download: caseFile.split("/").at(-1) }, "Download the case");
}

/** ["Module", "encoder.norm"] for "module: encoder.norm". */
function nameAndValue(fact) {
  const [name, ...value] = fact.split(": ");
  return [name.charAt(0).toUpperCase() + name.slice(1), value.join(": ")];
}

function failureDetail(failure) {
  const input = joined("\n", failure.arguments, ...failure.inputs);
  const rerun =
    !failure.replay &&
    !failure.snippet &&
    h("p.muted", "No single case shows this failure, so it has no replay.");
  return h(
    "div.columns",
    h(
      "div",
      gotAndWant(failure.message),
      h("pre.message", failure.message),
      facts([
        ["Check", joined(" ", failure.suite, failure.check)],
        ["Severity", failure.severity],
        ...failure.facts.map(nameAndValue),
        ["Regimes", failure.regimes.join(", ")],
        ["Failed cases", formatCount(failure.count)],
      ]),
      failure.picture.length > 0 && errorPicture(failure.picture),
      input && codeBlock("Minimal input", input),
      failure.replay && codeBlock("Replay", failure.replay, caseDownload(failure)),
      rerun,
    ),
    failure.snippet && codeBlock("Snippet", failure.snippet),
  );
}

/** One cause may show in several dtypes, checks and runs, and an inherited one in several ops. */
function failureGroupBody(failures) {
  const wanted = state.get("variant");
  const first = Math.max(
    failures.findIndex(({ op, variant }) => op === state.get("failing") && variant === wanted),
    0,
  );
  const detail = h("div", failureDetail(failures[first]));
  const options = failures.map((failure, index) => [
    String(index),
    `${failure.op} ${failure.variant}, ${failure.suite} ${failure.check}`,
  ]);
  const choice = menu("Where it failed", options, String(first), (index) =>
    fill(detail, failureDetail(failures[index])),
  );
  return [
    failures.length > 1 && h("div.filters", muted(`Failed in ${failures.length} places:`), choice),
    detail,
  ];
}

function failureGroup(failures, isOpen) {
  const [worst] = failures;
  const columns = distinct(failures.map(({ column }) => column));
  const places = `${dtypesOf(failures).join(", ")} on ${columns.join(", ")}`;
  const summary = [
    severityBadge(worst.severity),
    h("b", distinct(failures.map(({ op }) => op)).join(", ")),
    h("span", causeText(worst)),
    muted(places),
    failures.some((failure) => failure.isNew) && h("span.badge.new", "new"),
  ];
  return disclosure(summary, () => failureGroupBody(failures), isOpen);
}

function drawFailures(list, groups) {
  const search = state.get("failing");
  const matches = ({ op, family, cause, severity, inherited }) =>
    matchesSearch(search, op, family, cause, severity, inherited);
  const kept = groups.filter((group) => group.some(matches));
  const isWanted = (failure) => failure.op === search && failure.variant === state.get("variant");
  const open = kept.find((group) => group.some(isWanted)) ?? kept[0];
  const ordered = distinct([open, ...kept]);
  fill(
    list,
    open
      ? firstOf(ordered, FAILURES_SHOWN, (group) => failureGroup(group, group === open))
      : noData("No failure matches the search."),
  );
}

function showFailures(root, view) {
  const groups = rankedCauses(view.current);
  if (groups.length === 0) {
    fill(root, noData("No check failed."));
    return;
  }
  const list = h("div.failures");
  const redraw = () => drawFailures(list, groups);
  const ops = distinct(groups.flat().map(({ op }) => op));
  const count = `${counted(groups.length, "cause")} in ${counted(ops.length, "op")}`;
  fill(
    root,
    h(
      "div.card",
      h("div.filters", searchBox("failing", "Search failures", redraw), muted(count)),
      list,
    ),
  );
  redraw();
}
