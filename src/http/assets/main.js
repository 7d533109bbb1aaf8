// Chooses the view for the address, and handles the bar at the top.
import { addressOf, currentPath } from "./address.js";
import { token } from "./api.js";
import { closeDialogs } from "./dialog.js";
import { byId, render } from "./dom.js";
import { clearToasts, toast } from "./toasts.js";
import { Updates } from "./updates.js";
import { connectionsView } from "./views/connections.js";
import { failedView } from "./views/failed.js";
import { lockedView, signInView } from "./views/gate.js";
import { groupsView } from "./views/groups.js";
import { jobView } from "./views/job.js";
import { policiesView } from "./views/policies.js";
import { searchView } from "./views/search.js";
import { serverView } from "./views/server.js";
import { tubeView } from "./views/tube.js";
import { tubesView } from "./views/tubes.js";

/** @import { Overview, Refusal } from "./api.js" */

/**
 * @typedef {object} View
 * @property {string} title
 * @property {HTMLElement} element
 * @property {(overview: Overview) => Promise<void> | void} [refresh]
 * @property {() => boolean} [walksJobs] whether a refresh has the server look at many jobs
 * @property {() => void} [close]
 */

const main = byId("view");
const updates = new Updates({ onOverview, onRestart, onBarred, onRefreshed });
/** @type {View | undefined} */
let view;

/** @returns {View} */
function viewForAddress() {
  const [section, name] = currentPath();
  if (section === "tubes" && name) return tubeView(name);
  if (section === "jobs" && name) return jobView(name);
  if (section === "jobs") return searchView();
  if (section === "failed") return name ? searchView() : failedView();
  if (section === "groups") return groupsView();
  if (section === "policies") return policiesView();
  if (section === "connections") return connectionsView(name);
  if (section === "server") return serverView();
  if (section === "sign-in") return signInView();
  return tubesView();
}

/** @param {View} next */
function show(next) {
  closeDialogs();
  view?.close?.();
  view = next;
  document.title = `${next.title} · beanstalkd`;
  main.ariaBusy = next.refresh ? "true" : null;
  main.replaceChildren(next.element);
  if (next.element instanceof HTMLFormElement) next.element.querySelector("input")?.focus();

  const links = [...byId("sections").querySelectorAll("a")];
  const current = links.findLast((link) => (location.hash || "#/").startsWith(link.hash));
  for (const link of links) link.ariaCurrent = link === current ? "page" : null;
  return next;
}

function navigate() {
  updates.follow(show(viewForAddress()));
}

/** For when the token changes: nothing that was read with the old one stays. */
function forgetSession() {
  updates.stop();
  clearToasts();
  byId("account").hidden = true;
}

function startAfresh() {
  forgetSession();
  navigate();
}

/** @param {Overview} overview */
function onOverview({ hasTokens, role }) {
  byId("account").hidden = !hasTokens;
  byId("account").title = `Your role is ${role}`;
  render(byId("account"), token.get() ? "Sign out" : "Sign in");
}

function onRestart() {
  toast("The server has restarted. An id from before may now mean something else.", "failure");
  if (currentPath()[0] === "connections") {
    history.replaceState(null, "", location.hash.replace(/(?<=^#\/connections)\/[^?]*/, ""));
  }
  navigate();
}

/** @param {Refusal} refusal */
function onBarred({ status, message }) {
  const problem = token.get() ? "That token is not valid." : "";
  token.forget();
  forgetSession();
  show(status === 401 ? signInView(problem) : lockedView(message));
}

/** Restores the scroll position. The browser cannot, because the view was empty until now. */
function onRefreshed() {
  if (!main.ariaBusy) return;
  main.ariaBusy = null;
  scrollTo(0, history.state?.top ?? 0);
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (document.documentElement.dataset.theme || system) === "dark" ? "light" : "dark";
  /* Choosing what the system has goes back to following it. */
  localStorage.theme = document.documentElement.dataset.theme = next === system ? "" : next;
  updates.now();
}

const finder = /** @type {HTMLInputElement} */ (byId("find-text"));
byId("find").onsubmit = (event) => {
  event.preventDefault();
  const id = /^\s*#?(\d{1,20})\s*$/.exec(finder.value)?.[1];
  location.hash = addressOf(["jobs", id], { match: id ? "" : finder.value });
  finder.value = "";
};
byId("theme").onclick = switchTheme;
byId("live").onclick = () => updates.toggleFrozen();
byId("account").onclick = () => {
  if (!token.get()) location.hash = "#/sign-in";
  token.forget();
  startAfresh();
};

addEventListener("keydown", (event) => {
  if (event.key !== "/" || document.activeElement?.matches("input, textarea, dialog *")) return;
  event.preventDefault();
  finder.focus();
});
addEventListener("hashchange", () => {
  navigate();
  if (!main.contains(document.activeElement)) main.focus({ preventScroll: true });
});
for (const type of ["scrollend", "click"]) {
  const remember = () => main.ariaBusy || history.replaceState({ top: scrollY }, "");
  addEventListener(type, remember, { capture: true });
}
addEventListener("signed-in", startAfresh);
addEventListener("selection-changed", () => view && updates.follow(view));
addEventListener("change-made", () => updates.now());

history.scrollRestoration = "manual";
document.documentElement.dataset.theme = localStorage.theme ?? "";
navigate();
