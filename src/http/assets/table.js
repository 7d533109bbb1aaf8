// Tables. However many rows there are, only one page of them is ever in the document.
import { h, render } from "./dom.js";
import { count } from "./format.js";
import { card, empty } from "./widgets.js";

/** @import { Content } from "./dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Content} cell
 * @property {(row: Row) => number | string} [sortBy]
 * @property {string} [style] any of: number, optional (not on a phone), wraps, fills
 */

const PAGE_SIZE = 50;
const collator = new Intl.Collator("en", { numeric: true });

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {(row: Row) => string} keyOf
 * @param {(column: Column<Row>) => HTMLElement} header
 */
export function table(
  columns,
  rows,
  keyOf,
  header = (column) => h("th", { class: column.style }, column.title),
) {
  const lines = rows.map((row) =>
    h(
      "tr",
      { "data-key": keyOf(row) },
      columns.map((column) => h("td", { class: column.style }, column.cell(row))),
    ),
  );
  return h("table", {}, h("thead", {}, h("tr", {}, columns.map(header))), h("tbody", {}, lines));
}

/**
 * @param {string} position
 * @param {false | (() => void)} back
 * @param {false | (() => void)} on
 */
export function pager(position, back, on) {
  const buttons = [
    h("button", { disabled: !back, click: back }, "Previous"),
    h("button", { disabled: !on, click: on }, "Next"),
  ];
  return [h("span", {}, position), (back || on) && h("div", { class: "row" }, buttons)];
}

/**
 * A card with a table that can be filtered, sorted and paged.
 * @template Row
 */
export class Browser {
  /** @type {Row[]} */
  #rows = [];
  #page = 0;
  #isDescending = false;
  #sorted;
  #options;
  #body = h("div", { class: "scroller" });
  #footer = h("footer");

  /**
   * @param {object} options
   * @param {string} options.title
   * @param {Column<Row>[]} options.columns the first is the order to begin with
   * @param {(row: Row) => string} options.keyOf
   * @param {(row: Row) => string} options.textOf what the filter looks in
   * @param {() => Content} options.whenEmpty
   */
  constructor(options) {
    const label = `Filter ${options.title.toLowerCase()}`;
    this.#options = options;
    this.#sorted = options.columns[0];
    this.filter = h("input", { type: "search", placeholder: label, "aria-label": label });
    this.filter.oninput = () => this.#turnTo(0);
    this.element = card(options.title, this.filter, this.#body, this.#footer);
  }

  /** @param {Row[]} rows */
  show(rows) {
    this.#rows = rows;
    this.#turnTo(this.#page);
  }

  #matches() {
    const wanted = this.filter.value.trim().toLowerCase();
    const sortBy = this.#sorted.sortBy ?? this.#options.keyOf;
    const sign = this.#isDescending ? -1 : 1;
    return this.#rows
      .filter((row) => this.#options.textOf(row).toLowerCase().includes(wanted))
      .map((row) => ({ row, by: sortBy(row) }))
      .sort(({ by: a }, { by: b }) =>
        typeof a === "string" ? sign * collator.compare(a, String(b)) : sign * (a - Number(b)),
      )
      .map(({ row }) => row);
  }

  /** @param {Column<Row>} column */
  #header(column) {
    const order = this.#isDescending ? "descending" : "ascending";
    const click = () => {
      const isNumber = column.style?.includes("number") ?? false;
      this.#isDescending = column === this.#sorted ? !this.#isDescending : isNumber;
      this.#sorted = column;
      this.#turnTo(0);
    };
    return h(
      "th",
      { class: column.style, "aria-sort": column === this.#sorted && order },
      column.sortBy ? h("button", { click }, column.title) : column.title,
    );
  }

  /** @param {number} page */
  #turnTo(page) {
    const { columns, keyOf, whenEmpty } = this.#options;
    const rows = this.#matches();
    if (rows.length === 0) {
      const advice = `Nothing contains “${this.filter.value.trim()}”.`;
      render(this.#body, this.#rows.length > 0 ? empty("No matches", advice) : whenEmpty());
      render(this.#footer);
      return;
    }

    this.#page = Math.min(page, Math.ceil(rows.length / PAGE_SIZE) - 1);
    const start = this.#page * PAGE_SIZE;
    const end = Math.min(start + PAGE_SIZE, rows.length);
    render(
      this.#body,
      table(columns, rows.slice(start, end), keyOf, (it) => this.#header(it)),
    );
    render(
      this.#footer,
      pager(
        `${count(start + 1)}–${count(end)} of ${count(rows.length)}`,
        start > 0 && (() => this.#turnTo(this.#page - 1)),
        end < rows.length && (() => this.#turnTo(this.#page + 1)),
      ),
    );
  }
}
