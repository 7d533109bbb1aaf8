// A card with a table that is filtered, sorted and paged in the page, as the address says. However
// many rows there are, only one page of them is ever in the document.
import { amend, parameter } from "./address.js";
import { h } from "./dom.js";
import { Pager, Table, pageNumber } from "./table.js";
import { card, empty, figure } from "./widgets.js";

/** @import { Parameters } from "./address.js" */
/** @import { Content } from "./dom.js" */
/** @import { Column } from "./table.js" */

const collator = new Intl.Collator("en", { numeric: true });

/**
 * A sortable column of numbers. Its cell is empty where `valueOf` gives none.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number | string | undefined} valueOf
 * @param {{isOptional?: boolean, format?: (value: number) => string, tone?: string}} options
 * @returns {Column<Row>}
 */
export function numberColumn(title, valueOf, { isOptional, format, tone } = {}) {
  return {
    title,
    style: isOptional ? "number optional" : "number",
    sortBy: (row) => Number(valueOf(row) ?? 0),
    cell: (row) => valueOf(row) !== undefined && figure(Number(valueOf(row)), format, tone),
  };
}

/** @param {{style?: string}} column */
function isNumber(column) {
  return column.style?.includes("number") ?? false;
}

/** @template {object} Row */
export class DataTable {
  /** @type {Row[]} */
  #rows = [];
  /** @type {WeakMap<Row, string>} kept between keystrokes, since drawing every row is slow */
  #texts = new WeakMap();
  #options;
  #table;
  #pager;
  #filter;
  #sorter;

  /**
   * @param {object} options
   * @param {string} options.title
   * @param {Column<Row>[]} options.columns
   * @param {string} options.order to begin with: a column's title, after a - for descending
   * @param {(row: Row) => string} options.keyOf
   * @param {(row: Row) => string} [options.unseenText] that the filter finds besides the cells'
   * @param {() => Content} options.whenEmpty
   * @param {string} [options.prefix] of its parameters in the address, if it shares a view
   * @param {number} [options.pageSize]
   */
  constructor({ prefix = "", pageSize = 50, ...options }) {
    const label = `Filter ${options.title.toLowerCase()}`;
    const sortable = options.columns.filter(({ sortBy }) => sortBy);

    this.#options = { ...options, prefix, pageSize };
    this.#table = new Table(options.keyOf, pageSize);
    this.#pager = new Pager(pageSize, (page) => this.#change({ page }));
    this.#filter = h("input", { type: "search", placeholder: label, "aria-label": label });
    this.#filter.value = parameter(`${prefix}filter`);
    this.#filter.oninput = () => this.#change({ filter: this.#filter.value, page: "" });

    /* A phone does not show every column's header. */
    const choices = sortable.map(({ title }) => h("option", { value: title }, `By ${title}`));
    this.#sorter = h(
      "select",
      { class: "narrow", "aria-label": "Sort", hidden: choices.length < 2 },
      choices,
    );
    this.#sorter.onchange = () => this.#sortBy(sortable[this.#sorter.selectedIndex]);

    const controls = h("div", { class: "row controls" }, this.#sorter, this.#filter);
    this.element = card(options.title, controls, this.#table.element, this.#pager.element);
  }

  /** @param {Row[]} rows */
  show(rows) {
    const { columns, whenEmpty, prefix, pageSize } = this.#options;
    const { sorted } = this.#order();
    const matches = this.#matches((this.#rows = rows));
    const asked = pageNumber(parameter(`${prefix}page`));
    const page = Math.min(asked, this.#pager.lastPage(matches.length));
    const advice = `Nothing contains “${this.#filter.value.trim()}”.`;

    if (this.#sorter.value !== sorted.title) this.#sorter.value = sorted.title;
    this.#pager.show(page, matches.length);
    this.#table.show({
      columns: columns.map((it) => (it === sorted ? { ...it, style: `${it.style} sorted` } : it)),
      rows: matches.slice((page - 1) * pageSize, page * pageSize),
      whenEmpty: rows.length > 0 ? empty("No matches", advice) : whenEmpty(),
      header: (column) => this.#header(column),
    });
  }

  /** @param {Parameters} parameters */
  #change(parameters) {
    const { prefix } = this.#options;
    amend(Object.fromEntries(Object.entries(parameters).map(([key, it]) => [prefix + key, it])));
    this.#table.reset();
    this.show(this.#rows);
  }

  #order() {
    const { columns, order, prefix } = this.#options;
    const wanted = parameter(`${prefix}sort`) || order;
    const sorted = columns.find(({ title }) => title === wanted.replace(/^-/, "")) ?? columns[0];
    return { sorted, isDescending: wanted.startsWith("-") };
  }

  /** @param {Column<Row>} column */
  #sortBy(column) {
    const { sorted, isDescending } = this.#order();
    const descends = column.title === sorted.title ? !isDescending : isNumber(column);
    this.#change({ sort: (descends ? "-" : "") + column.title, page: "" });
  }

  /**
   * What the filter looks through: the text of the row's cells, other than numbers.
   * @param {Row} row
   */
  #textOf(row) {
    const known = this.#texts.get(row);
    if (known !== undefined) return known;

    const { columns, unseenText } = this.#options;
    const cells = columns
      .filter((column) => column.title && !isNumber(column))
      .flatMap((column) => [...h("td", {}, column.cell(row)).childNodes]);
    const text = [...cells.map((it) => it.textContent), unseenText?.(row)].join(" ").toLowerCase();
    this.#texts.set(row, text);
    return text;
  }

  /** @param {Row[]} rows */
  #matches(rows) {
    const wanted = this.#filter.value.trim().toLowerCase();
    const { sorted, isDescending } = this.#order();
    const sortBy = sorted.sortBy ?? this.#options.keyOf;
    const sign = isDescending ? -1 : 1;
    return rows
      .filter((row) => !wanted || this.#textOf(row).includes(wanted))
      .map((row) => ({ row, by: sortBy(row) }))
      .sort(({ by: a }, { by: b }) =>
        typeof a === "string" ? sign * collator.compare(a, String(b)) : sign * (a - Number(b)),
      )
      .map(({ row }) => row);
  }

  /** @param {Column<Row>} column */
  #header(column) {
    const { sorted, isDescending } = this.#order();
    const direction = isDescending ? "descending" : "ascending";
    const click = () => this.#sortBy(column);
    return h(
      "th",
      { class: column.style, "aria-sort": column.title === sorted.title && direction },
      column.sortBy ? h("button", { click }, column.title) : column.title,
    );
  }
}
