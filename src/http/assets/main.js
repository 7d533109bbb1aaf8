// Chooses the view for the address, and keeps it up to date.
import { Refusal, fetchOverview, token } from "./api.js";
import { byId, h, render } from "./dom.js";
import { serverHistory } from "./history.js";
import { connectionsView } from "./views/connections.js";
import { lockedView, signInView } from "./views/gate.js";
import { jobView } from "./views/job.js";
import { serverView } from "./views/server.js";
import { tubeView } from "./views/tube.js";
import { tubesView } from "./views/tubes.js";

/** @import { Overview } from "./api.js" */

/**
 * @typedef {object} View
 * @property {string} title
 * @property {HTMLElement} element
 * @property {(overview: Overview) => Promise<void> | void} [refresh]
 * @property {() => void} [close]
 */

const PERIOD_MS = 1000;
/** However much there is to fetch, the page spends most of its time leaving the server alone. */
const REST_PER_WORK = 2;

/** @type {View | undefined} */
let view;
let isBarred = false;
let isFrozen = false;
let isRefreshing = false;
let isStale = false;
let timer = 0;

/** @param {string} part of the address, which may have been typed */
function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** @returns {View} */
function viewForAddress() {
  const [, section, name, state] = location.hash.split("/").map(decoded);
  if (section === "tubes" && name) return tubeView(name, state);
  if (section === "jobs" && name) return jobView(name);
  if (section === "connections") return connectionsView(name);
  if (section === "server") return serverView();
  if (section === "sign-in") return signInView();
  return tubesView();
}

/** @param {View} next */
function show(next) {
  view?.close?.();
  view = next;
  document.title = `${next.title} · beanstalkd`;
  byId("view").replaceChildren(next.element);
  if (next.element instanceof HTMLFormElement) next.element.querySelector("input")?.focus();

  const links = [...byId("sections").querySelectorAll("a")];
  const current = links.findLast((link) => (location.hash || "#/").startsWith(link.hash));
  for (const link of links) link.ariaCurrent = link === current ? "page" : null;
}

/**
 * @param {"live" | "frozen" | "offline" | "barred"} state
 * @param {string | null} [notice]
 * @param {string} [tone]
 */
function showState(state, notice, tone = "buried") {
  document.body.dataset.state = state;
  render(byId("live"), { live: "Live", frozen: "Frozen", offline: "Offline", barred: "" }[state]);
  render(byId("notice"), notice && h("p", { class: tone }, notice));
}

/** @param {Overview} overview */
function showServer({ obstacle, hasTokens, role, stats }) {
  const notice = obstacle && `New jobs are being refused: ${obstacle}.`;
  showState(isFrozen ? "frozen" : "live", notice, stats.draining ? "delayed" : "buried");
  byId("account").hidden = !hasTokens;
  byId("account").title = `Your role is ${role}`;
  render(byId("account"), token.get() ? "Sign out" : "Sign in");
}

/** @param {unknown} error */
function showFailure(error) {
  serverHistory.interrupt();
  if (error instanceof Refusal && (error.status === 401 || error.status === 403)) {
    const problem = token.get() ? "That token is not valid." : "";
    token.forget();
    isBarred = true;
    byId("account").hidden = true;
    showState("barred");
    show(error.status === 401 ? signInView(problem) : lockedView(error.message));
  } else {
    console.error(error);
    showState("offline", "The server cannot be reached, so this is out of date. Trying again…");
  }
}

/** @param {boolean} isAsked as against only being due */
async function refresh(isAsked) {
  isStale ||= isAsked && isRefreshing;
  if (isRefreshing || isBarred) return;
  isRefreshing = true;
  isStale = false;
  clearTimeout(timer);

  const started = performance.now();
  try {
    const overview = await fetchOverview();
    serverHistory.record(overview.stats, overview.clock);
    if (isAsked || !(isFrozen || document.hidden)) await view?.refresh?.(overview);
    showServer(overview);
  } catch (error) {
    showFailure(error);
  }

  const took = performance.now() - started;
  isRefreshing = false;
  if (isStale) refresh(true);
  else timer = setTimeout(refresh, Math.max(PERIOD_MS - took, took * REST_PER_WORK), false);
}

function navigate() {
  isBarred = false;
  show(viewForAddress());
  refresh(true);
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (document.documentElement.dataset.theme || system) === "dark" ? "light" : "dark";
  /* Choosing what the system has goes back to following it. */
  localStorage.theme = document.documentElement.dataset.theme = next === system ? "" : next;
  refresh(true);
}

const finder = /** @type {HTMLInputElement} */ (byId("find-id"));
byId("find").onsubmit = (event) => {
  event.preventDefault();
  location.hash = `#/jobs/${finder.value.replace(/\D/g, "")}`;
  finder.value = "";
};
byId("theme").onclick = switchTheme;
byId("live").onclick = () => {
  isFrozen = !isFrozen;
  refresh(true);
};
byId("account").onclick = () => {
  if (!token.get()) location.hash = "#/sign-in";
  token.forget();
  navigate();
};

addEventListener("keydown", (event) => {
  if (event.key !== "/" || document.activeElement?.matches("input, textarea, dialog *")) return;
  event.preventDefault();
  finder.focus();
});
addEventListener("hashchange", () => {
  byId("view").focus({ preventScroll: true });
  scrollTo(0, 0);
  navigate();
});
addEventListener("signed-in", navigate);
addEventListener("change-made", () => refresh(true));

document.documentElement.dataset.theme = localStorage.theme ?? "";
navigate();
