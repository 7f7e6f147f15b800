// The parts of the page that are plain listings.

import { byId, bytes, control, count, html, keyLabel, pill, put, quiet, say, short, table, whole } from "./dom.js";
import { defaultRows, linkTo, measureOf, periodName, periods } from "./view.js";

/** @typedef {import("./view.js").View} View */

/** Listings end here; the API has the rest. */
const mostListed = 200;

/**
 * @param {View} view
 * @param {Job[]} jobs the stored ones
 */
export function showJobs(view, jobs) {
  put("jobs", ...jobs.map(({ name, records }) =>
    html("a", { href: linkTo({ job: name, since: view.since }), "data-job": name, "aria-current": String(name === view.job) },
      html("span", {}, name), html("small", { title: count(records.counted, "record") }, short(records.counted)))));
  const job = jobs.find(({ name }) => name === view.job);
  if (!job) return;
  const key = job.key?.join(", ") ?? (job.format === "chat" ? "author" : "line");
  put("definition", [`By ${job.split ? `each piece of ${key}` : key}`, job.where && `where ${job.where.join(" and ")}`, job.format && `read as ${job.format}`].filter(Boolean).join(" · "));
}

/**
 * @param {string} job one that is not stored, or none
 * @param {Job[]} jobs
 */
export function showEmpty(job, jobs) {
  // A link must not get to choose what is pasted into a shell.
  const name = /^[\p{L}\p{N}_][\p{L}\p{N}_.-]*$/u.test(job) ? job : "";
  put("empty-title", name ? `“${name}” has counted nothing yet` : "Nothing has been counted yet");
  /** @type {[string, string][]} */
  const commands = jobs.some((other) => other.builtin && other.name === name) ? [
    ["Count a file", `ingest --job ${name} --file FILE`],
    ["Follow it as it grows", `ingest --job ${name} --follow --file FILE`],
  ] : [
    ["Count the words of any text", `ingest --job ${name ? `${name} --split space` : "wordcount"} --file book.txt`],
    ["Count a column of a table", `ingest --job ${name || "sales"} --key country --file sales.csv`],
    ["Follow a web server’s log", `ingest --job ${name || "paths"} --format access --key path --follow --file access.log`],
  ];
  put("commands", ...commands.flatMap(([purpose, command]) => [html("dt", {}, purpose), html("dd", {}, html("pre", {}, command))]));
}

/**
 * A value from the URL is offered too, so that the control tells the truth.
 * @param {string} id
 * @param {[string, string][]} options
 * @param {[string, string]} chosen
 */
function offer(id, options, chosen) {
  const all = options.some(([value]) => value === chosen[0]) ? options : [...options, chosen];
  put(id, ...all.map(([value, label]) => html("option", { value }, label)));
  const select = control(id, HTMLSelectElement);
  if (select.value !== chosen[0]) select.value = chosen[0];
}

/**
 * @param {View} view
 * @param {Totals | null} totals
 */
export function showControls(view, totals) {
  /** @type {(prefix: string) => (value: string) => [string, string]} */
  const labelled = (prefix) => (value) => [value, `${prefix} ${value}`];
  offer("measure", ["count", ...totals?.measures ?? []].map(labelled("By")), labelled("By")(totals ? measureOf(view, totals) : view.by || "count"));
  offer("period", periods, [view.since, periodName(view.since)]);
  offer("rows", [defaultRows, "50", "100", "500"].map(labelled("Top")), labelled("Top")(view.n || defaultRows));
}

/**
 * @param {View} view
 * @param {Totals} totals
 */
export function showFigures(view, { keys, records, complete, window }) {
  const ever = view.since ? ", all time" : "";
  /** @type {[string, number][]} */
  const figures = [[view.since ? "Keys in this period" : "Keys", keys], [`Counted${ever}`, records.counted], [`Skipped${ever}`, records.skipped], [`Rejected${ever}`, records.rejected]];
  put("figures", ...figures.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, whole(value)))));
  say("remark", [
    !complete && "These totals are not complete: a replay is running, or was left unfinished.",
    window?.expired && "The start of this period is older than the job keeps.",
    window?.undated && `Undated, and so in no period: ${count(window.undated, "record")}.`,
  ].filter(Boolean).join(" "));
}

/**
 * @param {string} since
 * @param {Trend} trend
 */
export function showTrending(since, { rows }) {
  put("trending-about", `${periodName(since)}, against the period before`);
  put("trending", !rows.length ? quiet("Nothing has risen or fallen.") : table(["Key", "Before", "Now", "Change"], rows.map(({ key, count, previous, change }) =>
    [keyLabel(key), whole(previous), whole(count), html("span", { class: `value ${change > 0 ? "good" : "bad"}` }, `${change > 0 ? "▲" : "▼"} ${whole(Math.abs(change))}`)])));
}

/** @param {Sources} answer */
export function showSources({ sources }) {
  put("sources-about", (sources.length > mostListed ? `The first ${mostListed} of ` : "") + count(sources.length, "source"));
  put("sources", !sources.length ? quiet("No input yet.") : table(["Name", "Size", "Counted", "Skipped", "Rejected"], sources.slice(0, mostListed).map(({ name, bytes: size, complete, records }) => [
    html("span", { title: name }, complete ? "" : html("span", { class: "warn" }, "unfinished "), pathEnd(name)),
    bytes(size), whole(records.counted), whole(records.skipped), html("span", { class: records.rejected ? "warn" : "" }, whole(records.rejected)),
  ])));
}

/**
 * The end of a path, which is what tells sources apart.
 * @param {string} path
 */
const pathEnd = (path) => html("bdi", {}, path.split(/[/\\]/).slice(-2).join("/"));

/** @param {Rejects} answer */
export function showRejects({ records, rejects }) {
  const listed = rejects.slice(0, mostListed);
  byId("rejects-fold").hidden = !records.rejected;
  put("rejects-about", count(records.rejected, "rejected record") + (listed.length < records.rejected ? `, ${listed.length} of them listed` : ""));
  put("rejects", table(["Where", "Why"], listed.map(({ file, line, reason }) => [html("span", { title: file }, pathEnd(file), `:${line}`), reason])));
}

/** @param {Status} status */
export function showPipeline({ cluster, healthy, workers, partitions, queue, log }) {
  pill("health", healthy ? "good" : "bad", healthy ? "Healthy" : `${count(partitions.filter(({ reducer }) => !reducer).length, "partition")} missing`);
  const roles = [...new Set(workers.map(({ role }) => role))].map((role) => count(workers.filter((worker) => worker.role === role).length, role));
  const backlog = (/** @type {Backlog} */ b) => `${count(b.messages, "message")}, ${bytes(b.bytes)} of ${bytes(b.limit)}`;
  const cells = partitions.map(({ partition, reducer, behind }) => html("span", {
    class: `partition ${reducer ? "good" : "bad"}`, title: reducer ? `${reducer}, ${count(behind, "message")} behind` : "missing",
  }, String(partition)));
  /** @type {[string, ...import("./dom.js").Child[]][]} */
  const facts = [["Workers", `${cluster ? "Cluster" : "Embedded"}: ${roles.join(", ") || "none"}`], ["Partitions", ...cells], ["Queue", backlog(queue)], ["Log", backlog(log)]];
  put("pipeline", html("dl", { class: "facts" }, ...facts.flatMap(([name, ...values]) => [html("dt", {}, name), html("dd", {}, ...values)])));
}
