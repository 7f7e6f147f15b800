// Bars: of one field's values, which filter, or of whole keys, which are charted.
// A key keeps its element from answer to answer, so that it slides to its place and keeps the focus.

import { comparison } from "./conditions.js";
import { html, keyLabel, legible, put, quiet } from "./dom.js";
import { briefValue, count, percent, sizeOf, valueOf, whole } from "./numbers.js";
import { Panel } from "./panel.js";
import { keyId } from "./view.js";

const stillness = matchMedia("(prefers-reduced-motion: reduce)");

/**
 * The attributes of a button that charts a key.
 * @param {import("./view.js").View} view
 * @param {(string | null)[]} key
 */
export function charting(view, key) {
  const place = view.key.indexOf(keyId(key));
  return { type: "button", "data-key": keyId(key), "data-colour": place, "aria-pressed": String(place >= 0) };
}

export class Ranking extends Panel {
  /** @type {Map<string, HTMLElement>} */
  #items = new Map();
  #list = html("ol", { class: "bars" });
  #foot = html("div", { class: "foot" });

  /** @param {string} [field] none for whole keys */
  constructor(field) {
    super(field ?? "Ranking", field ? `by-${field}` : "top", field ? { "data-field": field } : { id: "ranking" });
    this.field = field;
    this.body.append(this.#list, this.#foot);
  }

  /**
   * @param {import("./questions.js").Questions} questions
   * @param {Totals} totals
   * @param {Totals} total of all that passes the filters
   */
  show(questions, totals, total) {
    const { view, measure, search } = questions;
    const sizes = totals.rows.map((row) => sizeOf(valueOf(row, measure)) ?? 0);
    const longest = Math.max(...sizes.map(Math.abs), Number.MIN_VALUE);
    const all = questions.isAdditive && sizes.every((size) => size >= 0) ? sizeOf(valueOf(total.rows[0], measure)) ?? 0 : 0;
    const earlier = this.#items;
    // The rows of a new view have not overtaken each other, so they do not slide.
    const sliding = stillness.matches || this.element.ariaBusy === "true" ? [] : [...earlier.values()];
    const tops = new Map(sliding.map((item) => [item, item.offsetTop]));
    this.#items = new Map();
    totals.rows.forEach((row, i) => {
      const id = JSON.stringify(row.key);
      const item = earlier.get(id) ?? html("li");
      const size = sizes[i] ?? 0;
      item.style.setProperty("--size", `${(100 * Math.abs(size)) / longest}%`);
      const { title, text } = briefValue(totals, row, measure);
      put(item, ...this.#buttons(view, row.key,
        html("span", { class: "value", title }, this.field ? text : title), all > 0 ? html("span", { class: "share" }, percent(Math.min(size / all, 1))) : ""));
      this.#items.set(id, item);
    });
    for (const [id, item] of earlier) if (!this.#items.has(id)) item.remove();
    this.#arrange(tops);

    const nothing = search ? `Nothing here contains “${search}”.` : view.where.length ? "Nothing passes these filters." : view.since || view.until ? "Nothing was counted in this period." : "Nothing has been counted yet.";
    const [name, unlisted] = [this.field ?? "*", totals.keys - totals.rows.length];
    const label = view.more.includes(name) ? `Show fewer${unlisted ? ` (${whole(unlisted)} are not listed)` : ""}` : unlisted > 0 && `${whole(unlisted)} more`;
    put(this.about, count(totals.keys, this.field ? "value" : "key") + (search ? " found" : this.field ? "" : " · choose keys to chart them"));
    put(this.#foot, !totals.rows.length ? quiet(nothing) : label ? html("button", { type: "button", class: "link", "data-more": name }, label) : "");
  }

  /**
   * @param {import("./view.js").View} view
   * @param {string[]} key
   * @param {import("./dom.js").Child[]} numbers
   */
  #buttons(view, key, ...numbers) {
    if (!this.field) return [html("button", { class: "row", ...charting(view, key) }, keyLabel(key), ...numbers)];
    const [value = ""] = key;
    const only = comparison(this.field, "=", value);
    return [
      html("button", { class: "row", type: "button", "data-where": only, "aria-pressed": String(view.where.includes(only)) }, keyLabel(key), ...numbers),
      html("button", { class: "without", type: "button", "data-where": comparison(this.field, "!=", value), title: "Leave out", "aria-label": `Leave out ${legible(value)}` }, "−"),
    ];
  }

  /** @param {Map<HTMLElement, number>} tops where the items were */
  #arrange(tops) {
    const focused = document.activeElement;
    [...this.#items.values()].forEach((item, place) => {
      if (this.#list.children[place] !== item) this.#list.insertBefore(item, this.#list.children.item(place));
    });
    if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
    const moves = [...tops].filter(([item]) => item.isConnected).map(([item, top]) => ({ item, by: top - item.offsetTop }));
    for (const { item, by } of moves) if (by) item.animate({ translate: [`0 ${by}px`, "0"] }, { duration: 300, easing: "ease-out" });
  }
}
