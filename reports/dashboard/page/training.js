// Each model's loss over its reference's, with its count of host transfers.
"use strict";

function lossChart(curve) {
  const series = [
    // Wide and pale, so that it shows on both sides of a loss that follows it.
    { label: "reference", look: "pale", values: curve.reference },
    { label: "loss", look: isFailure(curve.status) ? "faulty" : "main", values: curve.loss },
  ].filter(({ values }) => values.length > 0);
  const describe = ({ label, values }, index) =>
    index < values.length && `${label}: ${formatNumber(values[index], 7)}`;
  return lineChart(`The loss of ${curve.model} at each step`, series, {
    xTitle: "step",
    xTick: (index) => String(index + 1),
    yTick: formatNumber,
    readOut: (index) => [`step ${index + 1}`, ...series.map((one) => describe(one, index)).reverse()],
  });
}

function describeTransfers(run, curve) {
  if (curve.transfers !== null) {
    return `${formatCount(curve.transfers)} in ${counted(curve.loss.length, "step")}`;
  }
  return run.deviceType === "cpu" ? "not applicable on the CPU" : "not observed";
}

function curveBody(run, curve) {
  if (curve.loss.length === 0) {
    return noData(joined(": ", "No loss was recorded", curve.reason));
  }
  const withReference = curve.reference.length > 0;
  const lastLoss = joined(
    ", ",
    formatNumber(curve.loss.at(-1), 5),
    withReference ? `reference ${formatNumber(curve.reference.at(-1), 5)}` : "no reference",
  );
  return [
    lossChart(curve),
    facts([
      ["Last loss", lastLoss],
      ["Error ÷ bound", withReference && curve.status === "pass" && formatRatio(curve.ratio)],
      ["Host transfers", describeTransfers(run, curve)],
    ]),
  ];
}

function modelCard(run, model, curves) {
  const [badge, body] = [h("span"), h("div")];
  const show = (curve) => {
    fill(badge, statusBadge(curve.status));
    fill(
      body,
      curveBody(run, curve),
      isFailure(curve.status) &&
        h("p", stateLink(failuresAddress(run, { ...curve, op: model }), "Show the failure")),
    );
  };
  const first =
    curves.find(({ status }) => isFailure(status)) ??
    curves.find(({ check }) => check === "plain") ??
    curves[0];
  const options = curves.map(({ check, dtype, pass, status }, index) => [
    String(index),
    joined(" ", check, dtype, pass, status !== "pass" && `(${status})`),
  ]);
  show(first);
  return h(
    "div.card.model",
    h(
      "div.heading",
      h("h3", model),
      badge,
      menu(`Variant of ${model}`, options, String(curves.indexOf(first)), (index) =>
        show(curves[index]),
      ),
    ),
    body,
  );
}

function showTraining(root, view) {
  const runs = view.checks.filter((run) => run.training.length > 0);
  if (runs.length === 0) {
    fill(root, noData("No run has trained a model.", "assay check --suite e2e"));
    return;
  }
  const fallback =
    runs.find((run) => run.training.some(({ status }) => isFailure(status))) ??
    runs.find((run) => run.deviceType !== "cpu") ??
    runs[0];
  const [run, choice] = chooseRun("training", runs, fallback, () => showTraining(root, view));
  const models = [...groupBy(run.training, ({ model }) => model)];
  fill(
    root,
    h("div.filters", choice),
    h(
      "div.models",
      models.map(([model, curves]) => modelCard(run, model, curves)),
    ),
  );
}
