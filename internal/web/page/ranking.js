// The bars. A key keeps its element from answer to answer, so that it slides to its place and keeps the focus.

import { byId, coloured, html, keyLabel, say, valueOf, valueText } from "./dom.js";
import { measureOf } from "./view.js";

/** @param {string[]} fields */
function newEntry(fields) {
  const bar = html("span", { class: "bar" });
  const value = html("span", { class: "value" });
  const button = html("button", { type: "button", "data-key": fields.join("\t") }, html("span", { class: "track" }, bar, keyLabel(fields), value));
  return { item: html("li", {}, button), button, bar, value, place: -1 };
}

/** @type {Map<string, ReturnType<typeof newEntry>>} */
let entries = new Map();

const stillness = matchMedia("(prefers-reduced-motion: reduce)");

/**
 * @param {import("./view.js").View} view
 * @param {Totals} totals
 */
export function showRanking(view, totals) {
  const list = byId("ranking");
  const measure = measureOf(view, totals);
  const longest = Math.max(...totals.rows.map((row) => Math.abs(valueOf(row, measure) ?? 0)), Number.MIN_VALUE);
  const focused = document.activeElement;
  const earlier = entries;
  entries = new Map();
  for (const row of totals.rows) {
    const id = JSON.stringify(row.key);
    const entry = earlier.get(id) ?? newEntry(row.key);
    const value = valueOf(row, measure);
    const charted = view.key.indexOf(row.key.join("\t"));
    coloured(entry.button, charted).ariaPressed = String(charted >= 0);
    entry.bar.style.width = `${(100 * Math.abs(value ?? 0)) / longest}%`;
    entry.value.textContent = valueText(totals, measure, value);
    entries.set(id, entry);
  }
  for (const [id, { item }] of earlier) if (!entries.has(id)) item.remove();
  [...entries.values()].forEach((entry, place) => {
    if (list.children[place] !== entry.item) list.insertBefore(entry.item, list.children.item(place));
    if (entry.place >= 0 && entry.place !== place && !stillness.matches) {
      const rows = entry.place - place;
      entry.item.animate({ translate: [`0 calc(${rows} * (100% + 4px))`, "0"] }, { duration: 300, easing: "ease-out" });
    }
    entry.place = place;
  });
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });

  const nothing = view.q ? `No key contains “${view.q}”.` : view.since ? "Nothing was counted in this period." : "Nothing has been counted yet.";
  say("no-rows", totals.rows.length ? "" : nothing);
}
