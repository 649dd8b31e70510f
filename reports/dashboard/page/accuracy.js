// Measured errors in ulp, allowances, known findings and the planted-fault score.
"use strict";

/** The error in ulp that fills a bar. */
const FULL_BAR_ULP = 4;

function bar(share) {
  const filled = h("span");
  filled.style.width = `${100 * Math.min(share, 1)}%`;
  return h("span.bar", filled);
}

function ulpCell(measurement) {
  if (!measurement) {
    return h("td");
  }
  const { ulp, absolute, status } = measurement;
  const title =
    absolute !== null &&
    `Where the allowance applies, the error is up to ${formatNumber(absolute, 2)}`;
  return h(
    "td.ulp",
    { title },
    formatNumber(ulp, 2),
    title && "*",
    " ",
    status !== "pass" && statusBadge(status),
    bar(ulp / FULL_BAR_ULP),
  );
}

function ulpCard(run) {
  if (run.ulps.length === 0) {
    return card(
      "Measured error",
      "",
      noData("This run swept no op.", "assay check --suite property"),
    );
  }
  const dtypes = dtypesOf(run.ulps);
  const classes = new Map(run.classes.map(({ op, accuracy }) => [op, accuracy]));
  const worst = (own) => Math.max(...own.map(({ ulp }) => ulp ?? Number.MAX_VALUE));
  const ops = [...groupBy(run.ulps, ({ op }) => op)].sort(([, a], [, b]) => worst(b) - worst(a));
  const rows = ops.map(([op, own]) =>
    h(
      "tr",
      h("th", op),
      h("td.muted", classes.get(op)),
      dtypes.map((dtype) => ulpCell(own.find((measurement) => measurement.dtype === dtype))),
    ),
  );
  return card(
    "Measured error",
    "worst in ulp; * leaves out where an allowance applies",
    table(["op", "class", ...dtypes], rows),
  );
}

function allowanceCard(run) {
  const allowed = run.classes.filter(({ allowance }) => allowance);
  if (run.classes.length === 0) {
    return card(
      "Allowances",
      "",
      noData("The reference did not run.", "assay check --suite property"),
    );
  }
  const rows = [...groupBy(allowed, ({ allowance }) => allowance)].map(([allowance, own]) =>
    h("tr", h("td", h("div", h("b", own.map(({ op }) => op).join(", "))), allowance)),
  );
  return card(
    "Allowances",
    `${counted(allowed.length, "op")} with a wider bound than their class`,
    table(["ops and reason"], rows),
  );
}

function findingCard(run) {
  const findings = [...run.findings].sort((a, b) => b.results - a.results);
  if (findings.length === 0) {
    return card("Known findings", "", noData("None applies to this run."));
  }
  const rows = findings.map(({ id, ops, reason, results }) =>
    h(
      "tr",
      h("td", h("b", id), h("div.muted", ops.join(", ")), reason),
      h("td.number", results > 0 ? counted(results, "result") : muted("not met")),
    ),
  );
  const met = findings.filter(({ results }) => results > 0).length;
  return card(
    "Known findings",
    `${met} of ${findings.length} met`,
    table(["finding", h("th.number", "excuses")], rows),
  );
}

function faultScore({ kind, caught, planted }) {
  // Rounded down, so that a survivor never reads as 100%.
  const percent = Math.floor((1000 * caught) / planted) / 10;
  return h(
    "div.score",
    h("b", `${percent}%`),
    muted(`${formatCount(caught)} of ${formatCount(planted)} ${kind}`),
    bar(caught / planted),
  );
}

function faultCard(run) {
  if (!run) {
    return card("Planted faults", "", noData("No run has planted any.", "assay mutate"));
  }
  const { scores, survivors } = run.faults;
  const rows = survivors.map(({ op, fault, status, reason }) =>
    h(
      "tr",
      h("td", h(`span.badge.${status}`, status === "known" ? "explained" : "survived")),
      h("td", h("b", op), ` ${fault}`, h("div.muted", reason)),
    ),
  );
  return card(
    "Planted faults",
    `caught in ${run.track}, ${formatTime(run.started)}`,
    h("div.scores", scores.map(faultScore)),
    rows.length > 0 && table(["result", "fault"], rows),
    scores.length === 0 && noData("That run could plant none."),
  );
}

async function showAccuracy(root, view) {
  const mutation = view.past.findLast((run) => run.command === "mutate");
  const faults = faultCard(mutation && (await loadRun(mutation)));
  faults.id = "faults";
  if (view.checks.length === 0) {
    fill(root, noData("No run has measured errors.", "assay check"), faults);
    return;
  }
  const fallback = view.checks.find((run) => run.ulps.length > 0) ?? view.checks[0];
  const [run, choice] = chooseRun("accuracy", view.checks, fallback, () =>
    showAccuracy(root, view),
  );
  fill(
    root,
    h("div.filters", choice),
    h("div.columns", ulpCard(run), allowanceCard(run), findingCard(run), faults),
  );
}
