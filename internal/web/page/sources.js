// A job's inputs and their rejects. A search narrows both lists, and each grows on request.

import { ask, messageOf } from "./api.js";
import { byId, control, html, put, quiet, sleep, table } from "./dom.js";
import { followersOf, pushesTo } from "./health.js";
import { bytes, count, whole } from "./numbers.js";
import { versionOf } from "./server.js";
import { agoText } from "./time.js";

const pageSize = 100;
/** In milliseconds: the least and the most between two looks. */
const pace = 1000, lifetime = 10_000;

const search = control("source-search", HTMLInputElement);
const fold = control("rejects-fold", HTMLDetailsElement);

/** @param {string} job */
const blank = (job) => ({
  job,
  /** @type {(Source & {remark: string})[]} */
  sources: [],
  /** @type {Reject[] | null} null until they are asked for */
  rejects: null,
  listed: { sources: pageSize, rejects: pageSize },
});

let shown = blank("");

/**
 * Empties the lists for another job.
 * @param {string} job
 */
export function openSources(job) {
  shown = blank(job);
  search.value = "";
  draw();
}

/**
 * Shows the open job's sources until the signal.
 * @param {AbortSignal} signal
 */
export async function followSources(signal) {
  const { job } = shown;
  while (!signal.aborted) {
    const [version, start, wasOpen] = [versionOf(job), performance.now(), fold.open];
    try {
      /** @type {{sources: Source[]}} */
      const { sources } = await ask({ job, kind: "sources", parameters: {} }, signal);
      /** @type {{rejects: Reject[] | null}} */
      const { rejects } = wasOpen ? await ask({ job, kind: "rejects", parameters: {} }, signal) : { rejects: null };
      shown = { ...shown, sources: withRemarks(sources), rejects };
      draw();
    } catch (error) {
      if (signal.aborted) return;
      put("sources", quiet(messageOf(error)));
    }
    const due = performance.now() + Math.max(pace, 4 * (performance.now() - start));
    while (!signal.aborted && (wasOpen || !fold.open) && (performance.now() < due || version === versionOf(job) && performance.now() - start < lifetime)) await sleep(100);
  }
}

/**
 * Adds what tells a source from others of its name: its host, that it was replaced, or at last its id.
 * @param {Source[]} sources
 */
function withRemarks(sources) {
  const hasHosts = new Set(sources.map(({ host }) => host).filter(Boolean)).size > 1;
  const described = sources.map((source) => ({ ...source, remarks: [hasHosts && source.host && `on ${source.host}`, source.gone && "no longer at this name"] }));
  const labelOf = (/** @type {typeof described[0]} */ source) => source.name + source.remarks;
  /** @type {Map<string, number>} */
  const alike = new Map();
  for (const source of described) alike.set(labelOf(source), (alike.get(labelOf(source)) ?? 0) + 1);
  return described.map((source) => ({ ...source, remark: [...source.remarks, alike.get(labelOf(source)) !== 1 && source.id].filter(Boolean).join(", ") }));
}

/**
 * @param {typeof shown.sources[0]} source
 * @param {string} after
 */
function sourceLabel({ name, remark }, after = "") {
  const start = name.search(/[^/\\]*$/);
  return html("span", { class: "path" }, html("bdi", {}, html("i", {}, name.slice(0, start)), name.slice(start) + after), remark && html("i", {}, ` (${remark})`));
}

/**
 * @template Item
 * @param {"sources" | "rejects"} id
 * @param {string[]} headings
 * @param {Item[]} items
 * @param {(item: Item) => import("./dom.js").Child[]} cellsOf
 */
function list(id, headings, items, cellsOf) {
  const unlisted = items.length - shown.listed[id];
  if (!items.length) return put(id, quiet(search.value ? `None is in a source named like “${search.value}”.` : "None yet."));
  put(id, table(headings, items.slice(0, shown.listed[id]).map(cellsOf)), unlisted > 0 ? html("button", { type: "button", class: "link foot" }, `${whole(unlisted)} more`) : "");
}

function draw() {
  const text = search.value.trim().toLowerCase();
  const found = shown.sources.filter(({ name, remark }) => `${name} ${remark}`.toLowerCase().includes(text));
  search.hidden = shown.sources.length <= 5 && !text;
  put("sources-about", (text ? `${whole(found.length)} of ` : "") + count(shown.sources.length, "source"));
  const inputs = new Map(followersOf(shown.job).flatMap(({ host, jobs, sources }) => sources.map((input) => [jobs.length ? `${host} ${input.name}` : input.name, input])));
  list("sources", ["Name", "Last line", "Size", "Counted", "Skipped", "Rejected"], found, (source) => {
    const input = source.gone ? undefined : inputs.get(source.kind === "pushes" ? pushesTo(shown.job) : `${source.host} ${source.name}`);
    const last = input?.last_line;
    const { counted, skipped, rejected } = source.records;
    return [
      html("span", {}, source.complete ? "" : html("span", { class: "warn" }, "unfinished "), sourceLabel(source)),
      input?.refused ? html("span", { class: "bad", title: input.refused }, "unreadable") : last ? html("time", { datetime: last, title: last }, agoText(last)) : html("i", {}, input ? "none yet" : "not followed"),
      bytes(source.bytes), whole(counted), whole(skipped), html("span", { class: rejected ? "warn" : "" }, whole(rejected)),
    ];
  });

  const byID = new Map(found.map((source) => [source.id, source]));
  const rejected = found.reduce((sum, { records }) => sum + records.rejected, 0);
  const rejects = (shown.rejects ?? []).flatMap((reject) => {
    const source = byID.get(reject.source);
    return source ? { ...reject, source } : [];
  });
  fold.hidden = !rejected;
  put("rejects-about", count(rejected, "rejected record") + (shown.rejects && rejects.length < rejected ? ", of which each source keeps its first 100" : ""));
  if (shown.rejects) list("rejects", ["Where", "Why"], rejects, ({ source, line, reason }) => [sourceLabel(source, `:${line}`), reason]);
  else put("rejects");
}

search.addEventListener("input", draw);
setInterval(() => document.hidden || draw(), pace); // last lines grow older
for (const id of /** @type {const} */ (["sources", "rejects"])) {
  byId(id).addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLButtonElement)) return;
    shown.listed[id] *= 5;
    draw();
  });
}
