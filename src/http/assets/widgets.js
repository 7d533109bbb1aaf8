// The small pieces that views are made of.
import { h } from "./dom.js";
import { brief, capitalized, count } from "./format.js";

/** @import { Content } from "./dom.js" */

export const STATES = ["ready", "reserved", "delayed", "buried"];

/**
 * @param {string} name
 * @param {string} [state]
 */
export function tubeAddress(name, state) {
  return `#/tubes/${encodeURIComponent(name)}${state ? `/${state}` : ""}`;
}

/** @param {string} name */
export function tubeLink(name) {
  return h("a", { href: tubeAddress(name) }, name);
}

/** @param {string} id */
export function jobLink(id) {
  return h("a", { href: `#/jobs/${id}` }, id);
}

/** @param {string} id */
export function connectionLink(id) {
  return h("a", { href: `#/connections/${id}` }, `connection ${id}`);
}

/**
 * @param {string} text
 * @param {string} tone a state, whose colour it takes
 */
export function badge(text, tone = "") {
  return h("span", { class: `badge ${tone}` }, text);
}

/**
 * A number in a table, faint if it is zero.
 * @param {number} value
 * @param {(value: number) => string} format
 * @param {string} [tone]
 */
export function figure(value, format = count, tone) {
  return h("span", { class: value ? tone && `toned ${tone}` : "zero" }, format(value));
}

/**
 * @param {Content} title
 * @param {Content} subtitle
 * @param {Content[]} buttons
 */
export function heading(title, subtitle, ...buttons) {
  return h(
    "div",
    { class: "heading" },
    h("div", {}, h("h1", { class: "row" }, title), h("p", {}, subtitle)),
    h("div", { class: "row" }, ...buttons),
  );
}

/**
 * @param {string} title
 * @param {Content} control
 * @param {Content[]} content
 */
export function card(title, control, ...content) {
  const header = h("header", {}, h("h2", {}, title), control);
  return h("section", { class: "card", "aria-label": title }, header, ...content);
}

/**
 * @param {string} title
 * @param {Content} advice
 */
export function empty(title, advice) {
  return h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, advice));
}

/** @param {[string, Content][]} pairs those with no value are left out */
export function facts(pairs) {
  const rows = pairs.map(
    ([name, value]) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value)),
  );
  return h("dl", { class: "facts" }, rows);
}

/**
 * @param {string} label
 * @param {string} value
 * @param {string} note
 * @param {string} [tone]
 */
export function tile(label, value, note, tone) {
  return h(
    "div",
    { class: "card tile" },
    h("dt", {}, tone && h("span", { class: `dot ${tone}` }), label),
    h("dd", { class: "figure" }, value),
    h("dd", { class: "muted" }, note),
  );
}

/** @param {Record<string, number>} stats of the server or of a tube */
export function stateTiles(stats) {
  const notes = [
    `${brief(stats["current-jobs-urgent"])} urgent`,
    "held by workers",
    "due later",
    "until kicked",
  ];
  return STATES.map((state, index) =>
    tile(capitalized(state), brief(stats[`current-jobs-${state}`]), notes[index], state),
  );
}

/**
 * A row of buttons of which one is chosen.
 * @param {{value: string, label: Content, disabled?: boolean}[]} choices
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function tabs(choices, chosen, choose) {
  const buttons = choices.map(({ value, label, disabled }) =>
    h(
      "button",
      { "aria-pressed": String(value === chosen), disabled, click: () => choose(value) },
      label,
    ),
  );
  return h("div", { class: "tabs", role: "group" }, buttons);
}
