// Whether the numbers on the page are live, and the state of the pipeline behind them.

import { byId, html, pill, put, quiet, say } from "./dom.js";
import { bytes, count } from "./numbers.js";
import { server } from "./server.js";
import { agoText } from "./time.js";

/** @typedef {import("./dom.js").Tone} Tone */
/** @typedef {import("./dom.js").Child} Child */

/** A follower has not fallen behind while it has fewer bytes than this to count. */
const slack = 1 << 20;
/** A busy follower may miss a roll call, so one is gone after this many milliseconds. */
const grace = 2000;

/** @type {Map<string, number>} when each job was last seen to have a follower */
const lastFollowed = new Map();

/**
 * The name of a job's input in a follower that takes pushes, which has no jobs of its own.
 * @param {string} job
 */
export const pushesTo = (job) => `pushes to ${job}`;

/**
 * The followers of a job.
 * @param {string} job
 */
export function followersOf(job) {
  return server.status?.followers.filter(({ jobs, sources }) => (jobs.length ? jobs.includes(job) : sources.some(({ name }) => name === pushesTo(job)))) ?? [];
}

/**
 * @param {Job | undefined} job
 * @param {boolean} isBehind whether the page itself is
 */
export function showHealth(job, isBehind) {
  const { status, failure, heard } = server;
  const name = job?.name ?? "";
  const followers = followersOf(name);
  if (followers.length) lastFollowed.set(name, performance.now());
  const unheard = performance.now() - (lastFollowed.get(name) ?? NaN);
  const isGone = Boolean(status && (lastFollowed.has(name) ? unheard > grace : status.ended_followers.some((ended) => ended.job === name)));
  const problems = status?.problems ?? [];

  /** @type {[boolean, Tone, string][]} */
  const states = [
    [Boolean(failure), "bad", "Not live"],
    [!status, "warn", "Connecting"],
    [Boolean(status?.partitions.some(({ reducer }) => !reducer)) || followers.some(({ refused }) => refused), "bad", "Not live"],
    [isGone, "warn", "Follower stopped"],
    [!job?.complete, "warn", "Incomplete"],
    [problems.length > 0, "warn", "May be behind"],
    [isBehind || followers.some(({ behind }) => behind > slack), "warn", "Catching up"],
    [unheard <= grace, "good", "Live"],
  ];
  const [, tone, text] = states.find(([holds]) => holds) ?? [true, "plain", "Not followed"];
  pill("live", tone, text);
  byId("dashboard").classList.toggle("lost", Boolean(failure));
  say("problem", ...[
    failure && `${problems.length ? "The totals cannot be read." : failure}${heard ? ` The numbers here are from ${heard.toLocaleTimeString("en", { hourCycle: "h23" })}.` : ""} The page keeps trying.`,
    ...problems.map((problem) => `${problem[0]?.toUpperCase()}${problem.slice(1)}.`),
    isGone && "This job’s follower has stopped, so new lines are not counted. Start it again, and it goes on where it was.",
  ].flatMap((line) => (line ? html("p", {}, line) : [])));

  if (!status) pill("health", "bad", "Unknown");
  else if (problems.length) pill("health", "bad", count(problems.length, "problem"));
  else if (failure) pill("health", "warn", "Not answering");
  else if (isGone) pill("health", "warn", "No follower");
  else pill("health", unheard <= grace ? "good" : "plain", "Healthy");
  put("pipeline", status ? factsOf(status, followers) : quiet("The server has not said."));
}

/** @param {Follower} follower */
function followerLines({ host, pid, jobs, inputs, behind, sources }) {
  const last = sources.flatMap(({ last_line }) => last_line ?? []).sort((a, b) => Date.parse(a) - Date.parse(b)).at(-1);
  const state = jobs.length ? [count(inputs, "input"), behind ? `${bytes(behind)} behind` : "caught up", last && `last line ${agoText(last)}`] : ["takes pushes"];
  return [
    html("p", {}, `${host}:${pid} · ${state.filter(Boolean).join(", ")}`),
    ...sources.flatMap(({ name, refused, waits }) => (refused || waits ? html("p", { class: refused ? "bad" : "warn" }, html("bdi", {}, name), `: ${refused || waits}`) : [])),
  ];
}

/**
 * @param {Status} status
 * @param {Follower[]} followers
 */
function factsOf({ cluster, workers, partitions, queue, log }, followers) {
  const roles = [...new Set(workers.map(({ role }) => role))].map((role) => count(workers.filter((worker) => worker.role === role).length, role));
  const backlog = (/** @type {Backlog} */ b) => `${count(b.messages, "message")}, ${bytes(b.bytes)} of ${bytes(b.limit)}`;
  const cells = partitions.map(({ partition, reducer, behind }) => html("span", {
    class: `partition ${reducer ? "good" : "bad"}`, title: reducer ? `${reducer}, ${count(behind, "message")} behind` : "missing",
  }, String(partition)));
  /** @type {[string, ...Child[]][]} */
  const facts = [
    ["Followers", ...(followers.length ? followers.flatMap(followerLines) : ["None: new lines count when ingest is run again, or with --follow"])],
    ["Workers", `${cluster ? "Cluster" : "Embedded"}: ${roles.join(", ") || "none"}`], ["Partitions", ...cells], ["Queue", backlog(queue)], ["Log", backlog(log)],
  ];
  return html("dl", { class: "facts" }, ...facts.flatMap(([name, ...values]) => [html("dt", {}, name), html("dd", {}, ...values)]));
}
