// A card that shows the answer to a question, and can give it as a command or a file.

import { messageOf, saveCSV } from "./api.js";
import { html, put, quiet } from "./dom.js";
import { commandOf } from "./shell.js";

export class Panel {
  /** @type {Question[]} */
  #questions = [];
  #command = html("div", { class: "command", hidden: "" });
  #failure = html("div", { class: "failure" });
  #toggle = html("button", { type: "button", title: "Show the command that gives this answer", "aria-label": "Command", "aria-expanded": "false" }, ">_");
  about = html("small");
  tools = html("span", { class: "tools" });
  body = html("div", { class: "body" });

  /**
   * @param {string} title
   * @param {string} name ends the name of a download
   * @param {Record<string, string>} attributes
   */
  constructor(title, name, attributes) {
    const heading = html("div", { class: "heading" }, html("h2", {}, title), this.about, this.tools);
    this.element = html("section", { class: "card panel", "aria-label": title, ...attributes }, heading, this.#failure, this.body, this.#command);
    this.#toggle.addEventListener("click", () => this.toggleCommand());
    this.tools.append(this.#toggle);
    this.offerCSV("CSV", name, () => this.#questions);
  }

  toggleCommand() {
    this.#command.hidden = !this.#command.hidden;
    this.#toggle.ariaExpanded = String(!this.#command.hidden);
  }

  /**
   * @param {string} label
   * @param {string} name
   * @param {() => Question[]} questions a file for each
   */
  offerCSV(label, name, questions) {
    const button = html("button", { type: "button", id: `save-${name}`, title: "Save as CSV" }, label);
    button.addEventListener("click", async () => {
      button.disabled = true;
      for (const question of questions()) {
        await saveCSV(question, `${question.job}-${name}`).catch((error) => alert(`The download failed. ${messageOf(error)}`));
      }
      button.disabled = false;
    });
    this.tools.append(button);
  }

  /**
   * Says which questions the body now answers.
   * @param {Question[]} questions
   */
  answers(...questions) {
    this.#questions = questions;
    put(this.#command, ...questions.map((question) => html("pre", {}, commandOf(question))));
    put(this.#failure);
    this.body.hidden = false;
  }

  /**
   * Shows why there is no answer, in place of the last one.
   * @param {import("./dom.js").Child[]} reason
   */
  fail(...reason) {
    this.answers();
    this.body.hidden = true;
    put(this.about);
    put(this.#failure, quiet(...reason));
  }
}
