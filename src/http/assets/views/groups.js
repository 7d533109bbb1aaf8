// Groups of jobs, and how many other jobs wait for each.
import { readPages } from "../api.js";
import { DataTable, numberColumn } from "../data-table.js";
import { h } from "../dom.js";
import { badge, empty, heading } from "../widgets.js";

/** @import { Fields } from "../api.js" */
/** @import { View } from "../main.js" */
/** @import { Column } from "../table.js" */

/** @param {Fields} group which has members, or it would not be listed */
function progress(group) {
  return group.buried === "0" ? badge("unfinished", "reserved") : badge("held up", "buried");
}

/** @type {Column<Fields>[]} */
const COLUMNS = [
  {
    title: "Name",
    style: "wraps",
    sortBy: ({ name }) => name,
    cell: (group) => [h("span", {}, group.name), progress(group)],
  },
  numberColumn("Pending", (it) => it.pending),
  numberColumn("Buried", (it) => it.buried, { tone: "buried" }),
  numberColumn("Waiting", (it) => it["waiting-jobs"], { tone: "delayed" }),
];

/** @returns {View} */
export function groupsView() {
  const summary = "A job that waits for a group runs once all that group's jobs are deleted";
  const table = new DataTable({
    title: "Groups",
    columns: COLUMNS,
    order: "Name",
    keyOf: ({ name }) => name,
    whenEmpty: () => empty("There are no groups", "A put with grp:NAME adds its job to one."),
  });
  return {
    title: "Groups",
    element: h("div", { class: "stack" }, heading("Groups", summary), table.element),
    refresh: async () => table.show(await readPages(["list-groups"])),
  };
}
