// Elements and numbers. Users' text reaches the page only as text nodes and attribute values.

/** @typedef {Node | string} Child */

/** @param {string} id */
export function byId(id) {
  return control(id, HTMLElement);
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function control(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replaces an element's children unless they are the same, which keeps focus and selection through an update.
 * @param {string} id
 * @param {Child[]} children
 */
export function put(id, ...children) {
  const element = byId(id);
  const fresh = [...html("div", {}, ...children).childNodes];
  if (fresh.length === element.childNodes.length && fresh.every((node, i) => node.isEqualNode(element.childNodes.item(i)))) return;
  const focused = [...element.children].findIndex((child) => child === document.activeElement);
  element.replaceChildren(...fresh);
  const successor = element.children[Math.min(focused, element.children.length - 1)];
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
}

/**
 * Shows a line, or hides its element if there is none.
 * @param {string} id
 * @param {string} text
 */
export function say(id, text) {
  put(id, text);
  byId(id).hidden = !text;
}

/**
 * @param {string} id
 * @param {"good" | "warn" | "bad"} tone
 * @param {string} text
 */
export function pill(id, tone, text) {
  put(id, text);
  byId(id).className = `pill ${tone}`;
}

/**
 * Gives an element the colour of a charted key, or none for a place below 0.
 * @template {HTMLElement | SVGElement} T
 * @param {T} element
 * @param {number} place
 */
export function coloured(element, place) {
  element.style.setProperty("--tone", place < 0 ? null : `var(--key${place})`);
  return element;
}

/** @param {string} text */
export const quiet = (text) => html("p", { class: "quiet" }, text);

/**
 * A key's fields, each kept from turning its neighbours' direction.
 * @param {string[]} fields
 */
export function keyLabel(fields) {
  return html("span", { class: "key", title: fields.join(" · ") }, ...fields.flatMap((field, i) => [i ? " · " : "", html("bdi", {}, field)]));
}

/**
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  return html("table", {},
    html("thead", {}, html("tr", {}, ...headings.map((heading) => html("th", { scope: "col" }, heading)))),
    html("tbody", {}, ...rows.map((cells) => html("tr", {}, ...cells.map((cell) => html("td", {}, cell))))));
}

export const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 3, maximumSignificantDigits: 3, roundingPriority: "morePrecision" }).format;
export const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(size, 1)) / 10));
  return `${Number((size / 1024 ** power).toPrecision(3))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/**
 * @param {number} n
 * @param {string} noun
 */
export const count = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;

/**
 * @param {Row} row
 * @param {string} measure
 */
export function valueOf(row, measure) {
  return measure === "count" ? row.count : row[/** @type {`${string}:${string}`} */ (measure)] ?? null;
}

/**
 * A value as it is read out: a sketch's is marked as approximate.
 * @param {Totals} totals
 * @param {string} measure
 * @param {number | null} value
 */
export function valueText(totals, measure, value) {
  return value === null ? "–" : (totals.approximate?.includes(measure) ? "≈ " : "") + whole(value);
}
