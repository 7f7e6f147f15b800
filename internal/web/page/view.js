// What is being looked at. It lives in the URL, so a view can be shared and gone back to.

import { decode, searchOf } from "./api.js";

/**
 * An empty member has its default.
 * @typedef {object} View
 * @property {string} job
 * @property {string[]} where the filters, as conditions
 * @property {string} q the text that listed values must contain
 * @property {string} by a measure
 * @property {string} since
 * @property {string} until
 * @property {string} step
 * @property {string} n the rows of each list
 * @property {string[]} more the lists that are lengthened
 * @property {string} trend the field whose trends are shown, or * for whole keys
 * @property {string[]} key the charted keys, as keyId writes them
 */

/** As many as there are colours. */
const mostCharted = 6;

/** @returns {View} */
export function currentView() {
  // Values stay encoded for decode, since URLSearchParams would lose the bytes that are not UTF-8.
  const search = new URLSearchParams(location.search.replaceAll("%", "%25"));
  const all = (/** @type {string} */ name) => [...new Set(search.getAll(name).map(decode))];
  const one = (/** @type {string} */ name) => all(name)[0] ?? "";
  return {
    job: one("job"), where: all("where"), q: one("q"), by: one("by"), since: one("since"), until: one("until"), step: one("step"),
    n: one("n"), more: all("more"), trend: one("trend"), key: all("key").slice(-mostCharted),
  };
}

/** @param {Partial<View>} view */
export const linkTo = (view) => `?${searchOf(view)}`;

/**
 * Changes the view, as going back does.
 * @param {Partial<View>} change
 * @param {"pushState" | "replaceState"} how
 */
export const go = (change, how = "pushState") => visit(linkTo({ ...currentView(), ...change }), how);

/**
 * @param {string} link
 * @param {"pushState" | "replaceState"} how
 */
export function visit(link, how = "pushState") {
  history[how](null, "", link);
  dispatchEvent(new PopStateEvent("popstate"));
}

/**
 * @param {string[]} list
 * @param {string} item
 */
export const toggled = (list, item) => (list.includes(item) ? list.filter((other) => other !== item) : [...list, item]);

/**
 * A key as one text: its fields with tabs between them, and * for one that may be anything.
 * @param {(string | null)[]} key
 */
export const keyId = (key) => key.map((field) => field?.replace(/[%\t]|^\*$/g, (sign) => `%${sign.charCodeAt(0).toString(16).padStart(2, "0")}`) ?? "*").join("\t");

/** @param {string} id */
export const keyOf = (id) => id.split("\t").map((field) => (field === "*" ? null : field.replace(/%(25|09|2a)/g, decodeURIComponent)));
