// Times. The server writes each with the offset of the job's zone, so the page shows its digits as they are and converts nothing.

export const [minute, hour, day] = [60_000, 3_600_000, 86_400_000];

/**
 * A stamp's wall clock, as the milliseconds at which UTC shows the same.
 * @param {string} stamp
 */
export const wall = (stamp) => Date.parse(stamp.length > 10 ? `${stamp.slice(0, 19).replace(/Z$/, "")}Z` : stamp);

/**
 * The reverse of wall. The server reads the result in the job's zone.
 * @param {number} clock
 */
export const stampOf = (clock) => new Date(clock).toISOString().slice(0, 19);

/**
 * A stamp as it goes into a link: a midnight is its date.
 * @param {string} stamp
 */
export const brief = (stamp) => (wall(stamp) % day ? stamp : stamp.slice(0, 10));

/**
 * The milliseconds of a text such as 1h30m, or 0 if it is none.
 * @param {string} text
 */
export function lengthOf(text) {
  /** @type {Record<string, number>} */
  const units = { s: 1000, m: minute, h: hour, d: day, w: 7 * day, mo: 30 * day, y: 365 * day };
  return [...text.matchAll(/([\d.]+)(mo|[smhdwy])/g)].reduce((sum, [, n, unit = ""]) => sum + Number(n) * (units[unit] ?? 0), 0);
}

/**
 * A length of time in words, such as “6 hours” or “month”.
 * @param {number} length
 */
export function lengthText(length) {
  /** @type {[string, number][]} */
  const units = [["year", 365 * day], ["month", 28 * day], ["day", day], ["hour", hour], ["minute", minute]];
  const [unit, each] = units.find(([, each]) => length >= each && (each > day || length % each === 0)) ?? ["second", 1000];
  const n = Math.round(length / (unit === "month" ? 30.4 * day : each));
  return n === 1 ? unit : `${n} ${unit}s`;
}

/** @type {Map<string, Intl.DateTimeFormat>} */
const formats = new Map();

/**
 * @param {number} clock
 * @param {Intl.DateTimeFormatOptions} parts
 */
export function format(clock, parts) {
  const id = JSON.stringify(parts);
  const known = formats.get(id) ?? new Intl.DateTimeFormat("en", { ...parts, timeZone: "UTC", hourCycle: "h23" });
  formats.set(id, known);
  return known.format(clock);
}

/** @param {number} clock */
const isThisYear = (clock) => new Date(clock).getUTCFullYear() === new Date().getFullYear();

/**
 * @param {number} clock
 * @param {boolean} withYear
 */
export const dateText = (clock, withYear = !isThisYear(clock)) => format(clock, { year: withYear ? "numeric" : undefined, month: "short", day: "numeric" });

/** @param {number} clock */
export const clockText = (clock) => stampOf(clock).slice(11, clock % minute ? 19 : 16);

/** @param {string} stamp */
export const timeText = (stamp) => `${dateText(wall(stamp))}, ${clockText(wall(stamp))}`;

/**
 * A period in words. One of whole days names its last day, and not the midnight after.
 * @param {Period} period
 */
export function periodText({ since, until }) {
  if (!since || !until) return since ? `From ${timeText(since)}` : until ? `Before ${timeText(until)}` : "All time";
  const [from, to] = [wall(since), wall(until)];
  if (from % day || to % day || from === to) return `${timeText(since)} – ${dateText(from) === dateText(to) ? clockText(to) : timeText(until)}`;
  if (to - from === day) return dateText(from);
  const spansYears = since.slice(0, 4) !== stampOf(to - day).slice(0, 4);
  return `${dateText(from, spansYears)} – ${dateText(to - day, spansYears || !isThisYear(from))}`;
}

/**
 * How long ago something was, by this machine's clock.
 * @param {string} stamp
 */
export function agoText(stamp) {
  const length = Date.now() - Date.parse(stamp);
  /** @type {[string, number][]} */
  const units = [["d", day], ["h", hour], ["min", minute]];
  const [unit, each] = units.find(([, each]) => length >= 2 * each) ?? ["s", 1000];
  return length < 2000 ? "just now" : `${Math.floor(length / each)} ${unit} ago`;
}
