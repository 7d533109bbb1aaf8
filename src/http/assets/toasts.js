// The notes in the corner that say how an action went.
import { byId, h, render } from "./dom.js";

/** @import { Content } from "./dom.js" */

/** The colour of each kind, and how long it stays. */
const KINDS = {
  pending: { tone: "delayed", seconds: 0 },
  success: { tone: "ready", seconds: 6 },
  failure: { tone: "buried", seconds: 20 },
};

/**
 * @param {Content} message
 * @param {keyof typeof KINDS} kind
 * @param {HTMLElement} note an earlier one to write over
 */
export function toast(message, kind, note = h("p")) {
  const { tone, seconds } = KINDS[kind];
  const dismiss = { class: "quiet", "aria-label": "Dismiss", click: () => note.remove() };
  note.className = tone;
  render(note, h("span", {}, message), h("button", dismiss, "×"));
  if (!note.isConnected) byId("toasts").append(note);
  if (seconds) setTimeout(() => note.remove(), seconds * 1000);
  return note;
}

export function clearToasts() {
  byId("toasts").replaceChildren();
}
