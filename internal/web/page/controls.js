// The heading, the controls and the filters' chips.

import { parseComparison } from "./conditions.js";
import { byId, control, fieldLabel, html, offer, put } from "./dom.js";
import { defaultRows } from "./questions.js";
import { lengthOf, minute, periodText } from "./time.js";
import { currentView, go, linkTo, toggled, visit } from "./view.js";

/** @typedef {import("./view.js").View} View */

/** @type {[string, string][]} */
const periods = [["", "All time"], ["10m", "Last 10 minutes"], ["1h", "Last hour"], ["24h", "Last 24 hours"], ["7d", "Last 7 days"], ["30d", "Last 30 days"], ["365d", "Last 365 days"]];

const input = (/** @type {string} */ id) => control(id, HTMLInputElement);
const select = (/** @type {string} */ id) => control(id, HTMLSelectElement);
const [search, since, until] = [input("search"), input("since"), input("until")];

/**
 * Shows what the URL alone tells.
 * @param {View} view
 */
export function showView(view) {
  if (search.value !== view.q) search.value = view.q;
  offer(select("period"), periods, view.until ? "chosen" : view.since, !view.until && lengthOf(view.since) ? `Last ${view.since}` : "Chosen period");
  offer(select("rows"), [defaultRows, "25", "100", "500"].map((n) => [n, `Top ${n}`]), view.n || defaultRows, `Top ${view.n}`);
  const chips = view.where.map((condition) => {
    const parsed = parseComparison(condition);
    const label = parsed ? [html("i", {}, `${parsed.field} ${parsed.isEqual ? "is" : "is not"} `), fieldLabel(parsed.value)] : [html("code", {}, condition)];
    return html("button", { type: "button", "data-where": condition, title: "Remove this filter" }, html("span", { class: "key" }, ...label));
  });
  put("filters", ...chips, chips.length > 1 ? html("a", { href: linkTo({ ...view, where: [] }) }, "Clear all") : "");
}

/** @param {import("./questions.js").Questions} questions */
export function showJob({ job, fields, measures, measure, bucket }) {
  const key = fields.join(", ");
  put("definition", [`By ${job.split ? `each piece of ${key}` : key}`, job.where && `where ${job.where.join(" and ")}`, job.format && `read as ${job.format}`].filter(Boolean).join(" · "));
  put("zone", job.timezone?.replace(/^Etc\/UTC$/, "UTC") ?? "UTC");
  offer(select("measure"), measures.map((name) => [name, `By ${name}`]), measure);
  input("condition").placeholder = fields.length > 1 ? "Click a value to filter, or type a condition" : "Type a condition to filter";
  since.step = until.step = bucket % minute ? "1" : "60";
}

/**
 * @param {View} view
 * @param {Period | undefined} used the period of the totals, unless that is all time
 * @param {Period | null} span the period where the data is
 */
export function showPeriod(view, used, span) {
  const all = linkTo({ ...view, since: "", until: "", step: "" });
  put("window", used ? html("a", { href: all, title: "Go back to all time" }, periodText(used)) : "");
  byId("dates").classList.toggle("unset", !used);
  for (const [field, stamp] of /** @type {const} */ ([[since, used?.since ?? span?.since], [until, used?.until ?? span?.until]])) {
    if (field !== document.activeElement) field.value = stamp?.slice(0, 19) ?? "";
  }
}

/**
 * Acts once the typing in a field has paused.
 * @param {HTMLInputElement} field
 * @param {number} pause
 * @param {() => void} act
 */
function afterTyping(field, pause, act) {
  let timer = 0;
  field.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(act, pause);
  });
}

afterTyping(search, 200, () => go({ q: search.value }, "replaceState"));
for (const field of [since, until]) afterTyping(field, 500, () => since.validity.valid && until.validity.valid && go({ since: since.value, until: until.value }));
select("measure").addEventListener("change", () => go({ by: select("measure").value }));
select("rows").addEventListener("change", () => go({ n: select("rows").value }));
select("period").addEventListener("change", () => go({ since: select("period").value, until: "", step: "" }));

byId("add-filter").addEventListener("submit", (event) => {
  event.preventDefault();
  const condition = input("condition").value.trim();
  input("condition").value = "";
  if (condition) go({ where: [...currentView().where, condition] });
});

document.addEventListener("click", (event) => {
  const target = event.target instanceof Element ? event.target.closest('[data-where], [data-key], [data-more], a[href^="?"]') : null;
  if (!(target instanceof HTMLElement)) return;
  const view = currentView();
  const { where, key, more } = target.dataset;
  // A search has done its work once a value is chosen.
  if (where !== undefined) go({ where: toggled(view.where, where), q: view.where.includes(where) ? view.q : "" });
  if (key !== undefined) go({ key: toggled(view.key, key) }, "replaceState");
  if (more !== undefined) go({ more: toggled(view.more, more) }, "replaceState");
  if (target instanceof HTMLAnchorElement && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    visit(target.href);
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  search.focus();
});
