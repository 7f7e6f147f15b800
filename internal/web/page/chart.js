// The panel of totals over time.

import { html, keyLabel, offer, put } from "./dom.js";
import { count } from "./numbers.js";
import { Panel } from "./panel.js";
import { Plot, stepsOf } from "./plot.js";
import { charting } from "./ranking.js";
import { brief, day, lengthOf, lengthText, periodText, wall } from "./time.js";
import { go, keyOf, linkTo } from "./view.js";

const steps = ["1s", "10s", "1m", "5m", "15m", "1h", "6h", "1d", "7d", "1mo", "3mo", "1y"];
const mostSteps = 2000;

export class Chart extends Panel {
  #plot = new Plot((since, until) => go({ since: brief(since), until: brief(until), step: "" }));
  #step = html("select", { id: "step", "aria-label": "Step" });
  #legend = html("div", { id: "legend", class: "chips" });
  #strays = html("p", { id: "strays", class: "foot" });

  constructor() {
    super("Over time", "series", { id: "time" });
    this.#step.addEventListener("change", () => go({ step: this.#step.value }));
    this.tools.prepend(this.#step);
    this.body.append(this.#plot.element, this.#strays);
    this.body.after(this.#legend);
  }

  /**
   * Shows what needs no answer, and so is the way back from a refused one.
   * @param {import("./questions.js").Questions} questions
   * @param {number} length of the period, if it is known
   */
  showChoices({ view, bucket }, length = 0) {
    const fits = (/** @type {string} */ step) => (/mo|y/.test(step) ? day : lengthOf(step)) % bucket === 0 && length / lengthOf(step) <= mostSteps;
    const options = steps.filter(fits).map((step) => /** @type {[string, string]} */ ([step, `Per ${lengthText(lengthOf(step))}`]));
    offer(this.#step, [["", "Automatic step"], ...options], view.step, `Per ${view.step}`);
    put(this.#legend, ...view.key.map(keyOf).map((key) => html("button", { ...charting(view, key), title: "Take off the chart" }, html("span", { class: "dot" }), keyLabel(key))));
  }

  /**
   * @param {import("./questions.js").Questions} questions
   * @param {string} measure
   * @param {import("./span.js").Span} span
   * @param {import("./plot.js").Series["lines"]} lines
   */
  show(questions, measure, span, lines) {
    const { view } = questions;
    const totals = lines[0]?.totals;
    if (!totals?.rows.length || !totals.window) return this.fail("Nothing was counted in this period.");
    const found = stepsOf(totals, lengthOf(view.step));
    this.showChoices(questions, wall(found.edges.at(-1) ?? "") - wall(found.edges[0] ?? ""));
    this.#plot.show({ ...found, measure, lines, asBars: (measure === "count" || questions.isAdditive) && !view.key.length });
    put(this.about, `${measure} per ${lengthText(found.length)} · ${periodText(totals.window)} · drag to choose a period`);
    const everything = linkTo({ ...view, since: span.whole.since ?? "", until: span.whole.until ?? "", step: "" });
    put(this.#strays, ...(span.strays ? [`Not charted: ${count(span.strays, "record")} dated far from the rest. `, html("a", { href: everything }, "Chart all")] : []));
  }
}
