// The questions that a view asks of its job.

import { comparison, matching, quoteName } from "./conditions.js";
import { brief, day, hour, lengthOf, minute, stampOf, wall } from "./time.js";

/** @typedef {import("./view.js").View} View */

export const defaultRows = "10";

export class Questions {
  /**
   * @param {View} view
   * @param {Job} job
   * @param {Totals} shape an answer that names the job's fields and measures
   */
  constructor(view, job, shape) {
    this.view = view;
    this.job = job;
    this.fields = shape.fields;
    this.measures = ["count", ...shape.measures];
    /** A site is ranked by its requests, and any other job as `query top` ranks it. */
    this.defaultMeasure = job.name === "web" ? "count" : shape.measures[0] ?? "count";
    this.measure = this.measures.includes(view.by) ? view.by : this.defaultMeasure;
    /** Whether the measure's parts add up to its whole. */
    this.isAdditive = this.measure === "count" || /^sum:/i.test(job.measure?.filter((measure) => measure !== "count")[shape.measures.indexOf(this.measure)] ?? "");
    this.bucket = lengthOf(job.bucket ?? "1m");
    this.search = view.q.trim();
    this.filter = { where: view.where, since: view.since, until: view.until };
    /** Counts alone are quicker to roll up. */
    this.counts = this.measure === "count" && shape.measures.length ? "true" : "";
    /** The field whose trends are shown, or none for whole keys. */
    this.trendField = this.fields.length > 1 && view.trend !== "*" ? [view.trend, "path"].find((field) => this.fields.includes(field)) ?? this.fields[0] : undefined;
  }

  /**
   * An empty period names a job's columns and reads nothing.
   * @param {string} job
   * @returns {Question}
   */
  static shape = (job) => ({ job, kind: "top", parameters: { since: "now", until: "now" } });

  /**
   * @param {Question["kind"]} kind
   * @param {Arguments} parameters
   * @returns {Question}
   */
  filtered(kind, parameters = {}) {
    return { job: this.job.name, kind, parameters: { ...this.filter, ...parameters } };
  }

  total() {
    return this.filtered("top", { total: "true" });
  }

  /**
   * Ranks a field's values, or whole keys. A search puts its exact matches first.
   * @param {string | undefined} field
   */
  top(field) {
    const searched = field ? [field] : this.fields;
    const rows = Number(this.view.n || defaultRows);
    return this.filtered("top", {
      where: this.filter.where.concat(this.search ? matching(searched, this.search, false) : []),
      group: field ? quoteName(field) : "",
      by: this.search ? [`if(${matching(searched, this.search, true)}, 1, 0)`, this.measure] : this.measure === "count" ? "" : this.measure,
      counts: this.counts,
      n: String(this.view.more.includes(field ?? "*") ? Math.min(10 * rows, 10_000) : rows),
    });
  }

  /**
   * @param {Period} period
   * @param {(string | null)[]} key with null for each field that may be anything
   */
  series({ since, until }, key) {
    const conditions = this.fields.flatMap((field, i) => (key[i] == null ? [] : comparison(field, "=", key[i])));
    return this.filtered("series", { where: [...this.filter.where, ...conditions], since: since ?? "", until: until ?? "", step: this.view.step, counts: this.counts });
  }

  /**
   * A period with no start has none before it, so the trend is then that of the data's last hour, day or the like.
   * @param {Period} span the period that is charted
   * @param {string} by
   */
  trending({ since, until }, by) {
    const parameters = { group: this.trendField ? quoteName(this.trendField) : "", by, n: this.view.n || defaultRows };
    if (this.view.since || !since || !until) return this.filtered("trending", { ...parameters, until: lengthOf(this.view.since) ? this.view.until : until ?? "" });
    const fits = (/** @type {number} */ length) => length % this.bucket === 0 && 3 * length <= wall(until) - wall(since);
    const length = [364 * day, 28 * day, 7 * day, day, hour, 10 * minute].find(fits) ?? this.bucket;
    const start = length % day ? new Date(Date.parse(until) - length).toISOString().replace(".000", "") : brief(stampOf(wall(until) - length));
    return this.filtered("trending", { ...parameters, since: start, until });
  }
}
