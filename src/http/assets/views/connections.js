// Who is connected, and what each holds.
import { closeButton } from "../actions.js";
import { itemsOf, read } from "../api.js";
import { DataTable } from "../data-table.js";
import { h, render } from "../dom.js";
import { count, duration, plural } from "../format.js";
import { badge, empty, figure, heading, jobLink, tubeLink } from "../widgets.js";

/** @import { Fields, Overview } from "../api.js" */
/** @import { View } from "../main.js" */
/** @import { Column } from "../table.js" */

const MOST_NAMED = 4;

/**
 * @param {string} list
 * @param {string} total
 * @param {(item: string) => HTMLElement} link
 * @param {number} most
 */
function links(list, total, link, most) {
  const items = itemsOf(list).slice(0, most);
  const rest = Number(total) - items.length;
  return h(
    "span",
    { class: items.length ? "muted" : "zero" },
    items.length ? items.map((item, index) => [index > 0 && ", ", link(item)]) : "–",
    rest > 0 && ` and ${count(rest)} more`,
  );
}

/** @param {Fields} connection */
function activity(connection) {
  if (connection["job-count"] !== "0") return badge("working", "reserved");
  return connection.waiting === "true" ? badge("waiting", "ready") : badge("open");
}

/**
 * @param {() => Overview} overview
 * @param {number} most how many tubes and jobs to name in a row
 * @returns {Column<Fields>[]}
 */
function columns(overview, most) {
  /* In the list no cell wraps, so that no row's height changes with its jobs. */
  const lists = most === Infinity ? "wraps" : "clips";
  /** @type {(title: string, key: string) => Column<Fields>} */
  const time = (title, key) => ({
    title,
    style: "number optional",
    sortBy: (it) => Number(it[key]),
    cell: (it) => duration(it[key]),
  });
  return [
    {
      title: "Id",
      sortBy: ({ id }) => Number(id),
      cell: ({ id }) => h("a", { href: `#/connections/${id}` }, id),
    },
    {
      title: "Address",
      style: "wraps",
      sortBy: (it) => it.address,
      cell: (it) => h("code", {}, it.address),
    },
    { title: "State", style: "optional", cell: activity },
    {
      title: "Holds",
      style: `${lists} optional`,
      sortBy: (it) => -it["job-count"],
      cell: (it) => links(it.jobs, it["job-count"], jobLink, most),
    },
    {
      title: "Held for",
      style: "number",
      sortBy: (it) => (it["job-count"] === "0" ? -1 : Number(it["held-for"])),
      cell: (it) => (it["job-count"] === "0" ? figure(0, () => "–") : duration(it["held-for"])),
    },
    {
      title: "Watches",
      style: `${lists} optional`,
      cell: (it) => links(it.watching, it["watch-count"], tubeLink, most),
    },
    { title: "Uses", style: `${lists} optional`, cell: (it) => tubeLink(it.using) },
    { title: "Role", style: "optional", sortBy: (it) => it.role, cell: (it) => it.role },
    time("Age", "age"),
    time("Idle", "idle"),
    { title: "", cell: (it) => h("div", { class: "row" }, closeButton(overview(), it)) },
  ];
}

/**
 * @param {string} [only] a connection's id
 * @returns {View}
 */
export function connectionsView(only) {
  /** @type {Overview} */
  let latest;
  const title = only ? `Connection ${only}` : "Connections";
  const top = h("div");
  const table = new DataTable({
    title: "Connections",
    columns: columns(() => latest, only ? Infinity : MOST_NAMED),
    keyOf: ({ id }) => id,
    order: "Id",
    unseenText: (it) => `${it.watching} ${it.jobs}`,
    whenEmpty: () =>
      only
        ? empty("It has closed", h("a", { href: "#/connections" }, "See those that are open"))
        : empty("Nobody is connected", "Producers and workers appear here as they connect."),
  });

  return {
    title,
    element: h("div", { class: "stack" }, top, table.element),
    async refresh(overview) {
      const { entries } = await read(["list-connections"]);
      const { stats } = (latest = overview);
      const summary = [
        `${count(stats["current-connections"])} open`,
        plural(stats["current-producers"], "producer"),
        plural(stats["current-workers"], "worker"),
      ];
      render(top, heading(title, summary.join(" · ")));
      table.show(only ? entries.filter(({ id }) => id === only) : entries);
    },
  };
}
