// The chart over time, in SVG. The pointer or the arrow keys read out one step.

import { byId, coloured, html, keyLabel, put, quiet, short, svg, valueOf, valueText } from "./dom.js";
import { measureOf } from "./view.js";

const margin = { left: 42, right: 6, top: 8, bottom: 22 };
const box = byId("chart");
const reading = html("div", { class: "reading", role: "status" });

/**
 * @typedef {object} Plot
 * @property {Totals} totals
 * @property {string} measure
 * @property {Date[]} times
 * @property {[number, number]} whole the first step that is all within the period, and the one after the last
 * @property {{label: string[], values: (number | null)[]}[]} lines
 */

/** @type {Plot | null} */
let plot = null;
/** The step that is read out, or -1. */
let cursor = -1;

/**
 * @param {import("./view.js").View} view
 * @param {Totals} totals a row for each key and step, key by key
 */
export function showChart(view, totals) {
  const measure = measureOf(view, totals);
  const steps = totals.rows.length / Math.max(view.key.length, 1);
  const times = totals.rows.slice(0, steps).map((row) => new Date(row.time ?? 0));
  const lines = (view.key.length ? view.key : ["All keys"]).map((key, i) => ({
    label: key.split("\t"),
    values: totals.rows.slice(i * steps, (i + 1) * steps).map((row) => valueOf(row, measure)),
  }));
  if (totals.records.counted > 0 && totals.window?.undated === totals.records.counted) {
    return showNoChart("These records have no dates. Define the job with --time FIELD, or count them live with --follow.");
  }
  if (!steps) return showNoChart("Nothing was counted in this period.");
  const [since, until] = [totals.window?.since, totals.window?.until].map((time) => Date.parse(time ?? ""));
  const isFirstCut = Number(since) > Number(times[0]);
  const isLastCut = Math.min(Number(until), Date.now()) < Number(times.at(-1)) + 1000 * stepSeconds(times);
  plot = { totals, measure, times, lines, whole: [Number(isFirstCut), steps - Number(isLastCut)] };
  put("chart-about", `${measure}${stepName(times)}${view.key.length ? "" : ", all keys together"}`);
  draw();
}

/** @param {string} reason */
export function showNoChart(reason) {
  plot = null;
  put("chart-about");
  put("chart", quiet(reason));
}

/** @param {import("./view.js").View} view */
export function showLegend(view) {
  put("legend", ...view.key.map((key, i) =>
    coloured(html("button", { type: "button", "data-key": key, "aria-label": `Take ${key} off the chart` }, html("span", { class: "dot" }), keyLabel(key.split("\t"))), i)));
}

/** @param {Date[]} times */
const stepSeconds = ([first, second]) => (first && second ? (second.getTime() - first.getTime()) / 1000 : 0);

/** @param {Date[]} times */
function stepName(times) {
  const seconds = stepSeconds(times);
  /** @type {[string, number][]} */
  const units = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
  // A day may be an hour short.
  const [unit, length] = units.find(([, length]) => seconds >= length * 0.95) ?? ["", 1];
  const n = Math.round(seconds / length);
  return unit && ` per ${n === 1 ? unit : `${n} ${unit}s`}`;
}

/**
 * Round values, a few of them, that span zero and all the values.
 * @param {number[]} values
 */
function levelsFor(values) {
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  const high = values.reduce((a, b) => Math.max(a, b), 0) || (low < 0 ? 0 : 1);
  const rough = Math.max((high - low) / 4, values.every(Number.isInteger) ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

/**
 * How to write the times on the axis, and in a reading.
 * @param {Date[]} times
 */
function timeFormats(times) {
  const step = stepSeconds(times);
  const days = (step * times.length) / 86400;
  /** @type {Intl.DateTimeFormatOptions} */
  const clock = { hour: "2-digit", minute: "2-digit", second: step && step < 60 ? "2-digit" : undefined, hourCycle: "h23" };
  /** @type {Intl.DateTimeFormatOptions} */
  const date = { year: days > 300 ? "numeric" : undefined, month: "short", day: "numeric" };
  const both = { ...date, ...clock };
  return { axis: days < 1.5 ? clock : days < 6 ? both : date, full: step > 80_000 ? date : both };
}

/**
 * Picks up to so many steps for the axis: at round times of day, if there are such.
 * @param {Date[]} times
 * @param {number} most
 * @returns {(time: Date, step: number) => boolean}
 */
function labelsFor(times, most) {
  const every = Math.ceil(times.length / most);
  const length = stepSeconds(times);
  const round = [60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400].find((seconds) => seconds >= every * length && seconds % length === 0);
  const isRound = (/** @type {Date} */ time) => round !== undefined && (time.getHours() * 3600 + time.getMinutes() * 60 + time.getSeconds()) % round === 0;
  return times.filter(isRound).length > 1 ? isRound : (_, step) => step % every === 0;
}

const plotWidth = () => box.clientWidth - margin.left - margin.right;

function draw() {
  if (!plot) return;
  const { times, lines, whole } = plot;
  const levels = levelsFor(lines.flatMap((line) => line.values).filter((value) => value !== null));
  const [low, high] = [Math.min(...levels), Math.max(...levels)];
  const floor = box.clientHeight - margin.bottom;
  const x = (/** @type {number} */ step) => margin.left + plotWidth() * (times.length > 1 ? step / (times.length - 1) : 0.5);
  const y = (/** @type {number} */ value) => floor - ((floor - margin.top) * (value - low)) / (high - low);
  const picture = svg("svg", { "aria-hidden": "true" });

  for (const level of levels) {
    picture.append(
      svg("path", { class: "rule", d: `M${margin.left},${Math.round(y(level)) + 0.5}h${plotWidth()}` }),
      svg("text", { x: margin.left - 8, y: y(level) + 4, "text-anchor": "end" }, short(level)));
  }
  const isLabelled = labelsFor(times, Math.max(3, plotWidth() / 80));
  times.forEach((time, step) => {
    if (!isLabelled(time, step) || x(step) > box.clientWidth - 20) return;
    picture.append(svg("text", { x: x(step), y: floor + 17, "text-anchor": "middle" }, time.toLocaleString("en", timeFormats(times).axis)));
  });
  const at = Math.min(cursor, times.length - 1);
  if (at >= 0) picture.append(svg("path", { class: "cursor", d: `M${x(at)},${margin.top}V${floor}` }));
  lines.forEach(({ values }, i) => {
    // A step without a value breaks the line, and a point that stands alone is a dot.
    const path = (from = 0, to = values.length) => values.slice(from, to)
      .map((value, n, part) => (value === null ? "" : `${part[n - 1] == null ? "M" : "L"}${x(from + n)},${y(value)}h0`)).join("");
    // A step that the period cuts short is dotted, so that it does not pass for a fall.
    const d = path();
    const group = coloured(svg("g", {}, svg("path", { class: "line partial", d }), svg("path", { class: "line", d: path(...whole) })), i);
    if (!values.includes(null)) group.prepend(svg("path", { class: "area", d: `${d}V${y(0)}H${x(0)}Z` }));
    const marked = at >= 0 ? at : values.length - 1;
    const value = values[marked];
    if (value != null) group.append(svg("circle", { cx: x(marked), cy: y(value), r: 4.5 }));
    picture.append(group);
  });

  readOut(plot, at);
  const isLeft = x(at) < box.clientWidth / 2;
  reading.style.left = isLeft ? `${x(at) + 12}px` : "";
  reading.style.right = isLeft ? "" : `${box.clientWidth - x(at) + 12}px`;
  // The reading stays in place, so that a screen reader hears its changes.
  if (reading.isConnected) box.firstChild?.replaceWith(picture);
  else box.replaceChildren(picture, reading);
}

/**
 * @param {Plot} plot
 * @param {number} step
 */
function readOut({ totals, measure, times, lines }, step) {
  const time = times[step];
  if (!time) return reading.replaceChildren();
  reading.replaceChildren(time.toLocaleString("en", timeFormats(times).full), ...lines.map(({ label, values }, i) =>
    coloured(html("p", {}, html("span", { class: "dot" }), keyLabel(label), html("span", { class: "value" }, valueText(totals, measure, values[step] ?? null))), i)));
}

const lastStep = () => (plot?.times.length ?? 0) - 1;

/** @param {number | null} step */
function moveCursor(step) {
  cursor = step === null ? -1 : Math.max(0, Math.min(step, lastStep()));
  draw();
}

/** @param {PointerEvent} event */
function point(event) {
  moveCursor(Math.round(((event.clientX - box.getBoundingClientRect().left - margin.left) / plotWidth()) * lastStep()));
}

box.addEventListener("pointermove", point);
box.addEventListener("pointerdown", point);
box.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && moveCursor(null));
box.addEventListener("blur", () => moveCursor(null));
box.addEventListener("keydown", (event) => {
  const from = cursor < 0 ? lastStep() + 1 : cursor;
  const step = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: lastStep(), Escape: null }[event.key];
  if (step === undefined) return;
  event.preventDefault();
  moveCursor(step);
});
new ResizeObserver(draw).observe(box);
