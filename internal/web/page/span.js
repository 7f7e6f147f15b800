// Finds the period where a job's data is, so that a stamp from 1970 does not squash the chart.

import { lengthOf } from "./time.js";

/** @typedef {Period & {strays: number, whole: Period}} Span whole includes the strays */

/**
 * The steps that hold all but some records, and any others that are no farther from them than they are long.
 * @param {number[]} counts
 * @param {number} spare how many records may be left out
 * @returns {[from: number, to: number]}
 */
function mainStretch(counts, spare) {
  const needed = sum(counts) - spare;
  let [from, to] = [0, counts.length];
  for (let start = 0, end = 0, held = 0; start < counts.length; held -= counts[start++] ?? 0) {
    while (held < needed && end < counts.length) held += counts[end++] ?? 0;
    if (held >= needed && end - start < to - from) [from, to] = [start, end];
  }
  for (let i = from - 1; i >= 0 && from - i - 1 <= to - from; i--) if (counts[i]) from = i;
  for (let i = to; i < counts.length && i - to <= to - from; i++) if (counts[i]) to = i + 1;
  return [from, to];
}

/** @param {number[]} counts */
const sum = (counts) => counts.reduce((a, b) => a + b, 0);

/**
 * Closes the open ends of a view's period. Each narrower series has finer steps, until one has nothing to trim.
 * @param {import("./view.js").View} view
 * @param {(question: Question) => Promise<Totals>} answer
 * @returns {Promise<Span>}
 */
export async function findSpan({ job, since, until }, answer) {
  const asked = { since, until };
  if (since && (until || lengthOf(since))) return { ...asked, strays: 0, whole: asked };
  const seriesOf = (/** @type {Period} */ period) => answer({ job, kind: "series", parameters: { since: period.since ?? "", until: period.until ?? "" } });
  let series = await seriesOf(asked);
  const whole = series.window ?? asked;
  const total = sum(series.rows.map((row) => row.count));
  const mostStrays = Math.floor(Math.min(total / 5, Math.max(5, total / 200)));
  let strays = 0;
  for (;;) {
    const counts = series.rows.map((row) => row.count);
    const [first, last] = total ? mainStretch(counts, mostStrays - strays) : [0, counts.length];
    const [from, to] = [since ? 0 : first, until ? counts.length : last];
    if (to - from === counts.length || from >= to) break;
    strays += sum(counts) - sum(counts.slice(from, to));
    series = await seriesOf(periodOf(series, from, to));
  }
  const span = { ...periodOf(series, 0, series.rows.length), strays, whole };
  if (span.until === whole.until) return span;
  // A trimmed end is that of a step. The data's own end is within that step, and what follows it would pass for a fall.
  const end = await seriesOf(periodOf(series, series.rows.length - 1, series.rows.length));
  return { ...span, until: periodOf(end, 0, end.rows.findLastIndex((row) => row.count) + 1).until };
}

/**
 * The period of some of a series' steps.
 * @param {Totals} series
 * @param {number} from
 * @param {number} to
 * @returns {Period}
 */
function periodOf({ rows, window }, from, to) {
  return { since: (from ? rows[from]?.time : window?.since) ?? null, until: rows[to]?.time ?? window?.until ?? null };
}
