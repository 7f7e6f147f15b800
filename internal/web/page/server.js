// What the server last said of itself. Two cheap questions are asked over and over: their
// answers tell when a job has changed, and their silence that the page is no longer live.

import { askNow, messageOf, Refusal } from "./api.js";
import { sleep } from "./dom.js";

/** In milliseconds. */
const jobsPace = 300, statusPace = 1000, patience = 4000;

export const server = {
  /** @type {string[]} the flags that lead a command to its totals */
  flags: [],
  /** @type {Job[] | null} */
  jobs: null,
  /** @type {Status | null} null while it is not known */
  status: null,
  /** Why the jobs are not up to date, if they are not. */
  failure: "",
  /** @type {Date | null} when they last were */
  heard: null,
  needsToken: false,
};

/** @param {string} name */
export const storedJob = (name) => server.jobs?.find((job) => job.stored && job.name === name);

/**
 * A text that differs once a job has counted more, or less.
 * @param {string} name
 */
export const versionOf = (name) => JSON.stringify(storedJob(name));

/**
 * Keeps `server` up to date until the signal.
 * @param {AbortSignal} signal
 * @param {() => void} changed
 */
export function listen(signal, changed) {
  /** @type {<Answer>(path: string) => Promise<Answer>} */
  const hear = (path) => askNow(path, signal, patience);
  /** @type {(pace: number, step: () => Promise<void>, fail: (message: string) => void) => Promise<void>} */
  const repeat = async (pace, step, fail) => {
    for (; !signal.aborted; await sleep(pace)) {
      try {
        await step();
      } catch (error) {
        if (signal.aborted) return;
        server.needsToken = error instanceof Refusal && error.status === 401;
        fail(messageOf(error));
      }
      changed();
    }
  };
  server.needsToken = false;
  repeat(jobsPace, async () => {
    if (!server.jobs || server.failure) server.flags = (await /** @type {Promise<{flags: string[]}>} */ (hear("server"))).flags;
    server.jobs = (await /** @type {Promise<{jobs: Job[]}>} */ (hear("jobs"))).jobs;
    server.failure = "";
    server.heard = new Date();
  }, (message) => (server.failure = message));
  repeat(statusPace, async () => {
    server.status = await hear("status");
  }, () => (server.status = null));
}
