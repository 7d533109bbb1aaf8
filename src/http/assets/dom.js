// Building and updating the page. Strings only ever become text nodes, never markup.
import { visible } from "./format.js";

/** @typedef {Node | string | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Content */
/** @typedef {(event: MouseEvent) => unknown} Click */
/** @typedef {Record<string, string | number | boolean | undefined | Click>} Attributes */

/**
 * @param {Content[]} content
 * @returns {Node[]}
 */
function toNodes(content) {
  return content
    .flat(2)
    .flatMap((leaf) => (leaf ? [typeof leaf === "string" ? new Text(visible(leaf)) : leaf] : []));
}

/**
 * An element. A function among the attributes handles clicks.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export function h(tag, attributes = {}, ...content) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.onclick = (event) => void value(event);
    else if (value !== undefined && value !== false) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  for (const node of toNodes(content)) element.append(node);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {Node} node */
function keyOf(node) {
  return node instanceof HTMLElement ? node.dataset.key : undefined;
}

/**
 * @param {Node} shown
 * @param {Node} wanted
 */
function update(shown, wanted) {
  if (!(shown instanceof HTMLElement && wanted instanceof HTMLElement)) {
    if (shown.nodeValue !== wanted.nodeValue) shown.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    const holdsFocus = name === "tabindex" && shown === document.activeElement;
    if (!wanted.hasAttribute(name) && !holdsFocus) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  shown.onclick = wanted.onclick;
  patch(shown, [...wanted.childNodes]);
}

/**
 * @param {HTMLElement} parent
 * @param {Node[]} wanted
 */
function patch(parent, wanted) {
  const wantedKeys = new Set(wanted.map(keyOf));
  /** @type {Map<string | undefined, Node>} */
  const keyed = new Map();
  for (const child of [...parent.childNodes].filter(keyOf)) {
    if (wantedKeys.has(keyOf(child))) keyed.set(keyOf(child), child);
    else child.remove();
  }

  wanted.forEach((node, index) => {
    const here = parent.childNodes[index] ?? null;
    const fits = here && !keyOf(here) && here.nodeName === node.nodeName;
    const match = keyOf(node) ? keyed.get(keyOf(node)) : fits && here;
    if (match) update(match, node);
    if (!match || match !== here) parent.insertBefore(match || node, here);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/**
 * Gives a function that puts the focus back where it is now, if it has been dropped. If that
 * element has gone, the nearest one around it gets the focus, so that Tab goes on from there.
 */
export function rememberFocus() {
  /** @type {HTMLElement[]} */
  const places = [];
  let place = /** @type {HTMLElement | null} */ (document.activeElement);
  for (; place && place !== document.body; place = place.parentElement) places.push(place);

  return () => {
    const nearest = places.find((it) => it.isConnected);
    if (!nearest || document.activeElement !== document.body) return;
    if (nearest.tabIndex < 0) nearest.tabIndex = -1;
    nearest.focus({ preventScroll: true });
  };
}

/**
 * Makes `parent` show `content`, changing only what differs, so that focus and selection outlast a
 * refresh. Elements are matched by `data-key` if they have one, and otherwise by position.
 * @param {HTMLElement} parent
 * @param {Content[]} content
 */
export function render(parent, ...content) {
  const restoreFocus = rememberFocus();
  patch(parent, toNodes(content));
  restoreFocus();
}
