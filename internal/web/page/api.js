// The API. Every request is short: a browser allows a host only six connections among all its tabs, and a stream would keep one.

import { clickEnded } from "./dom.js";

/** An answer that is no 200. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export function messageOf(error) {
  if (error instanceof Refusal) return error.message;
  throw error; // a fault of the page's own
}

const tokenName = "tally-token";

export const hasToken = () => sessionStorage.getItem(tokenName) !== null;

/**
 * Keeps a token as its bytes in UTF-8, since a header has one byte for each character.
 * @param {string} token
 */
export const setToken = (token) => sessionStorage.setItem(tokenName, String.fromCharCode(...new TextEncoder().encode(token)));

/**
 * Percent-encodes text, in which a lone surrogate stands for a byte that is not UTF-8.
 * @param {string} text
 */
export function encode(text) {
  return text.replace(/([\udc80-\udcff])|[^\udc80-\udcff]+/gu, (part, byte) => (byte ? `%${part.charCodeAt(0).toString(16).slice(2)}` : encodeURIComponent(part)));
}

/**
 * The reverse of encode.
 * @param {string} text
 */
export function decode(text) {
  const asSurrogates = (/** @type {string} */ bytes) => bytes.replace(/%(..)/g, (_, byte) => String.fromCharCode(0xdc00 + parseInt(byte, 16)));
  return text.replace(/%[c-f][\da-f](?:%[89ab][\da-f])+|%[\da-f]{2}/gi, (character) => {
    try {
      return decodeURIComponent(character);
    } catch {
      return asSurrogates(character);
    }
  });
}

/**
 * Lists each value with its name. A lone empty one is left out.
 * @param {Arguments} parameters
 * @returns {[string, string][]}
 */
export function pairsOf(parameters) {
  return Object.entries(parameters).flatMap(([name, values]) => (values ? [values].flat() : []).map((value) => /** @type {[string, string]} */ ([name, value])));
}

/** @param {Arguments} parameters */
export const searchOf = (parameters) => pairsOf(parameters).map(([name, value]) => `${name}=${encode(value)}`).join("&");

/** @param {Question} question */
export const pathOf = ({ job, kind, parameters }) => `jobs/${encodeURIComponent(job)}/${kind}?${searchOf(parameters)}`;

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function request(path, options) {
  const token = sessionStorage.getItem(tokenName);
  let response, body;
  try {
    response = await fetch(`v1/${path}`, { ...options, headers: token ? { Authorization: `Bearer ${token}` } : {} });
    body = await response.blob();
  } catch {
    throw new Refusal(0, "The server does not answer.");
  }
  if (response.ok) return { headers: response.headers, body };
  const isOurs = response.headers.get("Content-Type") === "application/json"; // and not a proxy's
  throw new Refusal(response.status, isOurs && JSON.parse(await body.text()).error || `The server answers ${response.status}.`);
}

/**
 * Reads JSON, keeping as text each number that has more digits than a double.
 * @param {string} text
 */
function parseExactly(text) {
  try {
    return JSON.parse(text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d[\d.]{15,}(?:e[-+]?\d+)?)/g, (token, number) => (number ? `"${number}"` : token)));
  } catch {
    throw new Refusal(502, "The server’s answer is not JSON.");
  }
}

/**
 * Asks without waiting for a turn.
 * @template Answer
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {number} patience in milliseconds. Nothing else ends a request whose connection was dropped silently.
 * @returns {Promise<Answer>}
 */
export async function askNow(path, signal, patience) {
  const { body } = await request(path, { signal: AbortSignal.any([signal, AbortSignal.timeout(patience)]) });
  const answer = parseExactly(await body.text());
  for (const row of answer.rows ?? []) row.key = row.encoded_key?.map(decode) ?? row.key;
  await clickEnded();
  signal.throwIfAborted();
  return answer;
}

/** Slow questions leave two connections free, so that they do not pass for a silent server. */
let freeTurns = 4;
/** @type {(() => void)[]} */
const waiting = [];

/**
 * Asks about a job, in turn.
 * @template Answer
 * @param {Question} question
 * @param {AbortSignal} signal
 * @returns {Promise<Answer>}
 */
export async function ask(question, signal) {
  if (--freeTurns < 0) await new Promise((wake) => waiting.push(() => wake(null)));
  try {
    return await askNow(pathOf(question), signal, 60_000);
  } finally {
    freeTurns++;
    waiting.shift()?.();
  }
}

/**
 * Saves an answer as a file, whose name says if it is not complete.
 * @param {Question} question
 * @param {string} name
 */
export async function saveCSV(question, name) {
  const { headers, body } = await request(`${pathOf(question)}&output=csv`, {});
  const link = document.createElement("a");
  link.download = `${name}${headers.get("Tally-Complete") === "true" ? "" : "-incomplete"}.csv`;
  link.href = URL.createObjectURL(body);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
