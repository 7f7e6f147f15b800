// What rose or fell most against the period before.

import { html, keyLabel, offer, put, quiet, table } from "./dom.js";
import { briefValue } from "./numbers.js";
import { Panel } from "./panel.js";
import { charting } from "./ranking.js";
import { periodText } from "./time.js";
import { go } from "./view.js";

export class Trending extends Panel {
  #field = html("select", { "aria-label": "Trends of" });

  constructor() {
    super("Trending", "trending", { id: "trending" });
    this.#field.addEventListener("change", () => go({ trend: this.#field.value }));
    this.tools.prepend(this.#field);
  }

  /** @param {import("./questions.js").Questions} questions */
  offerFields({ fields, trendField }) {
    this.#field.hidden = fields.length < 2;
    offer(this.#field, [...fields.map((field) => /** @type {[string, string]} */ ([field, field])), ["*", "whole keys"]], trendField ?? "*");
  }

  /**
   * @param {import("./questions.js").Questions} questions
   * @param {string} measure
   * @param {Totals} trend
   */
  show({ view, fields, trendField }, measure, trend) {
    const rows = trend.rows.map((row) => {
      const key = trendField ? fields.map((field) => (field === trendField ? row.key[0] ?? "" : null)) : row.key;
      const levels = ["previous", measure].map((column) => briefValue(trend, row, column, measure)).map(({ title, text }) => html("span", { title }, text));
      const { title, text } = briefValue(trend, row, "change", measure);
      const [tone, arrow] = Number(row.change) > 0 ? ["good", "▲"] : ["bad", "▼"];
      return [html("button", { class: "link", ...charting(view, key) }, keyLabel(key)), ...levels, html("span", { class: `value ${tone}`, title }, `${arrow} ${text.replace("-", "")}`)];
    });
    put(this.body,
      rows.length ? html("div", { class: "scrolls" }, table([trendField ?? "Key", "Before", "After", "Change"], rows)) : quiet("Nothing has risen or fallen."),
      html("p", { class: "foot" }, trend.window ? `${periodText(trend.window)}, against the period before` : ""));
  }
}
