// Numbers as they are read out.

import { timeText } from "./time.js";

export const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 3, maximumSignificantDigits: 3, roundingPriority: "morePrecision" }).format;
export const percent = new Intl.NumberFormat("en", { style: "percent", minimumFractionDigits: 1 }).format;

/**
 * @param {number} n
 * @param {string[]} units each a thousand times the one before
 */
function scaled(n, units) {
  const rounded = Number(n.toPrecision(3));
  const power = Math.min(units.length - 1, Math.floor(Math.log10(Math.max(Math.abs(rounded), 1)) / 3));
  return whole(rounded / 1000 ** power) + units[power];
}

/**
 * Billions are “bn”, since “B” reads as bytes.
 * @param {number} n
 */
export const short = (n) => scaled(n, ["", "K", "M", "bn", "tn"]);

/** @param {number} size */
export const bytes = (size) => scaled(size, [" B", " kB", " MB", " GB", " TB", " PB"]);

/** @param {string} measure */
export const isBytes = (measure) => /(?<![a-z])bytes/i.test(measure) && !measure.startsWith("distinct:");

/**
 * @param {number} n
 * @param {string} noun
 */
export const count = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;

/**
 * @param {Row | undefined} row
 * @param {string} measure
 */
export const valueOf = (row, measure) => /** @type {Value | undefined} */ (row?.[measure]) ?? null;

/**
 * The size of a value, for drawing. A time stamp has none.
 * @param {Value} value
 */
export const sizeOf = (value) => (value === null || Number.isNaN(Number(value)) ? null : Number(value));

/**
 * A row's value with all its digits. An estimate is marked as one.
 * @param {Totals} totals
 * @param {Row | undefined} row
 * @param {string} measure
 */
export function valueText(totals, row, measure) {
  const value = valueOf(row, measure);
  if (value === null) return "–";
  if (sizeOf(value) === null) return timeText(String(value));
  return (totals.approximate?.includes(measure) ? "≈ " : "") + whole(/** @type {number | `${number}`} */ (value));
}

/**
 * A value where there is little room: bytes get a unit, and keep their digits in the title.
 * @param {Totals} totals
 * @param {Row} row
 * @param {string} column
 * @param {string} measure what the column is a quantity of
 */
export function briefValue(totals, row, column, measure = column) {
  const [exact, size] = [valueText(totals, row, column), sizeOf(valueOf(row, column))];
  return { title: exact, text: isBytes(measure) && size !== null ? exact.replace(/-?\d.*/, bytes(size)) : exact };
}

/**
 * The measure to chart and compare: the count takes the place of one of time stamps.
 * @param {Totals} total
 * @param {string} measure
 */
export function quantityOf({ rows: [row] }, measure) {
  const value = valueOf(row, measure);
  return value !== null && sizeOf(value) === null ? "count" : measure;
}
