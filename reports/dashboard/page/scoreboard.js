// The scoreboard: ops by subjects, under each subject's counts.
"use strict";

const USUAL_VARIANT = "f32 forward";
const SCORE_FILTERS = [
  ["", "All ops", () => true],
  ["faulty", "With any fault", ({ status }) => rankOf(status) > rankOf("pass")],
  ["failing", "With new failures", ({ status }) => isFailure(status)],
];

function subjectTitle(run) {
  return joined(" ", run.subject, run.deviceType !== "cpu" && run.deviceType, run.switches);
}

function subjectCard({ run, scores }) {
  const { judged, clean, known, causes } = headlineOf([...scores.values()]);
  const figure = (look, count, text) => h(look, h("b", formatCount(count)), ` ${text}`);
  const severities = [...groupBy(known, (severity) => severity)].map(([severity, own]) =>
    h(`span.badge.grade.${severity ?? "ungraded"}`, `${own.length} ${severity ?? "ungraded"}`),
  );
  return h(
    "div.card.subject",
    h("div.heading", h("h3", subjectTitle(run)), verdictBadge(run.verdict)),
    h("p.muted", joined(" · ", run.versions, formatTime(run.started))),
    h("p.figures", figure("span", clean, "clean"), " ", figure("span", judged, "ops judged")),
    bar(judged && clean / judged),
    h("p", figure("span", known.length, known.length === 1 ? "known fault" : "known faults")),
    severities.length > 0 && h("p.grades", severities),
    figure(causes > 0 ? "p.alarm" : "p", causes, causes === 1 ? "new failure" : "new failures"),
    remarksOf(run),
  );
}

function scoreLook({ status, severity, isPartial }) {
  if (status === "known") {
    return `cell.grade.${severity ?? "ungraded"}`;
  }
  return status === "pass" ? `cell.clean${isPartial ? ".partial" : ""}` : `cell.${status}`;
}

function scoreWords({ status, severity }) {
  if (status === "known") {
    return joined(" ", "known", severity);
  }
  return isFailure(status) ? joined(" ", "NEW", severity) : status;
}

/** Greater for a score that deserves a look sooner. */
function gravityOf(score) {
  if (!score || rankOf(score.status) <= rankOf("pass")) {
    return 0;
  }
  return (isFailure(score.status) ? 10 : 2) + severityRank(score.severity);
}

function errorTable({ run, op, parts }) {
  const sweeps = run.ulps.filter((sweep) => sweep.op === op);
  const figure = (ulp) => h("td.number", ulp === null ? muted("–") : formatUlp(ulp));
  const directions = ["forward", "backward", "second"];
  const rows = dtypesOf(parts).map((dtype) =>
    h(
      "tr",
      h("th", dtype),
      directions.map((direction) => {
        const part = parts.find((one) => one.dtype === dtype && one.direction === direction);
        return [h("td", part && statusBadge(part.status)), figure(part?.ulp ?? null)];
      }),
      sweeps.length > 0 && figure(sweeps.find((sweep) => sweep.dtype === dtype)?.ulp ?? null),
    ),
  );
  const head = directions.flatMap((direction) => [direction, h("th.number", "ulp")]);
  return table(["", ...head, ...(sweeps.length > 0 ? [h("th.number", "sweep")] : [])], rows);
}

/** The case of a failure, or of a known finding. */
function exampleDetail(example) {
  const input = joined("\n", example.arguments, ...example.inputs);
  return [
    h("p.muted", `Met in ${example.dtype} ${example.direction}:`),
    h("pre.message", example.message),
    input ? codeBlock("Smallest case", input) : h("p.muted", "No small case showed it."),
    example.snippet && codeBlock("Snippet", example.snippet),
    example.replay && codeBlock("Replay", example.replay, caseDownload(example)),
  ];
}

function scoreDetail(score) {
  const { run, op, parts, known, failures } = score;
  const bySize = (a, b) => (a.snippet.length || Infinity) - (b.snippet.length || Infinity) || 0;
  const causes = [...groupBy(failures, ({ group }) => group).values()].map((own) => {
    const [smallest] = gravestFirst([...own].sort(bySize));
    return [
      [h("span.badge.fail", `NEW ${smallest.severity}`), " ", causeText(smallest)],
      () => exampleDetail(smallest),
    ];
  });
  const faults = known.map(({ id, reason, severity, example }) => [
    [h(`span.badge.grade.${severity ?? "ungraded"}`, joined(" ", "known", severity)), " ", id],
    () => [
      reason && h("p", reason),
      example ? exampleDetail(example) : h("p.muted", "This run kept no case of it."),
    ],
  ]);
  const gaps = parts.flatMap(({ remarks }) =>
    remarks.filter(({ status }) => rankOf(status) < rankOf("pass")).map(({ text }) => text),
  );
  return [
    h("div.heading", h("h3", `${op} in ${subjectTitle(run)}`)),
    [...causes, ...faults].map(([title, body], index) => disclosure(title, body, index === 0)),
    errorTable(score),
    distinct(gaps.filter(Boolean)).map((text) => h("p.muted", `Not run: ${text}`)),
  ];
}

/** The rows that the filters leave. Each has a score, or nothing, for each column. */
function scoreRows(columns) {
  const [, , isWanted] =
    SCORE_FILTERS.find(([value]) => value === state.get("faults")) ?? SCORE_FILTERS[0];
  const rows = distinct(columns.flatMap(({ scores }) => [...scores.keys()])).map((op) => {
    const scores = columns.map((column) => column.scores.get(op));
    const present = scores.filter(Boolean);
    const gravity = 1000 * Math.max(...scores.map(gravityOf)) + sumOf(scores, gravityOf);
    return { op, family: present[0].family, scores, present, gravity };
  });
  return rows
    .filter(({ present }) => present.some(isWanted))
    .filter(({ op, family }) => matchesSearch(state.get("ops"), op, family))
    .sort((a, b) => b.gravity - a.gravity || a.op.localeCompare(b.op));
}

/** Fills the frame with the table, and the panel with the chosen cell, or else the worst. */
function drawScoreboard(frame, panel, columns, rows) {
  const buttons = new Map();
  const choose = (score) => {
    markChosen(frame, buttons.get(score));
    fill(panel, scoreDetail(score));
    panel.scrollTop = 0;
  };
  const makeButton = (score) => {
    const click = () => {
      state.set({ scored: score.op, subject: score.run.track });
      choose(score);
    };
    const ulp = ulpOf(score.parts, state.get("ulp") || USUAL_VARIANT);
    const title = `${score.op} in ${subjectTitle(score.run)}`;
    const texts = [h("span", scoreWords(score)), " ", ulp !== null && h("b", formatUlp(ulp))];
    buttons.set(score, h(`button.${scoreLook(score)}`, { title, tabindex: -1, click }, texts));
    return buttons.get(score);
  };
  const head = columns.map(({ run }) => h("th.group", { scope: "col" }, subjectTitle(run)));
  const body = rows.map(({ op, family, scores }) =>
    h(
      "tr",
      h("th", { scope: "row" }, h("span.op", { title: `${op}, ${family}` }, op)),
      scores.map((score) => h("td", score && makeButton(score))),
    ),
  );
  const corner = h("th", { rowspan: 1 }, "op");
  fill(
    frame,
    h("table", { keydown: moveInMatrix }, h("thead", h("tr", corner, head)), h("tbody", body)),
  );
  const scores = [...buttons.keys()];
  const named = scores.find(
    ({ op, run }) => op === state.get("scored") && run.track === state.get("subject"),
  );
  choose(named ?? scores.reduce((a, b) => (gravityOf(b) > gravityOf(a) ? b : a)));
  revealInFrame(buttons.get(named));
}

function variantMenu(columns, redraw) {
  const measured = columns
    .flatMap(({ scores }) => [...scores.values()].flatMap(({ parts }) => parts))
    .filter(({ ulp }) => ulp !== null);
  const others = dtypesOf(measured)
    .flatMap((dtype) => [`${dtype} forward`, `${dtype} backward`])
    .filter((variant) => variant !== USUAL_VARIANT && ulpOf(measured, variant) !== null);
  const options = [
    ["", `ulp in ${USUAL_VARIANT}`],
    ...others.map((variant) => [variant, `ulp in ${variant}`]),
    ["all", "ulp, largest of all"],
  ];
  return stateMenu("ulp", "Error shown", options, redraw);
}

function showScoreboard(root, view) {
  const columns = contenders(view).map((run) => ({ run, scores: scoresOf(run) }));
  if (columns.length === 0) {
    fill(root, noData("By this time, fewer than two subjects had had their ops checked."));
    return;
  }
  const [frame, panel] = [h("div.scroll.matrix"), h("aside", { "aria-live": "polite" })];
  const redraw = () => {
    const rows = scoreRows(columns);
    if (rows.length > 0) {
      drawScoreboard(frame, panel, columns, rows);
    } else {
      fill(frame, noData("No op matches the filters."));
      fill(panel);
    }
  };
  fill(
    root,
    h("div.subjects", columns.map(subjectCard)),
    h(
      "div.card",
      h(
        "div.filters",
        searchBox("ops", "Search the scoreboard", redraw),
        stateMenu("faults", "Faults", SCORE_FILTERS, redraw),
        variantMenu(columns, redraw),
      ),
      h("div.with-panel", frame, panel),
      h(
        "p.legend",
        "A cell has the op's worst status in any dtype and direction, and its largest error in ulp ",
        "on ordinary values. A marked corner means that some cases did not run.",
      ),
    ),
  );
  redraw();
}
