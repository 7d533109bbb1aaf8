// Groups of jobs, and how many other jobs wait for each.
import { readPages } from "../api.js";
import { Browser } from "../browser.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { badge, empty, figure, heading } from "../widgets.js";

/** @import { Fields } from "../api.js" */
/** @import { View } from "../main.js" */
/** @import { Column } from "../table.js" */

/** @param {Fields} group */
function progress(group) {
  if (group.buried !== "0") return badge("held up", "buried");
  return group.complete === "true" ? badge("complete", "ready") : badge("unfinished", "reserved");
}

/** @type {(title: string, key: string, tone?: string) => Column<Fields>} */
const jobs = (title, key, tone) => ({
  title,
  style: "number",
  sortBy: (group) => Number(group[key]),
  cell: (group) => figure(Number(group[key]), count, tone),
});

/** @type {Column<Fields>[]} */
const COLUMNS = [
  {
    title: "Name",
    style: "wraps",
    sortBy: ({ name }) => name,
    cell: (group) => [h("span", {}, group.name), progress(group)],
  },
  jobs("Pending", "pending"),
  jobs("Buried", "buried", "buried"),
  jobs("Waiting", "waiting-jobs", "delayed"),
];

/** @returns {View} */
export function groupsView() {
  const summary = "A job that waits for a group runs once all that group's jobs are deleted";
  const browser = new Browser({
    title: "Groups",
    columns: COLUMNS,
    order: "Name",
    keyOf: ({ name }) => name,
    whenEmpty: () => empty("There are no groups", "A put with grp:NAME adds its job to one."),
  });
  return {
    title: "Groups",
    element: h("div", { class: "stack" }, heading("Groups", summary), browser.element),
    refresh: async () => browser.show(await readPages(["list-groups"])),
  };
}
