// What is shown in place of the dashboard to someone who may not see it.
import { Problem, token } from "../api.js";
import { h } from "../dom.js";
import { labelled, showByField, valuesOf } from "../fields.js";

/** @import { Field } from "../fields.js" */
/** @import { View } from "../main.js" */

/** @type {Field} */
const TOKEN = {
  name: "token",
  label: "Token",
  kind: "token",
  hint: "One from the server's token file. It is kept until this tab closes.",
  attributes: { type: "password", autocomplete: "current-password" },
};

/**
 * @param {string} problem with the last attempt
 * @returns {View}
 */
export function signInView(problem = "") {
  const element = h(
    "form",
    { class: "card gate stack" },
    h("h1", {}, "Sign in"),
    h("div", { class: "fields" }, labelled(TOKEN)),
    h("button", { class: "primary" }, "Sign in"),
  );
  if (problem) showByField(element, new Problem(problem, TOKEN.name));
  element.onsubmit = (event) => {
    event.preventDefault();
    try {
      token.set(valuesOf(element, [TOKEN]).token);
    } catch (error) {
      if (!showByField(element, error)) throw error;
      return;
    }
    if (location.hash === "#/sign-in") history.replaceState(null, "", "#/");
    dispatchEvent(new Event("signed-in"));
  };
  return { title: "Sign in", element };
}

/**
 * @param {string} reason
 * @returns {View}
 */
export function lockedView(reason) {
  const title = "The dashboard is off";
  const links = ["metrics", "healthz", "readyz"].map((path) => h("a", { href: path }, `/${path}`));
  const content = [h("h1", {}, title), h("p", {}, reason), h("p", { class: "row" }, links)];
  return { title, element: h("div", { class: "card gate stack" }, content) };
}
