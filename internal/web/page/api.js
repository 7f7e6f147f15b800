// The API. The token goes only in a header, so streams are read with fetch and not with EventSource.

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

const tokenName = "tally-token";

export const hasToken = () => sessionStorage.getItem(tokenName) !== null;

/** @param {string} token */
export const setToken = (token) => sessionStorage.setItem(tokenName, token);

/**
 * The path of a question about a job. Empty parameters are left out.
 * @param {string} job
 * @param {string} question
 * @param {Record<string, string | string[]>} parameters
 */
export function about(job, question, parameters = {}) {
  return `jobs/${encodeURIComponent(job)}/${question}?${searchOf(parameters)}`;
}

/** @param {Record<string, string | string[]>} parameters */
export function searchOf(parameters) {
  return new URLSearchParams(Object.entries(parameters).flatMap(([name, values]) => [values].flat().filter(Boolean).map((value) => [name, value])));
}

/**
 * @param {string} path
 * @param {AbortSignal | null} signal
 */
async function request(path, signal) {
  const token = sessionStorage.getItem(tokenName);
  const response = await fetch(`v1/${path}`, { signal, headers: token ? { Authorization: `Bearer ${token}` } : {} });
  if (response.ok) return response;
  /** @type {{error: string}} */
  const { error } = await response.json().catch(() => ({ error: `The server answers ${response.status}.` }));
  throw new Refusal(response.status, error);
}

/**
 * @template Answer
 * @param {string} path
 * @param {AbortSignal} signal
 * @returns {Promise<Answer>}
 */
export async function ask(path, signal) {
  return (await request(path, signal)).json();
}

/**
 * Yields a question's answers until the stream ends or fails.
 * @param {string} path
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Totals>}
 */
export async function* watch(path, signal) {
  const reader = (await request(`${path}&watch`, signal)).body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let unread = ""; reader; ) {
    const { value, done } = await reader.read();
    if (done) return;
    const events = (unread + value).split("\n\n");
    unread = events.pop() ?? "";
    const latest = events.findLast((event) => !event.startsWith(":"));
    if (!latest) continue;
    const data = JSON.parse(latest.slice(latest.indexOf("{")));
    if (latest.startsWith("event: failure")) {
      await reader.cancel();
      throw new Refusal(503, data.error);
    }
    yield data;
  }
}

/**
 * Saves an answer as a file, whose name says if it is not complete.
 * @param {string} path
 * @param {string} name
 */
export async function saveCSV(path, name) {
  const response = await request(`${path}&output=csv`, null);
  const link = document.createElement("a");
  link.download = `${name}${response.headers.get("Tally-Complete") === "true" ? "" : "-incomplete"}.csv`;
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
