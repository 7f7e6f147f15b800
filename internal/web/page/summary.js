// The totals of a view, and what must be said about them.

import { html, put, say } from "./dom.js";
import { bytes, count, isBytes, sizeOf, valueOf, valueText, whole } from "./numbers.js";
import { server } from "./server.js";
import { command } from "./shell.js";
import { lengthOf, periodText, wall } from "./time.js";
import { linkTo } from "./view.js";

/** @typedef {import("./questions.js").Questions} Questions */
/** @typedef {import("./dom.js").Child} Child */

/**
 * @param {string} name
 * @param {string} value
 * @param {string} note
 */
const figure = (name, value, note = "") => html("div", {}, html("dt", {}, name), html("dd", {}, value, html("small", {}, note)));

/**
 * @param {Questions} questions
 * @param {Totals} total
 */
export function showSummary(questions, total) {
  const { rows: [row], records } = total;
  put("figures",
    ...questions.measures.map((measure) => figure(measure, valueText(total, row, measure), isBytes(measure) ? bytes(sizeOf(valueOf(row, measure)) ?? 0) : "")),
    figure("Records read, all time", whole(records.read)),
    figure("Skipped / rejected, all time", `${whole(records.skipped)} / ${whole(records.rejected)}`));
  say("remark", ...remarks(questions, total).map((remark) => html("p", {}, ...remark)));
}

/**
 * How a job's records can get dates.
 * @param {Job} job
 * @returns {Child[]}
 */
export const howToDate = (job) => ["If they have a field with the time, run ", html("code", {}, command("ingest recount", "--job", job.name, "--time", "FIELD")), ". Lines that come under --follow are dated by their arrival."];

/**
 * @param {Questions} questions
 * @param {Totals} total
 */
function remarks({ view, job, measure }, { complete, window }) {
  /** @type {Child[][]} */
  const all = [];
  if (view.by && view.by !== measure) all.push([`This job has no measure “${view.by}”, so it is ranked by ${measure}. `, html("a", { href: linkTo({ ...view, by: "" }) }, "Keep that")]);
  if (!complete) {
    const isRunning = server.status?.workers.some((worker) => worker.jobs.includes(job.name));
    all.push([isRunning ? "These totals are not complete yet: an ingest is still counting. They fill in by themselves."
      : "These totals are not complete. Run the ingest of each unfinished source again: it goes on where it stopped."]);
  }
  if (!window) return all;
  if (window.expired) all.push([`The start of this period is older than the job keeps, so the totals are of ${periodText(window)}.`]);
  else if (isWidened(view, window)) all.push([`This job counts in buckets of ${job.bucket ?? "1m"}, so the totals are of ${periodText(window)}.`]);
  if (window.undated) {
    all.push([`Left out, since they have no date: ${count(window.undated, "record")}. `, html("a", { href: linkTo({ ...view, since: "", until: "" }) }, "All time"), " includes them. ", ...howToDate(job)]);
  }
  return all;
}

/**
 * Whether whole buckets have made a period noticeably other than was asked.
 * @param {import("./view.js").View} view
 * @param {Period} used
 */
function isWidened(view, used) {
  if (lengthOf(view.since)) return !view.until && Date.parse(used.until ?? "") - Date.parse(used.since ?? "") > 1.2 * lengthOf(view.since);
  /** @type {(asked: string, stamp: string | null) => boolean} */
  const differs = (asked, stamp) => {
    const read = /T.*[-+Z]/.test(asked) ? Date.parse : wall;
    return Math.abs(read(asked) - read(stamp ?? "")) > 0; // false where either is no stamp
  };
  return differs(view.since, used.since) || differs(view.until, used.until);
}
