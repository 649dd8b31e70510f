// What the scoreboard says of each subject, and of each of its ops.
"use strict";

/** The latest check of each subject, device and set of switches. None for just one subject. */
function contenders(view) {
  const inOrder = view.past.flatMap(({ id }) => view.checks.filter((run) => run.id === id));
  const ofOps = inOrder.filter(({ ops }) => ops.some(({ isOp }) => isOp));
  const runs = lastOfEach(ofOps, ({ subject, deviceType, switches }) =>
    JSON.stringify([subject, deviceType, switches]),
  );
  runs.sort((a, b) => a.subject.localeCompare(b.subject) || a.track.localeCompare(b.track));
  return distinct(runs.map(({ subject }) => subject)).length > 1 ? runs : [];
}

/** Null, which is below all others, stands for a fault in a run that did not grade it. */
function severityRank(severity) {
  return SEVERITIES.indexOf(severity);
}

function gravestFirst(faults) {
  return [...faults].sort((a, b) => severityRank(b.severity) - severityRank(a.severity));
}

/** Each known finding that an op met, with its example if the run has one. */
function knownFaultsOf(run, parts, isOwn) {
  const examples = run.knownExamples.filter(isOwn);
  const met = parts.flatMap(({ remarks }) => remarks.filter(({ status }) => status === "known"));
  const ids = distinct([...examples.map(({ finding }) => finding), ...met.map(({ text }) => text)]);
  return gravestFirst(
    ids.map((id) => {
      const example = examples.find(({ finding }) => finding === id);
      const reason = run.findings.find((finding) => finding.id === id)?.reason;
      return { id, reason, example, severity: example?.severity ?? null };
    }),
  );
}

/** One op of one run, over all its dtypes and directions. */
function scoreOf(run, parts) {
  const [{ op, family }] = parts;
  const isOwn = (item) => item.op === op && item.family === family && !item.pass;
  const known = knownFaultsOf(run, parts, isOwn);
  const failures = gravestFirst(run.failures.filter(isOwn));
  const { status: ran, isPartial } = cellOf(parts);
  // The inputs of a known crash are skipped, so no result has the status for it.
  const status = known.length > 0 && !isFailure(ran) ? "known" : ran;
  const severity = (failures[0] ?? known[0])?.severity ?? null;
  return { run, op, family, parts, status, severity, isPartial, known, failures };
}

/** A Map from each op of the plain pass to its score. */
function scoresOf(run) {
  const parts = partsOf(run).filter(({ isOp, pass }) => isOp && !pass);
  return new Map([...groupBy(parts, ({ op }) => op)].map(([op, own]) => [op, scoreOf(run, own)]));
}

/** A finding counts once, at its gravest, however many ops meet it. So does a failure's cause. */
function headlineOf(scores) {
  const judged = scores.filter(({ status }) => rankOf(status) >= rankOf("pass"));
  const findings = groupBy(gravestFirst(judged.flatMap(({ known }) => known)), ({ id }) => id);
  return {
    judged: judged.length,
    clean: judged.filter(({ status }) => status === "pass").length,
    known: [...findings.values()].map(([gravest]) => gravest.severity),
    causes: distinct(judged.flatMap(({ failures }) => failures.map(({ group }) => group))).length,
  };
}

/** The largest error among the parts of a `variant` such as "f32 forward", or of "all". */
function ulpOf(parts, variant) {
  const errors = parts
    .filter(({ dtype, direction }) => variant === "all" || variant === `${dtype} ${direction}`)
    .map(({ ulp }) => ulp)
    .filter((ulp) => ulp !== null);
  return errors.length > 0 ? Math.max(...errors) : null;
}

function formatUlp(ulp) {
  if (ulp >= 1e4) {
    return ulp === Infinity ? "∞" : ulp.toExponential(0).replace("+", "");
  }
  return ulp === 0 ? "0" : ulp < 0.1 ? "<0.1" : ulp.toFixed(ulp < 10 ? 1 : 0);
}
