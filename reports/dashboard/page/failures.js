// Each failure, with what it takes to reproduce and report it.
"use strict";

const FAILURES_SHOWN = 12;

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

function failureDetail(failure) {
  const input = joined("\n", failure.arguments, ...failure.inputs);
  const rerun =
    !failure.replay && h("p.muted", "No single case shows this failure, so it has no replay.");
  return h(
    "div.columns",
    h(
      "div",
      gotAndWant(failure.message),
      h("pre.message", failure.message),
      facts([
        ["Check", joined(" ", failure.suite, failure.check)],
        ["Regimes", failure.regimes.join(", ")],
        ["Failed cases", formatCount(failure.count)],
      ]),
      input && codeBlock("Minimal input", input),
      failure.replay && codeBlock("Replay", failure.replay, caseDownload(failure)),
      rerun,
    ),
    failure.snippet && codeBlock("PyTorch snippet for a bug report", failure.snippet),
  );
}

/** One cause in one op and direction may show in several dtypes, checks and runs. */
function failureGroupBody(failures) {
  const wanted = state.get("variant");
  const first = Math.max(
    failures.findIndex((failure) => failure.variant === wanted),
    0,
  );
  const detail = h("div", failureDetail(failures[first]));
  const options = failures.map((failure, index) => [
    String(index),
    `${failure.variant}, ${failure.suite} ${failure.check}`,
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
  const [{ op, direction, cause, status }] = failures;
  const columns = distinct(failures.map(({ column }) => column));
  const places = `${dtypesOf(failures).join(", ")} on ${columns.join(", ")}`;
  const summary = [
    statusBadge(status),
    h("b", op),
    h("span", joined(", ", direction, cause)),
    muted(places),
    failures.some((failure) => failure.isNew) && h("span.badge.new", "new"),
  ];
  return disclosure(summary, () => failureGroupBody(failures), isOpen);
}

function drawFailures(list, groups) {
  const search = state.get("failing");
  const kept = groups.filter(([{ op, family, cause }]) => matchesSearch(search, op, family, cause));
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
  const failures = view.current.flatMap((run) =>
    run.failures.map((failure) => {
      const column = passName(run, failure.pass);
      return { ...failure, column, variant: `${column} ${failure.dtype}` };
    }),
  );
  if (failures.length === 0) {
    fill(root, noData("No check failed."));
    return;
  }
  failures.sort((a, b) => b.isNew - a.isNew || rankOf(b.status) - rankOf(a.status));
  const groups = [
    ...groupBy(failures, ({ op, direction, cause }) => `${op} ${direction} ${cause}`).values(),
  ];
  const list = h("div.failures");
  const redraw = () => drawFailures(list, groups);
  const ops = distinct(failures.map(({ op }) => op));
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
