// Keeps the page in step with the view and the server.

import { hasToken, setToken } from "./api.js";
import { showView } from "./controls.js";
import { byId, control, pill, put, say } from "./dom.js";
import { Explorer } from "./explorer.js";
import { showHealth } from "./health.js";
import { showEmpty, showJobs } from "./jobs.js";
import { listen, server, storedJob } from "./server.js";
import { followSources, openSources } from "./sources.js";
import { currentView, go } from "./view.js";

/** Work that runs until it is wanted for something else. */
class Task {
  #subject = "";
  #running = new AbortController();

  /**
   * @param {string} subject what the work is for, or empty to stop it
   * @param {(signal: AbortSignal) => unknown} [start]
   */
  keep(subject, start) {
    if (subject === this.#subject) return;
    this.#subject = subject;
    this.#running.abort();
    this.#running = new AbortController();
    if (subject) start?.(this.#running.signal);
  }
}

const [listening, exploring, listing] = [new Task(), new Task(), new Task()];
const token = control("token", HTMLInputElement);

/** One job's numbers must never stand under another's name, so each gets panels of its own. */
let open = { job: "", explorer: new Explorer() };

/** @param {"sign-in" | "empty" | "dashboard"} shown */
function showScreen(shown) {
  for (const id of ["sign-in", "empty", "dashboard"]) byId(id).hidden = id !== shown;
}

function stop() {
  for (const task of [listening, exploring, listing]) task.keep("");
}

function askForToken() {
  stop();
  showScreen("sign-in");
  say("problem");
  byId("wrong-token").hidden = !hasToken();
  token.focus();
}

function update() {
  if (server.needsToken) return askForToken();
  const view = currentView();
  const stored = server.jobs?.filter((job) => job.stored) ?? [];
  if (!view.job && stored[0]) return go({ job: stored[0].name }, "replaceState");
  const job = storedJob(view.job);
  if (open.job !== (job?.name ?? "")) {
    open = { job: job?.name ?? "", explorer: new Explorer() };
    openSources(open.job);
  }
  document.title = view.job ? `${view.job} · Tally` : "Tally";
  put("title", view.job);
  showJobs(view, stored);
  if (server.jobs && !job) showEmpty(view.job, server.jobs);
  if (server.jobs || server.failure) showScreen(server.jobs && !job ? "empty" : "dashboard"); // whose pipeline panel may say why

  // Requests that were under way when the server fell silent may never end, so all is asked anew once it is back.
  const isReadable = job && !server.failure;
  exploring.keep(isReadable ? location.search : "", (signal) => open.explorer.follow(view, signal));
  listing.keep(isReadable ? view.job : "", followSources);
  showHealth(job, open.explorer.isBehind);
}

/** A hidden tab asks for nothing, and so is not live until it has heard from the server again. */
function start() {
  stop();
  server.status = null;
  pill("live", "warn", "Connecting");
  if (!document.hidden) listening.keep("server", (signal) => listen(signal, update));
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(token.value.trim());
  token.value = "";
  server.failure = "";
  byId("wrong-token").hidden = true;
  start();
});

addEventListener("popstate", () => {
  showView(currentView());
  update();
});
document.addEventListener("visibilitychange", start);
showView(currentView());
start();
