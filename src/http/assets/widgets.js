// The small pieces that views are made of.
import { addressOf } from "./address.js";
import { h } from "./dom.js";
import { brief, capitalized, count } from "./format.js";

/** @import { Content } from "./dom.js" */

export const STATES = ["ready", "reserved", "delayed", "buried"];

/** @type {Record<string, string>} why a job last failed */
export const CAUSES = {
  released: "Its worker released it",
  buried: "Its worker buried it",
  timeout: "Its time to run ended",
  disconnect: "Its worker's connection closed",
  expired: "It waited longer than its tube's ttl",
  "group-failed": "A job of the group that it waited for expired or was flushed",
};

/**
 * @param {string} name
 * @param {string} [state]
 */
export function tubeLink(name, state) {
  return h("a", { href: addressOf(["tubes", name, state]) }, name);
}

/** @param {string} id */
export function jobLink(id) {
  return h("a", { href: addressOf(["jobs", id]) }, id);
}

/**
 * @param {string} id of the connection that holds a job; 0 if that outlasted a restart
 * @param {string} prefix
 */
export function holderLink(id, prefix = "#") {
  if (id === "0") return "an earlier worker";
  return h("a", { href: addressOf(["connections", id]) }, prefix + id);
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
    "until retried",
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
