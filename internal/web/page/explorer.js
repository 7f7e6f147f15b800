// Asks a view's questions, and again whenever its job has changed. A panel whose numbers may be outdated is marked as busy, which dims it.

import { ask, messageOf, pathOf, Refusal } from "./api.js";
import { Chart } from "./chart.js";
import { showJob, showPeriod } from "./controls.js";
import { byId, html, put, say, sleep } from "./dom.js";
import { quantityOf } from "./numbers.js";
import { Questions } from "./questions.js";
import { Ranking } from "./ranking.js";
import { storedJob, versionOf } from "./server.js";
import { findSpan } from "./span.js";
import { howToDate, showSummary } from "./summary.js";
import { lengthOf } from "./time.js";
import { Trending } from "./trending.js";
import { keyOf, linkTo } from "./view.js";

/** @typedef {import("./view.js").View} View */
/** @typedef {import("./panel.js").Panel} Panel */

/** In milliseconds: the least pause between rounds, how long an answer may take before its panel dims, and how long one is reused. */
const pace = 100, lateness = 3000, lifetime = 10_000, slidingLifetime = 1000;

/** The panels of one job. */
export class Explorer {
  #chart = new Chart();
  #trending = new Trending();
  #ranking = new Ranking();
  /** @type {Ranking[]} */
  #fields = [];
  /** @type {Questions | null} */
  #questions = null;
  /** The answers that a change of view can reuse: all are of one version of the job. */
  #known = { version: "", asked: 0, answers: /** @type {Map<string, Totals>} */ (new Map()) };
  /** Whether some panel is late or has failed. */
  isBehind = true;

  constructor() {
    this.#ranking.offerCSV("All keys", "dump", () => (this.#questions ? [this.#questions.filtered("dump")] : []));
    this.#ranking.toggleCommand();
    byId("panels").replaceChildren();
    for (const id of ["definition", "figures", "window", "zone"]) put(id);
    say("remark");
  }

  /**
   * Shows a view until the signal.
   * @param {View} view
   * @param {AbortSignal} signal
   */
  async follow(view, signal) {
    for (const { element } of [{ element: byId("figures") }, this.#chart, this.#trending, this.#ranking, ...this.#fields]) element.ariaBusy = "true";
    let took = 0;
    // A costly view leaves the server at least as much time as it takes, and far more while nothing is counted.
    const isOutdated = () => this.#known.version !== versionOf(view.job) ||
      performance.now() - this.#known.asked > Math.max(lengthOf(view.since + view.until) || this.isBehind ? slidingLifetime : lifetime, 10 * took);
    while (!signal.aborted) {
      const start = performance.now();
      if (isOutdated()) this.#known = { version: versionOf(view.job), asked: start, answers: new Map() };
      await this.#round(view, signal);
      took = performance.now() - start;
      await sleep(Math.max(pace, Math.min(took, lateness)));
      while (!signal.aborted && !isOutdated()) await sleep(pace / 2);
    }
  }

  /**
   * @param {View} view
   * @param {AbortSignal} signal
   */
  async #round(view, signal) {
    const { answers } = this.#known;
    const answer = async (/** @type {Question} */ question) => {
      const path = pathOf(question);
      /** @type {Totals} */
      const totals = answers.get(path) ?? await ask(question, signal);
      answers.set(path, totals);
      signal.throwIfAborted();
      return totals;
    };
    let hasFailed = false;
    /** @type {(element: HTMLElement, draw: () => Promise<void>, fail: (message: string) => void) => Promise<void>} */
    const load = async (element, draw, fail) => {
      const late = setTimeout(() => {
        element.ariaBusy = "true";
        this.isBehind = true;
      }, lateness);
      try {
        await draw();
        element.ariaBusy = null;
      } catch (error) {
        if (signal.aborted) return;
        const isMistake = error instanceof Refusal && error.status === 400;
        hasFailed ||= !isMistake;
        element.ariaBusy = String(!isMistake);
        // Where the server is silent, the last numbers stay, dimmed.
        if (!(error instanceof Refusal) || error.status) fail(messageOf(error));
      } finally {
        clearTimeout(late);
      }
    };
    const refuse = (/** @type {string} */ message) => {
      for (const id of ["figures", "window"]) put(id);
      byId("panels").hidden = true;
      say("remark", html("p", { class: "bad" }, `${message} `, html("a", { href: linkTo({ job: view.job }) }, "Start again")));
    };

    /** @type {Promise<void>[]} */
    const drawing = [];
    await load(byId("figures"), async () => {
      const shape = await answer(Questions.shape(view.job));
      const job = storedJob(view.job);
      if (!job) return;
      const questions = this.#arrange(new Questions(view, job, shape));
      const [total, span] = [answer(questions.total()), findSpan(view, answer)];
      /** @type {(panel: Panel, draw: () => Promise<void>) => void} */
      const fill = (panel, draw) => void drawing.push(load(panel.element, draw, (message) => panel.fail(message)));
      const isUndated = job.records.counted > 0 && shape.window?.undated === shape.records.counted;
      this.#trending.element.hidden = this.#chart.tools.hidden = isUndated;

      fill(this.#chart, async () => {
        const period = await span;
        if (isUndated) return this.#chart.fail("These records have no dates. ", ...howToDate(job));
        const lines = await Promise.all((view.key.length ? view.key.map(keyOf) : [[]]).map(async (key) => ({ key, totals: await answer(questions.series(period, key)) })));
        const measure = quantityOf(await total, questions.measure);
        this.#chart.answers(...lines.map(({ key }) => questions.series(period, key)));
        this.#chart.show(questions, measure, period, lines);
      });
      const rank = (/** @type {Ranking} */ panel) => fill(panel, async () => {
        // Whole keys of several fields cost the most and stand last, so they wait for the other panels.
        if (!panel.field && this.#fields.length) await Promise.all([...drawing]);
        const question = questions.top(panel.field);
        const [totals, all] = await Promise.all([answer(question), total]);
        panel.answers(question);
        panel.show(questions, totals, all);
      });
      this.#fields.forEach(rank);
      fill(this.#trending, async () => {
        if (isUndated) return;
        const measure = quantityOf(await total, questions.measure);
        const question = questions.trending(await span, measure);
        const trend = await answer(question);
        this.#trending.answers(question);
        this.#trending.show(questions, measure, trend);
      });
      rank(this.#ranking);
      const totals = await total;
      showSummary(questions, totals);
      byId("panels").hidden = false;
      const period = await span.catch(() => null); // the chart says why
      signal.throwIfAborted();
      showPeriod(view, totals.window, isUndated ? null : period);
    }, refuse);
    await Promise.all(drawing);
    if (!signal.aborted) this.isBehind = hasFailed;
  }

  /**
   * Gives each of the job's fields a panel, if it has several.
   * @param {Questions} questions
   */
  #arrange(questions) {
    if (JSON.stringify(this.#questions?.fields) !== JSON.stringify(questions.fields)) {
      this.#fields = questions.fields.length > 1 ? questions.fields.map((field) => new Ranking(field)) : [];
      const lists = this.#fields.length ? [...this.#fields, this.#trending, this.#ranking] : [this.#ranking, this.#trending];
      for (const { element } of lists) element.ariaBusy = "true";
      byId("panels").replaceChildren(this.#chart.element, ...lists.map(({ element }) => element));
    }
    if (this.#questions?.view !== questions.view) this.#chart.showChoices(questions);
    this.#trending.offerFields(questions);
    showJob(questions);
    return (this.#questions = questions);
  }
}
