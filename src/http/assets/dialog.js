// Every action runs through here: at once with `perform`, or from a dialog with `ask`.
import { explain } from "./api.js";
import { Attempt } from "./attempt.js";
import { h, rememberFocus, render } from "./dom.js";
import { clearErrors, labelled, showByField, suggestTubes, valuesOf } from "./fields.js";
import { toast } from "./toasts.js";

/** @import { Content } from "./dom.js" */
/** @import { Fields } from "./api.js" */
/** @import { Field } from "./fields.js" */

/**
 * What an action found that the operator should know before it goes on.
 * @typedef {object} Warning
 * @property {string} topic
 * @property {string} text
 * @property {string} verb for the button that goes on
 * @property {number} [count] of what it would harm
 */

/**
 * @typedef {object} Context
 * @property {Attempt} attempt
 * @property {number} count what `look` last showed
 * @property {(warning: Warning) => void} warn shows it and throws, unless it was shown before
 * @property {HTMLFormElement} form
 */

/**
 * @typedef {object} Question
 * @property {string} title names what is acted on
 * @property {string} [text]
 * @property {(form: HTMLFormElement) => Promise<{text: string, count: number}>} [look] counts what
 *   would be acted on. It is repeated while the dialog is open, and a count of 0 disables the button
 * @property {Field[]} [fields]
 * @property {string} verb
 * @property {boolean} [isDangerous] then a stray Enter cancels
 * @property {(values: Fields, context: Context) => Promise<Content>} action
 */

/** A new question ignores clicks for this long, since they were meant for what was there before. */
const LOCK_MS = 600;
const LOOK_PERIOD_MS = 1000;

/**
 * The most that a count may have grown to and still be what the operator agreed to. A busy tube's
 * never holds still.
 * @param {number} count
 */
export function tolerated(count) {
  return Math.floor(count * 1.1);
}

/** Asks for the page to be brought up to date now. */
function announceChange() {
  dispatchEvent(new Event("change-made"));
}

/** @type {Set<string>} */
const underWay = new Set();

/**
 * Runs an action that needs no confirmation, and shows how it is going and how it went.
 * @param {string} title
 * @param {(attempt: Attempt) => Promise<Content>} action
 */
export async function perform(title, action) {
  if (underWay.has(title)) return;
  underWay.add(title);
  const note = toast(`${title}…`, "pending");
  const attempt = new Attempt((progress) => toast(`${title}: ${progress}`, "pending", note));
  try {
    toast(await action(attempt), "success", note);
  } catch (error) {
    toast(`${title}: ${explain(error)}`, "failure", note);
  }
  underWay.delete(title);
  announceChange();
}

/** Stops an action at a warning. */
class Interruption extends Error {}

class Dialog {
  #element = h("dialog");
  #text = h("p", { class: "summary" });
  #status = h("p", { role: "status" });
  #submit = h("button");
  #form;
  #question;

  #count = 0;
  /** @type {Map<string, number>} the warnings that were shown, with their counts */
  #warned = new Map();
  /** @type {Attempt | undefined} while the action runs */
  #attempt;
  /** @type {HTMLElement | undefined} the toast that shows progress once the dialog has closed */
  #note;
  #looks = 0;
  #lockTimer = 0;

  /** @param {Question} question */
  constructor(question) {
    const { title, text, look, fields = [], verb, isDangerous } = question;
    const click = () => this.#element.close();
    const cancel = h("button", { type: "button", autofocus: isDangerous, click }, "Cancel");
    const restoreFocus = rememberFocus();

    this.#question = question;
    this.#form = h(
      "form",
      { class: "stack", novalidate: true },
      h("h2", {}, title),
      look && this.#text,
      text && h("p", { class: "muted" }, text),
      h("div", { class: "fields" }, fields.map(labelled)),
      h("footer", {}, this.#status, h("div", { class: "row" }, cancel, this.#submit)),
    );
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      if (!this.#submit.ariaDisabled && !this.#form.classList.contains("locked")) this.#run();
    };
    this.#form.oninput = ({ target }) => {
      this.#warned.clear();
      clearErrors(this.#form);
      if (!this.#attempt) this.#offer(verb, isDangerous);
      if (target instanceof HTMLSelectElement) this.#startLooking();
    };
    this.#element.onclose = () => {
      this.#element.remove();
      restoreFocus();
      if (this.#attempt) this.#note = toast(`${this.#subject}: stopping…`, "pending");
      this.#attempt?.cancel();
    };

    this.#element.ariaLabel = title;
    this.#element.append(this.#form);
    this.#offer(verb, isDangerous);
  }

  open() {
    document.body.appendChild(this.#element).showModal();
    this.#lockBriefly();
    this.#startLooking();
    suggestTubes(this.#form);
  }

  get #subject() {
    return this.#question.title.replace(/\?$/, "");
  }

  #lockBriefly() {
    clearTimeout(this.#lockTimer);
    this.#form.classList.add("locked");
    this.#lockTimer = setTimeout(() => this.#form.classList.remove("locked"), LOCK_MS);
  }

  /**
   * @param {string} verb
   * @param {boolean} [isDangerous]
   * @param {string} [warning]
   */
  #offer(verb, isDangerous, warning = "") {
    this.#submit.className = isDangerous ? "primary danger" : "primary";
    render(this.#submit, verb);
    this.#say(warning, "warning");
  }

  /**
   * @param {string} message
   * @param {string} style
   */
  #say(message, style) {
    this.#status.className = style;
    render(this.#status, message);
  }

  #updateButton() {
    const isMoot = this.#question.look && this.#count === 0;
    this.#submit.ariaDisabled = this.#attempt || isMoot ? "true" : null;
  }

  /**
   * @param {string} text
   * @param {number} count
   */
  #showCount(text, count) {
    if (count > tolerated(this.#count)) this.#lockBriefly();
    this.#count = count;
    render(this.#text, text);
    this.#updateButton();
  }

  async #startLooking() {
    const { look } = this.#question;
    const turn = ++this.#looks;
    const isWanted = () => this.#element.open && turn === this.#looks;
    if (!look) return;

    this.#showCount("Counting…", 0);
    while (isWanted()) {
      const seen = await look(this.#form).catch((error) => ({ text: explain(error), count: 0 }));
      if (isWanted() && !this.#attempt) this.#showCount(seen.text, seen.count);
      await new Promise((resolve) => setTimeout(resolve, LOOK_PERIOD_MS));
    }
  }

  /** @param {Warning} warning */
  #warn({ topic, text, verb, count = 0 }) {
    const agreed = this.#warned.get(topic);
    if (agreed !== undefined && count <= tolerated(agreed)) return;
    this.#warned.set(topic, count);
    this.#offer(verb, count > 0, text);
    this.#lockBriefly();
    throw new Interruption();
  }

  /** @param {string} progress */
  #report(progress) {
    if (this.#note) toast(`${this.#subject}: ${progress}`, "pending", this.#note);
    else this.#say(progress, "muted");
  }

  /** @param {unknown} error */
  #fail(error) {
    const isWarning = error instanceof Interruption;
    if (!this.#element.open) {
      const message = isWarning ? "Not done: it was cancelled." : explain(error);
      toast(`${this.#subject}: ${message}`, "failure", this.#note);
    } else if (!isWarning) {
      this.#say(showByField(this.#form, error) ? "" : explain(error), "error");
    }
  }

  async #run() {
    const { fields = [], action } = this.#question;
    const attempt = (this.#attempt = new Attempt((progress) => this.#report(progress)));
    const context = { attempt, count: this.#count, warn: this.#warn.bind(this), form: this.#form };

    clearErrors(this.#form);
    this.#updateButton();
    this.#report("Working…");
    try {
      const outcome = await action(valuesOf(this.#form, fields), context);
      if (outcome) toast(outcome, "success", this.#note);
      else this.#note?.remove();
      this.#element.close();
    } catch (error) {
      this.#fail(error);
    }
    this.#attempt = undefined;
    this.#updateButton();
    announceChange();
  }
}

/**
 * Opens a dialog, which stays until its action succeeds or it is cancelled.
 * @param {Question} question
 */
export function ask(question) {
  new Dialog(question).open();
}

/** For when what a dialog asks about is no longer what is shown. */
export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
