// A table whose rows hold still while the operator aims at one, and the pager below it.
import { h, render } from "./dom.js";
import { count } from "./format.js";

/** @import { Content } from "./dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Content} cell
 * @property {(row: Row) => number | string} [sortBy]
 * @property {string} [style] any of: number, optional (not on a phone), wraps, fills, clips
 */

/**
 * @template Row
 * @typedef {object} Listing
 * @property {Column<Row>[]} columns
 * @property {Row[]} rows
 * @property {Content} whenEmpty
 * @property {(column: Column<Row>) => HTMLElement} [header]
 */

/** Long enough for a second tap, or for a pointer that slipped off. */
const LINGER_MS = 1500;

/**
 * While the pointer or the keyboard's focus is in the table, each row keeps its place. Its figures
 * go on changing, one that has left the list is struck out, and new ones only fill the page's end.
 * @template Row
 */
export class Table {
  element = h("div", { class: "scroller" });
  /** @type {Map<string, Row>} in the order on screen */
  #shown = new Map();
  /** @type {Listing<Row> | undefined} */
  #latest;
  #isPointedAt = false;
  #lingering = 0;
  #keyOf;
  #pageSize;

  /**
   * @param {(row: Row) => string} keyOf
   * @param {number} pageSize
   */
  constructor(keyOf, pageSize) {
    this.#keyOf = keyOf;
    this.#pageSize = pageSize;
    /* Not on entering: a pointer that a dialog left here is not aimed at anything. */
    this.element.onpointermove = this.element.onpointerdown = () => {
      clearTimeout(this.#lingering);
      this.#isPointedAt = true;
    };
    this.element.onpointerleave = () => {
      this.#lingering = setTimeout(() => {
        this.#isPointedAt = false;
        if (this.#latest) this.show(this.#latest);
      }, LINGER_MS);
    };
  }

  /** Lets the next rows take their own order, because the operator has asked for other ones. */
  reset() {
    this.#shown.clear();
  }

  /** @param {Listing<Row>} listing */
  show(listing) {
    const { columns, rows, whenEmpty, header } = (this.#latest = listing);
    const current = new Map(rows.map((row) => [this.#keyOf(row), row]));

    if (!this.#isPointedAt && !this.element.querySelector("tbody :focus-visible")) this.reset();
    for (const [key, row] of current) {
      if (this.#shown.has(key) || this.#shown.size < this.#pageSize) this.#shown.set(key, row);
    }

    const titles = columns.map((it) => header?.(it) ?? h("th", { class: it.style }, it.title));
    const lines = [...this.#shown].map(([key, row]) => {
      const cells = columns.map((column) => h("td", { class: column.style }, column.cell(row)));
      const line = h("tr", { "data-key": key, class: !current.has(key) && "gone" }, cells);
      for (const button of current.has(key) ? [] : line.querySelectorAll("button")) {
        Object.assign(button, { ariaDisabled: "true", onclick: null });
      }
      return line;
    });
    const table = h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, lines));
    render(this.element, lines.length > 0 ? table : whenEmpty);
  }
}

export class Pager {
  element = h("footer", { hidden: true });
  #position = h("span");
  #before = h("div", { class: "row" });
  #after = h("div", { class: "row" });
  #input = h("input", { "aria-label": "Page", inputmode: "numeric", autocomplete: "off" });
  #controls = h("div", { class: "row pager" }, this.#before, this.#input, this.#after);
  #page = 0;
  #size;
  #turnTo;

  /**
   * @param {number} size of a page
   * @param {(page: number) => void} turnTo counting from 1
   */
  constructor(size, turnTo) {
    this.#size = size;
    this.#turnTo = turnTo;
    this.#input.onchange = () => turnTo(pageNumber(this.#input.value.replaceAll(",", "")));
    this.element.append(this.#position, this.#controls);
  }

  /** @param {number} total */
  lastPage(total) {
    return Math.max(Math.ceil(total / this.#size), 1);
  }

  /**
   * @param {number} page
   * @param {number} total
   * @param {string} remark
   */
  show(page, total, remark = "") {
    const last = this.lastPage(total);
    const range = [(page - 1) * this.#size + 1, Math.min(page * this.#size, total)];
    /** @type {(label: string, to: number, style?: string) => HTMLElement} */
    const step = (label, to, style) => {
      const leadsOn = to !== page && to >= 1 && to <= last;
      const click = leadsOn && (() => this.#turnTo(to));
      return h("button", { class: style, "aria-disabled": !leadsOn && "true", click }, label);
    };

    if (page !== this.#page || document.activeElement !== this.#input) {
      this.#input.value = String(page);
    }
    this.#page = page;
    this.element.hidden = total === 0;
    this.#controls.hidden = last === 1;
    render(this.#position, `${range.map(count).join("–")} of ${count(total)}${remark}`);
    render(this.#before, step("First", 1, "optional"), step("Previous", page - 1));
    render(
      this.#after,
      `of ${count(last)}`,
      step("Next", page + 1),
      step("Last", last, "optional"),
    );
  }
}

/** @param {string} text from the address, or as typed */
export function pageNumber(text) {
  return /^\d{1,12}$/.test(text) ? Math.max(Number(text), 1) : 1;
}
