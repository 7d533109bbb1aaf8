// The fields of forms: what each kind accepts, and where its error is shown.
import { Problem, readLines } from "./api.js";
import { h, render } from "./dom.js";
import { parseDuration } from "./format.js";

/** @import { Attributes } from "./dom.js" */
/** @import { Fields } from "./api.js" */

/**
 * @typedef {object} Kind
 * @property {string} rule what to say of a value that it does not accept
 * @property {(text: string) => string | undefined} parse into what the server takes
 * @property {Attributes} [attributes]
 */

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {keyof typeof KINDS} [kind] without one, any text is taken as it is
 * @property {boolean} [isOptional]
 * @property {string} [value]
 * @property {string} [hint]
 * @property {string} [width] "half" or "third"
 * @property {[string, string][]} [choices] values with their labels
 * @property {boolean} [isLong]
 * @property {Attributes} [attributes]
 */

const MOST_SUGGESTED = 30;
const NAME = String.raw`(?!-)[A-Za-z0-9\-+/;.$_()]`;
const NAME_RULE = "up to 200 letters, digits and - + / ; . $ _ ( ), not starting with -";
const NAME_INPUT = { list: "known-tubes" };

/** @param {string} pattern */
function matching(pattern) {
  return (/** @type {string} */ text) => (RegExp(`^(${pattern})$`).test(text) ? text : undefined);
}

/** @param {string} text which may have commas, as numbers are shown */
function parseCount(text) {
  const digits = matching(String.raw`\d+|\d{1,3}(,\d{3})+`)(text)?.replaceAll(",", "");
  return digits && Number(digits) < 2 ** 32 ? String(Number(digits)) : undefined;
}

/** @param {string} text */
function parseRate(text) {
  const [, turns, period = "1"] = /^(.*?)(?:\s*\/\s*(.*))?$/.exec(text) ?? [];
  const parts = [parseCount(turns), parseDuration(/^[a-z]/.test(period) ? `1${period}` : period)];
  return parts.includes(undefined) ? undefined : parts.join("/").replace(/\/1$/, "");
}

/** @satisfies {Record<string, Kind>} */
export const KINDS = {
  count: {
    rule: "Give a whole number, up to 4,294,967,295.",
    parse: parseCount,
    attributes: { inputmode: "numeric" },
  },
  seconds: { rule: "Give a time such as 30, 250ms, 10m or 1h 30m.", parse: parseDuration },
  wholeSeconds: {
    rule: "Give whole seconds, such as 30 or 10m.",
    parse: (text) => parseCount(parseDuration(text) ?? ""),
  },
  rate: { rule: "Give a number a second, or a rate such as 100/5m.", parse: parseRate },
  tube: { rule: `Give ${NAME_RULE}.`, parse: matching(`${NAME}{1,200}`), attributes: NAME_INPUT },
  pattern: {
    rule: `Give ${NAME_RULE}. A pattern ends in *.`,
    parse: matching(`${NAME}{1,200}|${NAME}{0,199}[*]`),
    attributes: NAME_INPUT,
  },
  token: { rule: "Give the token alone, without its role.", parse: matching("[!-~]+") },
};

/** @param {Field} field */
export function labelled(field) {
  const { name, label, kind, value = "", hint, width, choices, isLong, attributes } = field;
  const id = `field-${name}`;
  const common = {
    ...{ id, name, "aria-describedby": `${id}-error ${id}-hint` },
    ...(kind && /** @type {Kind} */ (KINDS[kind]).attributes),
    ...attributes,
  };
  const plain = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  const options = choices?.map(([choice, text]) => h("option", { value: choice }, text));
  const control = options
    ? h("select", common, options)
    : h(isLong ? "textarea" : "input", { ...plain, ...common });
  control.value = value;
  return h(
    "div",
    { class: `field ${width ?? ""}` },
    h("label", { for: id }, label),
    control,
    h("small", { id: `${id}-error`, class: "error", role: "alert" }),
    hint && h("small", { id: `${id}-hint` }, hint),
  );
}

/**
 * @param {HTMLFormElement} form
 * @param {string} name
 */
export function controlOf(form, name) {
  return /** @type {HTMLInputElement | null} */ (form.elements.namedItem(name));
}

/**
 * What has been entered, as the server takes it. Throws a Problem for the first bad value.
 * @param {HTMLFormElement} form
 * @param {Field[]} fields
 * @returns {Fields}
 */
export function valuesOf(form, fields) {
  const entries = fields.map(({ name, kind, isOptional }) => {
    const text = controlOf(form, name)?.value ?? "";
    if (!kind) return [name, text];
    const value = isOptional && !text.trim() ? "" : KINDS[kind].parse(text.trim());
    if (value === undefined) throw new Problem(KINDS[kind].rule, name);
    return [name, value];
  });
  return Object.fromEntries(entries);
}

/** @param {HTMLFormElement} form */
export function clearErrors(form) {
  for (const control of form.querySelectorAll("[aria-invalid]")) {
    control.ariaInvalid = null;
    control.nextElementSibling?.replaceChildren();
  }
}

/**
 * Shows the error under the field that it is about. False if there is no such field.
 * @param {HTMLFormElement} form
 * @param {unknown} error
 */
export function showByField(form, error) {
  const control = error instanceof Problem && error.field && controlOf(form, error.field);
  if (!control) return false;
  control.ariaInvalid = "true";
  control.nextElementSibling?.replaceChildren(error.message);
  control.focus();
  control.parentElement?.scrollIntoView({ block: "nearest" });
  return true;
}

async function fetchTubeNames() {
  const lines = await readLines(["list-tubes"]);
  return lines.flatMap((line) => (line.startsWith("- ") ? [line.slice(2)] : []));
}

/**
 * Offers the names of tubes in the form's fields that take one.
 * @param {HTMLFormElement} form
 */
export async function suggestTubes(form) {
  if (!form.querySelector("[list]")) return;
  const names = await fetchTubeNames().catch(() => []); // the form works without them
  const list = form.appendChild(h("datalist", { id: NAME_INPUT.list }));
  /** @param {string} typed */
  const offer = (typed) => {
    const fitting = names.filter((name) => name.includes(typed)).slice(0, MOST_SUGGESTED);
    render(list, [fitting.map((value) => h("option", { value }))]);
  };
  for (const type of ["input", "focusin"]) {
    form.addEventListener(type, ({ target }) => {
      if (target instanceof HTMLInputElement && target.list) offer(target.value.trim());
    });
  }
  offer("");
}
