// A picture of series, in SVG. The pointer or the arrow keys read out one step, and choose a run of them.

import { labelsFor, levelsFor } from "./axes.js";
import { html, keyLabel, put, svg } from "./dom.js";
import { bytes, isBytes, short, sizeOf, valueOf, valueText } from "./numbers.js";
import { day, periodText, wall } from "./time.js";

const margin = { left: 50, right: 4, top: 8, bottom: 22 };

/**
 * @typedef {object} Series
 * @property {string} measure
 * @property {boolean} asBars
 * @property {string[]} edges the start of each step within the period, and the end of the last
 * @property {number[]} clocks the wall clock at the start of each whole step
 * @property {number} length of a step
 * @property {[number, number]} whole the first step that is all within the period, and the one after the last
 * @property {{key: (string | null)[], totals: Totals}[]} lines
 */

export class Plot {
  /** @type {Series | null} */
  #series = null;
  /** The step that is read out, and the one where a choice began; or -1. */
  #cursor = -1;
  #anchor = -1;
  #picture = svg("svg", { "aria-hidden": "true" });
  #reading = html("div", { class: "reading", role: "status" });
  element = html("div", { id: "chart", tabindex: 0, role: "group", "aria-label": "Chart. The arrow keys read out each step, Shift chooses several, and Enter opens them." }, this.#picture, this.#reading);

  /** @param {(since: string, until: string) => void} choose */
  constructor(choose) {
    const box = this.element;
    const finish = () => {
      const { since, until } = this.#period();
      this.#move(-1, -1);
      if (since && until) choose(since, until);
    };
    let pressedAt = 0;
    box.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      pressedAt = event.clientX;
      box.setPointerCapture(event.pointerId);
      this.#move(this.#stepAt(event), this.#stepAt(event));
    });
    box.addEventListener("pointermove", (event) => this.#move(this.#stepAt(event), this.#anchor));
    box.addEventListener("pointerup", (event) => (this.#anchor >= 0 && Math.abs(event.clientX - pressedAt) > 5 ? finish() : this.#move(this.#cursor, -1)));
    box.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.#move(-1, -1));
    for (const type of ["blur", "pointercancel"]) box.addEventListener(type, () => this.#move(-1, -1));
    box.addEventListener("keydown", (event) => {
      if (event.key === "Enter") return finish();
      const last = this.#steps - 1;
      const from = this.#cursor < 0 ? last + 1 : this.#cursor;
      const step = { ArrowLeft: Math.max(from - 1, 0), ArrowRight: Math.min(from + 1, last), Home: 0, End: last, Escape: -1 }[event.key];
      if (step === undefined) return;
      event.preventDefault();
      this.#move(step, !event.shiftKey ? -1 : this.#anchor < 0 ? this.#cursor : this.#anchor);
    });
    new ResizeObserver(() => this.#draw()).observe(box);
  }

  /** @param {Series} series */
  show(series) {
    this.#series = series;
    if (Math.max(this.#cursor, this.#anchor) >= this.#steps) this.#cursor = this.#anchor = -1;
    this.#draw();
  }

  get #steps() {
    return this.#series?.clocks.length ?? 0;
  }

  /** The width of a step. */
  get #band() {
    return (this.element.clientWidth - margin.left - margin.right) / this.#steps;
  }

  /** @param {PointerEvent} event */
  #stepAt(event) {
    const step = Math.floor((event.clientX - this.element.getBoundingClientRect().left - margin.left) / this.#band);
    return Math.max(0, Math.min(step, this.#steps - 1));
  }

  /** @returns {[from: number, to: number]} the steps from the anchor to the cursor */
  #chosen() {
    const other = this.#anchor < 0 ? this.#cursor : this.#anchor;
    return [Math.min(this.#cursor, other), Math.max(this.#cursor, other) + 1];
  }

  /** @returns {Period} */
  #period() {
    const [from, to] = this.#chosen();
    return { since: this.#series?.edges[from] ?? null, until: this.#series?.edges[to] ?? null };
  }

  /**
   * @param {number} cursor
   * @param {number} anchor
   */
  #move(cursor, anchor) {
    if (cursor === this.#cursor && anchor === this.#anchor) return;
    this.#cursor = cursor;
    this.#anchor = anchor;
    this.#draw();
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.element;
    if (!this.#series || !width) return;
    const { measure, asBars, clocks, length, whole, lines } = this.#series;
    const sizes = lines.map(({ totals }) => clocks.map((_, step) => sizeOf(valueOf(totals.rows[step], measure))));
    const levels = levelsFor(sizes.flat().filter((size) => size !== null));
    const [low, high, floor, band] = [Math.min(...levels), Math.max(...levels), height - margin.bottom, this.#band];
    const x = (/** @type {number} */ step) => margin.left + band * step;
    const y = (/** @type {number} */ size) => floor - ((floor - margin.top) * (size - low)) / (high - low);

    const rules = levels.flatMap((level) => [
      svg("path", { class: "rule", d: `M${margin.left},${Math.round(y(level)) + 0.5}H${width - margin.right}` }),
      svg("text", { x: margin.left - 8, y: y(level) + 4, "text-anchor": "end" }, (isBytes(measure) ? bytes : short)(level))]);
    // A day or month is named under its middle, and a time of day where it is.
    const labels = labelsFor(clocks, length, Math.max(3, (width - margin.left) / 90)).map(({ step, text }) => ({ at: x(length < day ? step : step + 0.5), text }))
      .filter(({ at }) => at < width - 20).map(({ at, text }) => svg("text", { class: "time", x: at, y: floor + 17, "text-anchor": "middle" }, text));
    const [from, to] = this.#chosen();
    const choice = svg("rect", { class: "choice", x: x(from), y: margin.top, width: from < 0 ? 0 : band * (to - from), height: floor - margin.top });

    const gap = band > 3 ? Math.min(band / 5, 24) : 0;
    /** @type {(size: number, step: number, follows: boolean) => string} */
    const mark = asBars
      ? (size, step) => `M${x(step) + gap / 2},${y(0)}V${size > 0 ? Math.min(y(size), y(0) - 1) : y(size)}h${band - gap}V${y(0)}Z`
      : (size, step, follows) => `${follows ? "L" : "M"}${x(step + 0.5)},${y(size)}h0`; // a point that stands alone is a dot
    const groups = sizes.map((line, i) => {
      const path = (first = 0, end = line.length) => line.slice(first, end).map((size, n, part) => (size === null ? "" : mark(size, first + n, part[n - 1] != null))).join("");
      const marked = line[this.#cursor];
      // A step that the period cuts short is faint, so that it does not pass for a fall.
      return svg("g", { class: asBars ? "columns" : "line", "data-colour": i }, svg("path", { class: "partial", d: path() }), svg("path", { d: path(...whole) }),
        asBars || marked == null ? "" : svg("circle", { cx: x(this.#cursor + 0.5), cy: y(marked), r: 4.5 }));
    });
    put(this.#picture, choice, ...rules, ...labels, ...groups);

    const isLeft = x(this.#cursor) < width / 2;
    this.#reading.style.left = isLeft ? `${x(this.#cursor + 1) + 8}px` : "";
    this.#reading.style.right = isLeft ? "" : `${width - x(this.#cursor) + 8}px`;
    if (from < 0) return put(this.#reading);
    put(this.#reading, periodText(this.#period()), ...(to - from > 1 ? [] : lines).map(({ key, totals }, i) =>
      html("p", { "data-colour": i }, html("span", { class: "dot" }), key.length ? keyLabel(key) : measure, html("span", { class: "value" }, valueText(totals, totals.rows[from], measure)))));
  }
}

/**
 * Works out a series' steps from their times.
 * @param {Totals} totals
 * @param {number} asked the length of a step, if the view names it
 * @returns {Pick<Series, "edges" | "clocks" | "length" | "whole">}
 */
export function stepsOf({ rows, window }, asked) {
  const starts = rows.map((row) => row.time ?? "");
  const [since, until] = [window?.since ?? starts[0] ?? "", window?.until ?? starts.at(-1) ?? ""];
  const clocks = starts.map(wall);
  const [first = 0, last = 0] = [clocks[0], clocks.at(-1)];
  // The median passes over a change of the clock.
  const lengths = clocks.slice(1).map((clock, i) => clock - (clocks[i] ?? 0)).sort((a, b) => a - b);
  const length = asked || (lengths[lengths.length >> 1] ?? wall(until) - first);
  const isMonthly = length >= 28 * day && starts.every((start) => start.slice(8, 10) === "01");
  const endsEarly = isMonthly ? !until.includes("-01T00:00:00") || wall(until) - last < length - 3 * day : wall(until) < last + length;
  const isLastCut = endsEarly || Date.parse(starts.at(-1) ?? "") <= Date.now() && Date.now() < Date.parse(until);
  return { edges: [since, ...starts.slice(1), until], clocks, length, whole: [Number(wall(since) > first), clocks.length - Number(isLastCut)] };
}
