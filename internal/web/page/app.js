// Keeps the page in step with the view and the server. Browsers allow a host only a few
// connections, so the ranking alone is streamed; the rest is asked for when that has moved.

import { about, ask, hasToken, Refusal, saveCSV, setToken, watch } from "./api.js";
import { showChart, showLegend, showNoChart } from "./chart.js";
import { byId, control, pill, put, quiet, say } from "./dom.js";
import { showControls, showEmpty, showFigures, showJobs, showPipeline, showRejects, showSources, showTrending } from "./panels.js";
import { showRanking } from "./ranking.js";
import { currentView, linkTo, rankingOf, toggled } from "./view.js";

/** @typedef {import("./view.js").View} View */

/** Milliseconds between looks at a panel: when lines are coming, and when none are. */
const busyPace = 1000, idlePace = 5000;

const search = control("search", HTMLInputElement);

/** Ends all that was asked for the view before. */
let viewing = new AbortController();
/** Counts the ranking's events. */
let changes = 0;
/** @type {Totals | null} */
let latest = null;

/** @param {"sign-in" | "empty" | "dashboard"} shown */
function showScreen(shown) {
  for (const id of ["sign-in", "empty", "dashboard"]) byId(id).hidden = id !== shown;
}

/** @param {unknown} error */
const messageOf = (error) => (error instanceof Refusal ? error.message : "The server cannot be reached.");

/** @param {number} milliseconds */
const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

/**
 * Runs a step again and again until the view changes. A slow one runs less often.
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} step
 * @param {(message: string) => void} showFailure
 * @param {number} longestPause
 */
async function repeat(signal, step, showFailure, longestPause = idlePace) {
  while (!signal.aborted) {
    const [seen, start] = [changes, performance.now()];
    try {
      await step();
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof Refusal && error.status === 401) return askForToken();
      if (!(error instanceof Refusal)) console.error(error);
      showFailure(messageOf(error));
    }
    const took = performance.now() - start;
    await sleep(Math.min(Math.max(busyPace, 2 * took), longestPause));
    while (changes === seen && performance.now() - start < longestPause) await sleep(busyPace / 10);
  }
}

function askForToken() {
  viewing.abort();
  showScreen("sign-in");
  say("problem", "");
  byId("wrong-token").hidden = !hasToken();
  byId("token").focus();
}

/**
 * @param {View} view
 * @param {AbortSignal} signal
 */
function followJob(view, signal) {
  const { job, since, key } = view;
  const lost = (/** @type {string} */ message) => {
    pill("live", "bad", "Not live");
    say("problem", message);
  };
  repeat(signal, async () => {
    for await (latest of watch(about(job, "top", rankingOf(view)), signal)) {
      changes++;
      say("problem", "");
      pill("live", latest.complete ? "good" : "warn", latest.complete ? "Live" : "Incomplete");
      showControls(view, latest);
      showFigures(view, latest);
      showRanking(view, latest);
    }
    lost("The server has stopped.");
  }, lost, busyPace);

  const failureIn = (/** @type {string} */ id) => (/** @type {string} */ message) => put(id, quiet(message));
  const period = since || "1h";
  repeat(signal, async () => showChart(view, await ask(about(job, "series", { key, since }), signal)), showNoChart);
  repeat(signal, async () => showTrending(period, await ask(about(job, "trending", { n: "6", since: period }), signal)), failureIn("trending"));
  repeat(signal, async () => {
    showSources(await ask(about(job, "sources"), signal));
    showRejects(await ask(about(job, "rejects"), signal));
  }, failureIn("sources"));
  repeat(signal, async () => showPipeline(await ask("status", signal)), (message) => {
    pill("health", "bad", "Unknown");
    failureIn("pipeline")(message);
  });
}

/** Shows the view that the URL names. A hidden tab asks for nothing. */
function open() {
  viewing.abort();
  if (document.hidden) return;
  const { signal } = (viewing = new AbortController());
  const view = currentView();
  document.title = view.job ? `${view.job} · Tally` : "Tally";
  if (search.value !== view.q) search.value = view.q;
  if (latest?.job !== view.job) forgetJob();
  put("title", view.job);
  showControls(view, latest);
  showLegend(view);
  if (view.job) followJob(view, signal);

  repeat(signal, async () => {
    /** @type {{jobs: Job[]}} */
    const { jobs } = await ask("jobs", signal);
    const stored = jobs.filter((job) => job.stored);
    if (!view.job && stored[0]) return go({ job: stored[0].name }, "replaceState");
    if (!view.job) say("problem", "");
    showJobs(view, stored);
    showEmpty(view.job, jobs);
    showScreen(stored.some(({ name }) => name === view.job) ? "dashboard" : "empty");
  }, (message) => {
    say("problem", message);
    if (view.job && byId("empty").hidden) showScreen("dashboard"); // whose pipeline panel may say why
  }, view.job ? idlePace : busyPace);
}

/** One job's numbers must never stand under another's name. */
function forgetJob() {
  latest = null;
  showNoChart("");
  say("remark", "");
  pill("live", "warn", "Connecting");
  byId("rejects-fold").hidden = true;
  for (const id of ["definition", "figures", "ranking", "trending", "sources", "sources-about"]) put(id);
}

/**
 * @param {Partial<View>} change
 * @param {"pushState" | "replaceState"} how
 */
function go(change, how = "pushState") {
  history[how](null, "", linkTo({ ...currentView(), ...change }));
  open();
}

/**
 * @param {string} question
 * @param {(view: View) => Record<string, string>} parameters
 */
function offerDownload(question, parameters) {
  const button = control(`save-${question}`, HTMLButtonElement);
  button.addEventListener("click", async () => {
    const view = currentView();
    button.disabled = true;
    await saveCSV(about(view.job, question, parameters(view)), `${view.job}-${question}`).catch((error) => alert(`The download failed. ${messageOf(error)}`));
    button.disabled = false;
  });
}

offerDownload("top", rankingOf);
offerDownload("dump", ({ since }) => ({ since }));

for (const [id, name] of Object.entries({ measure: "by", period: "since", rows: "n" })) {
  const select = control(id, HTMLSelectElement);
  select.addEventListener("change", () => go({ [name]: select.value }));
}

let typing = 0;
search.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => go({ q: search.value }, "replaceState"), 150);
});

document.addEventListener("click", (event) => {
  const target = event.target instanceof Element ? event.target.closest("[data-key], [data-job]") : null;
  const { key, job } = target instanceof HTMLElement ? target.dataset : {};
  if (key !== undefined) go({ key: toggled(currentView(), key) }, "replaceState");
  if (job !== undefined && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    go({ job, q: "", by: "", key: [] });
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  search.focus();
});

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(control("token", HTMLInputElement).value.trim());
  open();
});

addEventListener("popstate", open);
document.addEventListener("visibilitychange", open);
open();
