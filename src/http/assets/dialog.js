// Forms, confirmations, and the notes that say how an action went.
import { explain } from "./api.js";
import { byId, h } from "./dom.js";

/** @import { Attributes, Content } from "./dom.js" */
/** @import { Fields } from "./api.js" */

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {string} [value]
 * @property {string} [hint]
 * @property {string} [width] "half" or "third"
 * @property {[string, string][]} [choices] values with their labels
 * @property {boolean} [isLong]
 * @property {Attributes} [attributes]
 */

const TOAST_MS = 6000;

/**
 * @param {Content} message
 * @param {string} tone
 */
function toast(message, tone) {
  const note = h("p", { class: tone }, message);
  byId("toasts").append(note);
  setTimeout(() => note.remove(), TOAST_MS);
}

/** Asks for the page to be brought up to date now. */
export function announceChange() {
  dispatchEvent(new Event("change-made"));
}

/**
 * Runs an action that needs no confirmation, and shows what it gives or what went wrong.
 * @param {() => Promise<Content>} action
 */
export async function perform(action) {
  try {
    toast(await action(), "ready");
  } catch (error) {
    toast(explain(error), "buried");
  }
  announceChange();
}

/** @param {Field} field */
export function labelled({ name, label, value = "", hint, width, choices, isLong, attributes }) {
  const id = `field-${name}`;
  const common = { id, name, "aria-describedby": hint && `${id}-hint`, ...attributes };
  const control = choices
    ? h(
        "select",
        common,
        choices.map(([choice, text]) => h("option", { value: choice }, text)),
      )
    : h(isLong ? "textarea" : "input", { autocomplete: "off", spellcheck: "false", ...common });
  control.value = value;
  return h(
    "div",
    { class: `field ${width ?? ""}` },
    h("label", { for: id }, label),
    control,
    hint && h("small", { id: `${id}-hint` }, hint),
  );
}

/**
 * A dialog that stays open, showing the cause, until `action` succeeds or it is cancelled.
 * @param {object} options
 * @param {string} options.title
 * @param {string} [options.text]
 * @param {Field[]} [options.fields]
 * @param {string} options.verb
 * @param {boolean} [options.isDangerous] then a stray Enter cancels
 * @param {(values: Fields) => Promise<Content>} options.action
 */
export function ask({ title, text, fields = [], verb, isDangerous, action }) {
  const dialog = h("dialog", { "aria-label": title });
  const problem = h("p", { class: "error", role: "alert" });
  const submit = h("button", { class: isDangerous ? "primary danger" : "primary" }, verb);
  const click = () => dialog.close();
  const cancel = h("button", { type: "button", autofocus: isDangerous, click }, "Cancel");
  const form = h(
    "form",
    { class: "stack" },
    h("h2", {}, title),
    text && h("p", { class: "muted" }, text),
    h("div", { class: "fields" }, fields.map(labelled)),
    problem,
    h("footer", { class: "row" }, cancel, submit),
  );

  form.onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      toast(await action(/** @type {Fields} */ (Object.fromEntries(new FormData(form)))), "ready");
      dialog.close();
    } catch (error) {
      if (dialog.open) problem.textContent = explain(error);
      else toast(explain(error), "buried");
    }
    submit.disabled = false;
    announceChange();
  };
  dialog.onclose = () => dialog.remove();
  dialog.append(form);
  document.body.append(dialog);
  dialog.showModal();
}
