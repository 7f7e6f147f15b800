// Elements. Users' text reaches the page only as text nodes and attribute values.

/** @typedef {Node | string} Child */
/** @typedef {"good" | "warn" | "bad" | "plain"} Tone */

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
 * Gives an element these children by changing only what differs, which keeps focus, hover and selection through an update.
 * @param {string | Element} target an element or its id
 * @param {Child[]} children
 */
export function put(target, ...children) {
  const element = typeof target === "string" ? byId(target) : target;
  while (element.childNodes.length > children.length) element.lastChild?.remove();
  children.forEach((child, i) => {
    const [old, fresh] = [element.childNodes[i], typeof child === "string" ? new Text(child) : child];
    if (!old) element.append(fresh);
    else if (old.isEqualNode(fresh)) return;
    else if (old instanceof Element && fresh instanceof Element && old.tagName === fresh.tagName) {
      for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
      put(old, ...fresh.childNodes);
    } else old.replaceWith(fresh);
  });
}

/**
 * Shows a line, or hides its element if there is none.
 * @param {string} id
 * @param {Child[]} children
 */
export function say(id, ...children) {
  put(id, ...children);
  byId(id).hidden = !children.some(Boolean);
}

/**
 * @param {string} id
 * @param {Tone} tone
 * @param {string} text
 */
export function pill(id, tone, text) {
  put(id, text);
  byId(id).className = `pill ${tone}`;
}

/**
 * Fills a select. The chosen value is offered even if it is not among the options, so that the control tells the truth.
 * @param {HTMLSelectElement} select
 * @param {[value: string, label: string][]} options
 * @param {string} chosen
 * @param {string} label
 */
export function offer(select, options, chosen, label = chosen) {
  const all = options.some(([value]) => value === chosen) ? options : [...options, /** @type {const} */ ([chosen, label])];
  put(select, ...all.map(([value, text]) => html("option", { value }, text)));
  if (select.value !== chosen) select.value = chosen;
}

/** @param {Child[]} children */
export const quiet = (...children) => html("p", { class: "quiet" }, ...children);

/**
 * Writes each byte that is not UTF-8 as the commands do, such as \xe9.
 * @param {string} text
 */
export const legible = (text) => text.replace(/[\udc80-\udcff]/gu, (byte) => `\\x${byte.charCodeAt(0).toString(16).slice(2)}`);

/**
 * One value of a key's field, kept from turning its neighbours' direction.
 * @param {string} value
 */
export const fieldLabel = (value) => (value ? html("bdi", {}, legible(value)) : html("i", {}, "(none)"));

/** @param {(string | null)[]} key with null for a field that may be anything */
export function keyLabel(key) {
  const fields = key.filter((field) => field !== null);
  return html("span", { class: "key", title: legible(fields.join(" · ")) }, ...fields.flatMap((field, i) => [i ? html("i", {}, " · ") : "", fieldLabel(field)]));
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

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

let pressedAt = -Infinity;
addEventListener("pointerdown", () => (pressedAt = performance.now()), true);
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (pressedAt = -Infinity), true);

/** Waits for the end of a click, which would be lost if its row moved between the press and the release. */
export async function clickEnded() {
  while (performance.now() - pressedAt < 1000) await sleep(20);
}
