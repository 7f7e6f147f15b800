// The list of jobs, and what to do while one has counted nothing.

import { html, put } from "./dom.js";
import { count, short } from "./numbers.js";
import { command } from "./shell.js";
import { lengthOf } from "./time.js";
import { linkTo } from "./view.js";

/**
 * A period such as the last hour carries over to another job. Dates do not, since its data may be elsewhere.
 * @param {import("./view.js").View} view
 * @param {Job[]} jobs the stored ones
 */
export function showJobs(view, jobs) {
  const since = lengthOf(view.since) && !view.until ? view.since : "";
  put("jobs", ...jobs.map(({ name, records }) =>
    html("a", { href: linkTo({ job: name, since }), "data-job": name, "aria-current": String(name === view.job) },
      html("span", {}, name), html("small", { title: count(records.counted, "record") }, short(records.counted)))));
}

/**
 * @param {string} job one that is not stored, or none
 * @param {Job[]} jobs
 */
export function showEmpty(job, jobs) {
  const name = /^[\p{L}\p{N}_][\p{L}\p{N}_.-]*$/u.test(job) ? job : "";
  put("empty-title", name ? `“${name}” has counted nothing yet` : "Nothing has been counted yet");
  /** @type {[string, string][]} */
  const commands = jobs.some((other) => other.builtin && other.name === name) ? [
    ["Count a file", `${name} --file FILE`],
    ["Follow it as it grows", `${name} --follow --file FILE`],
  ] : [
    ["Count the words of any text", `${name ? `${name} --split space` : "wordcount"} --file book.txt`],
    ["Count a column of a table", `${name || "sales"} --key country --file sales.csv`],
    ["Follow a web server’s log", `${name ? `${name} --format access --key path` : "web"} --follow --file access.log`],
  ];
  put("commands", ...commands.flatMap(([purpose, words]) => [html("dt", {}, purpose), html("dd", {}, html("pre", {}, command("ingest", "--job", ...words.split(" "))))]));
}
