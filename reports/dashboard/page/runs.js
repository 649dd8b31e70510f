// Which runs the page shows, and their data. That comes in script files, because a page opened
// from a file may not fetch any other kind.
"use strict";

const overview = JSON.parse(document.getElementById("overview").textContent);

const DAY = 24 * 3600 * 1000;
/** A track that has not run for longer no longer counts towards the verdict. */
const CURRENT_DAYS = 7;

const receivedData = new Map();

/** Each data file is one call of this. */
function receiveData(name, data) {
  receivedData.set(name, data);
}

async function loadData(name) {
  if (!receivedData.has(name)) {
    const file = `dashboard-files/data/${name}.js`;
    // The query keeps a browser from using its copy of an earlier build.
    const script = h("script", { src: `${file}?${overview.build}` });
    await new Promise((resolve) => {
      script.onload = script.onerror = resolve;
      document.head.append(script);
    });
    script.remove();
    if (!receivedData.has(name)) {
      throw new Error(`${file} is missing or damaged. Reload the page, or build the site again.`);
    }
  }
  return receivedData.get(name);
}

/** The overview's entry with all its details. */
async function loadRun(run) {
  return { ...run, ...(await loadData(`run-${run.id}`)) };
}

function isCheck(run) {
  return run.command !== "mutate" && run.command !== "bench";
}

function lastOfEach(runs, keyOf) {
  return [...groupBy(runs, keyOf).values()].map((group) => group.at(-1));
}

function daysBetween(earlier, later) {
  return (Date.parse(later.started) - Date.parse(earlier.started)) / DAY;
}

/** Things as they stood after the chosen run, which is the newest unless the state names one. */
async function loadView() {
  const chosen = overview.runs.find((run) => run.id === state.get("run")) ?? overview.runs.at(-1);
  const past = overview.runs.slice(0, overview.runs.indexOf(chosen) + 1);
  const latest = lastOfEach(past, (run) => run.track);
  const lastChecks = lastOfEach(past.filter(isCheck), (run) => `${run.subject} ${run.deviceType}`);
  const isDormant = (run) => daysBetween(run, chosen) > CURRENT_DAYS && !lastChecks.includes(run);
  const current = await Promise.all(latest.filter((run) => !isDormant(run)).map(loadRun));
  current.sort((a, b) => isCheck(b) - isCheck(a) || a.track.localeCompare(b.track));
  return {
    chosen,
    past,
    current,
    checks: current.filter(isCheck),
    dormant: latest.filter(isDormant),
  };
}

/** The track, and the switches of one pass of a nightly run. */
function passName(run, pass) {
  return joined(" ", run.track, pass);
}

/** A menu of the runs if there are several, and the chosen one. */
function chooseRun(name, runs, fallback, onChange) {
  const run = runs.find(({ track }) => track === state.get(name)) ?? fallback;
  const options = runs.map(({ track }) => [track, track]);
  return [
    run,
    runs.length > 1 ? stateMenu(name, "Run", options, onChange, run.track) : muted(run.track),
  ];
}
