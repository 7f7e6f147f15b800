// What rose or fell most against the period before.

import { html, keyLabel, offer, put, quiet, table } from "./dom.js";
import { valueText } from "./numbers.js";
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
   * @param {Totals} trend
   */
  show({ view, fields, trendField, measure }, trend) {
    const rows = trend.rows.map((row) => {
      const key = trendField ? fields.map((field) => (field === trendField ? row.key[0] ?? "" : null)) : row.key;
      const hasRisen = Number(row.change) > 0;
      return [
        html("button", { class: "link", ...charting(view, key) }, keyLabel(key)), valueText(trend, row, "previous"), valueText(trend, row, measure),
        html("span", { class: `value ${hasRisen ? "good" : "bad"}` }, `${hasRisen ? "▲" : "▼"} ${valueText(trend, row, "change").replace("-", "")}`),
      ];
    });
    put(this.body,
      rows.length ? html("div", { class: "scrolls" }, table([trendField ?? "Key", "Before", "Then", "Change"], rows)) : quiet("Nothing has risen or fallen."),
      html("p", { class: "foot" }, trend.window ? `${periodText(trend.window)}, against the period before` : ""));
  }
}
