// What is being looked at. It lives in the URL, so a view can be shared and gone back to.

import { searchOf } from "./api.js";

/**
 * @typedef {object} View
 * @property {string} job
 * @property {string} q the text that keys must contain
 * @property {string} by a measure, or empty for the job's default
 * @property {string} since empty for all time
 * @property {string} n
 * @property {string[]} key the charted keys, with tabs between their fields
 */

/** As many as there are colours. */
const mostCharted = 6;

export const defaultRows = "15";

/** @returns {View} */
export function currentView() {
  const search = new URLSearchParams(location.search);
  const get = (/** @type {string} */ name) => search.get(name) ?? "";
  return { job: get("job"), q: get("q"), by: get("by"), since: get("since"), n: get("n"), key: [...new Set(search.getAll("key"))].filter(Boolean).slice(-mostCharted) };
}

/** @param {Partial<View>} view */
export const linkTo = (view) => `?${searchOf(view)}`;

/**
 * @param {View} view
 * @param {string} key
 */
export function toggled(view, key) {
  return view.key.includes(key) ? view.key.filter((other) => other !== key) : [...view.key, key].slice(-mostCharted);
}

/**
 * The parameters of the view's ranking.
 * @param {View} view
 */
export function rankingOf(view) {
  const match = view.q && `(?i)${view.q.normalize().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}`;
  return { n: view.n || defaultRows, by: view.by, since: view.since, match };
}

/**
 * @param {View} view
 * @param {Totals} totals
 */
export const measureOf = (view, totals) => view.by || totals.measures[0] || "count";

/** @type {[string, string][]} */
export const periods = [["", "All time"], ["10m", "Last 10 minutes"], ["1h", "Last hour"], ["24h", "Last 24 hours"], ["7d", "Last 7 days"], ["30d", "Last 30 days"]];

/** @param {string} since */
export const periodName = (since) => periods.find(([value]) => value === since)?.[1] ?? `Since ${since}`;
