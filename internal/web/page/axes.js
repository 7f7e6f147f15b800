// Where a chart's rules and labels go.

import { clockText, dateText, day, format, hour, minute } from "./time.js";

/**
 * Round values, a few of them, that span zero and all the values.
 * @param {number[]} values
 */
export function levelsFor(values) {
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  const high = values.reduce((a, b) => Math.max(a, b), 0) || (low < 0 ? 0 : 1);
  const rough = Math.max((high - low) / 4, values.every(Number.isInteger) ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

/**
 * Labels up to so many steps: those at round times of day, if there are such.
 * @param {number[]} clocks the wall clock at each step's start
 * @param {number} length of a step
 * @param {number} most
 */
export function labelsFor(clocks, length, most) {
  const every = Math.ceil(clocks.length / most);
  const rounds = [...[1, 2, 5, 10, 15, 30].map((n) => n * minute), ...[1, 2, 3, 6, 12].map((n) => n * hour), ...[1, 2, 3, 7, 14].map((n) => n * day)];
  const round = length < day && rounds.find((period) => period >= every * length && period % length === 0);
  const steps = clocks.map((clock, step) => ({ clock, step }));
  const onTheDot = steps.filter(({ clock }) => round && clock % round === 0);
  const spansYears = new Date(clocks[0] ?? 0).getUTCFullYear() !== new Date(clocks.at(-1) ?? 0).getUTCFullYear();
  const textOf = (/** @type {number} */ clock) => {
    if (length >= 28 * day) return format(clock, { year: "numeric", month: length < 365 * day ? "short" : undefined });
    return length < day && clock % day ? clockText(clock) : dateText(clock, spansYears);
  };
  return (onTheDot.length > 1 ? onTheDot : steps.filter(({ step }) => step % every === 0)).map(({ clock, step }) => ({ step, text: textOf(clock) }));
}
