// The significant bits that each op of a watched model delivered, in its module tree, and those of
// each checked kernel.
"use strict";

/** A tree of at most this many rows starts with every branch open. */
const ROWS_OPEN = 40;
const MOST_BITS = 53;

function worstStatus(rows) {
  return STATUSES[Math.max(...distinct(rows.map(({ status }) => rankOf(status))))];
}

/** The row that falls furthest short of its expected bits. */
function shortestRow(rows) {
  const measured = rows.filter(({ bits }) => bits !== null);
  return measured.sort((a, b) => a.bits - a.expected - (b.bits - b.expected))[0];
}

function bitsText({ bits, expected }) {
  return bits === null ? "" : `${bits.toFixed(1)} bits, ${expected.toFixed(1)} expected`;
}

function bitsRow(run, row) {
  const { op, dtype, direction, status, cases, bits, expected, reason } = row;
  const low = Math.max(expected - 2, 0);
  const max = Math.min(Math.max(expected, 1), MOST_BITS);
  return h(
    "tr",
    h("td", isFailure(status) ? stateLink(failuresAddress(run, row), op) : op),
    h("td", joined(" ", dtype, direction)),
    h("td", statusBadge(status)),
    h("td.number", formatCount(cases)),
    h("td", bits !== null && h("meter", { value: bits, low, max, optimum: max })),
    h("td", bitsText(row) || muted(cases > 0 ? "exact" : reason)),
  );
}

/** Each row has the `path` that is left of its place. */
function bitsBranches(run, rows, allOpen) {
  const own = rows.filter(({ path }) => path.length === 0);
  const below = groupBy(
    rows.filter(({ path }) => path.length > 0),
    ({ path }) => path[0],
  );
  const branch = ([name, inner]) => {
    const [status, shortest] = [worstStatus(inner), shortestRow(inner)];
    const summary = [
      statusBadge(status),
      h("b", name),
      shortest && muted(`${shortest.op}: ${bitsText(shortest)}`),
    ];
    const rest = inner.map((row) => ({ ...row, path: row.path.slice(1) }));
    return disclosure(summary, () => bitsBranches(run, rest, allOpen), allOpen || isFailure(status));
  };
  return [
    own.length > 0 &&
      table(
        ["Op", "Dtype", "Status", "Judged", "", "Delivered"],
        own.map((row) => bitsRow(run, row)),
      ),
    [...below].map(branch),
  ];
}

function showBits(root, view) {
  const runs = view.checks.filter((run) => run.bits.length > 0);
  if (runs.length === 0) {
    fill(root, noData("No run has watched a model or checked a kernel.", "assay watch train.py"));
    return;
  }
  const [run, choice] = chooseRun("bits", runs, runs[0], () => showBits(root, view));
  const rows = run.bits.map((row) => ({
    ...row,
    path: row.place.split(row.suite === "watch" ? "." : "::").filter(Boolean),
  }));
  fill(
    root,
    h("div.filters", choice),
    h("div.card.failures.bits", bitsBranches(run, rows, rows.length <= ROWS_OPEN)),
  );
}
