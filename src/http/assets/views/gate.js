// What is shown in place of the dashboard to someone who may not see it.
import { token } from "../api.js";
import { labelled } from "../dialog.js";
import { h } from "../dom.js";

/** @import { View } from "../main.js" */

/**
 * @param {string} problem with the last attempt
 * @returns {View}
 */
export function signInView(problem = "") {
  const element = h(
    "form",
    { class: "card gate stack" },
    h("h1", {}, "Sign in"),
    h(
      "div",
      { class: "fields" },
      labelled({
        name: "token",
        label: "Token",
        hint: "One from the server's token file. It is kept until this tab closes.",
        attributes: {
          type: "password",
          required: true,
          autocomplete: "current-password",
          pattern: String.raw`\s*[!-~]+\s*`,
          title: "The token alone, without its role",
        },
      }),
    ),
    h("p", { class: "error", role: "alert" }, problem),
    h("button", { class: "primary" }, "Sign in"),
  );
  element.onsubmit = (event) => {
    event.preventDefault();
    token.set(String(new FormData(element).get("token")).trim());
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
