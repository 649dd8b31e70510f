// Puts the sections together, and shows them again when the address changes.
"use strict";

const hasScoreboard = distinct(overview.runs.filter(isCheck).map((run) => run.subject)).length > 1;
const hasBits = overview.runs.some(({ command }) => command === "watch" || command === "kernels");
const SECTIONS = {
  ...(hasScoreboard && { scoreboard: showScoreboard }),
  verdict: showVerdict,
  matrix: showMatrix,
  failures: showFailures,
  ...(hasBits && { bits: showBits }),
  accuracy: showAccuracy,
  training: showTraining,
  benchmarks: showBenchmarks,
};

function scrollToSection() {
  document.getElementById(state.get("at"))?.scrollIntoView();
}

function showNavigation() {
  fill(
    document.querySelector("nav"),
    Object.keys(SECTIONS).map((at) => {
      const click = (event) => {
        event.preventDefault();
        state.set({ at });
        scrollToSection();
      };
      return h(
        "a",
        { href: `#at=${at}`, click },
        document.querySelector(`#${at} > h2`).textContent,
      );
    }),
  );
}

/** Made once and then only updated, so that it keeps the keyboard's focus. */
function makePicker() {
  const { runs } = overview;
  const go = (index) => state.go({ run: index === runs.length - 1 ? "" : runs[index].id, at: "" });
  const options = runs.map((run, index) => [
    String(index),
    `${VERDICTS.get(run.verdict).sign} ${formatTime(run.started)} ${run.track}`,
  ]);
  const choice = menu("As of this run", options.reverse(), "", (index) => go(Number(index)));
  const step = (label, sign, by) =>
    h(
      "button",
      { "aria-label": label, title: label, click: () => go(Number(choice.value) + by) },
      sign,
    );
  const [earlier, later] = [step("Earlier run", "‹", -1), step("Later run", "›", 1)];
  fill(document.getElementById("picker"), runs.length > 1 && [earlier, choice, later]);
  return (chosen) => {
    choice.value = runs.indexOf(chosen);
    earlier.disabled = chosen === runs[0];
    later.disabled = chosen === runs.at(-1);
  };
}

function errorNote(error) {
  console.error(error);
  return h("div.problems", { role: "alert" }, error.message);
}

async function showPage() {
  const main = document.querySelector("main");
  main.ariaBusy = "true";
  const loading = loadView();
  // A section that cannot be shown says why, and leaves the others alone.
  for (const [id, show] of Object.entries(SECTIONS)) {
    const root = document.querySelector(`#${id} > div`);
    try {
      const view = await loading;
      updatePicker(view.chosen);
      await show(root, view);
    } catch (error) {
      fill(root, errorNote(error));
    }
  }
  scrollToSection();
  main.ariaBusy = "false";
}

/** One showing waits for the last, whose data may still be on its way. */
let showing = Promise.resolve();
function showPageInTurn() {
  showing = showing.then(showPage);
}

function focusSearch(event) {
  const search = document.querySelector("#scoreboard input, #matrix input");
  if (event.key === "/" && search && !event.target.matches("input, select")) {
    event.preventDefault();
    search.focus();
  }
}

if (hasScoreboard) {
  document.getElementById("scoreboard").hidden = false;
  document.querySelector("#verdict > h2").className = "";
} else {
  document.getElementById("scoreboard").remove();
}
if (hasBits) {
  document.getElementById("bits").hidden = false;
} else {
  document.getElementById("bits").remove();
}
const updatePicker = makePicker();
showNavigation();
fill(document.querySelector("footer"), `${counted(overview.runs.length, "run")}. Times are UTC.`);
window.addEventListener("hashchange", showPageInTurn);
window.addEventListener("keydown", focusSearch);
showPageInTurn();
