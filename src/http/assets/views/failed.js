// Buried and dead-lettered jobs, grouped by where and why they failed.
import { addressOf } from "../address.js";
import { Problem, WALK_PATIENCE_MS, fetchLines } from "../api.js";
import { asText } from "../body.js";
import { DataTable } from "../data-table.js";
import { h, render } from "../dom.js";
import { count, duration, plural } from "../format.js";
import { VERBS, selectionButton } from "../job-actions.js";
import { CAUSES, badge, empty, heading, tubeLink } from "../widgets.js";

/** @import { Overview } from "../api.js" */
/** @import { View } from "../main.js" */
/** @import { Column } from "../table.js" */

/**
 * @typedef {object} Failures
 * @property {string} key the tube where they failed, the one where they are, and the cause
 * @property {number} count
 * @property {number | null} ago seconds since the latest failed
 * @property {number[]} note the start of the latest note
 */

/** @param {Failures} group */
function partsOf({ key }) {
  const [origin, tube, cause] = key.split(" ");
  return { origin, tube, cause };
}

/**
 * @param {() => Overview} overview
 * @returns {Column<Failures & ReturnType<partsOf>>[]}
 */
function columns(overview) {
  /** @param {Failures} group */
  const href = (group) => addressOf(["failed", "jobs"], partsOf(group));
  /** @param {Failures} group */
  const retry = (group) =>
    selectionButton(overview(), VERBS.retry, { failed: "yes", ...partsOf(group) }, "Retry…");
  return [
    {
      title: "Origin and cause",
      style: "fills",
      sortBy: ({ origin, cause }) => `${origin} ${cause}`,
      cell: (it) => [
        h("div", {}, h("a", { href: href(it) }, it.origin), " ", badge(it.cause, "buried")),
        h("div", { class: "note" }, asText(Uint8Array.from(it.note)) || CAUSES[it.cause]),
      ],
    },
    {
      title: "Now in",
      style: "clips optional",
      sortBy: (it) => it.tube,
      cell: (it) => tubeLink(it.tube, it.tube === it.origin ? "buried" : undefined),
    },
    {
      title: "Latest",
      style: "number optional",
      sortBy: ({ ago }) => -(ago ?? Number.MAX_VALUE),
      cell: ({ ago }) => (ago === null ? "–" : `${duration(ago)} ago`),
    },
    {
      title: "Jobs",
      style: "number",
      sortBy: (it) => it.count,
      cell: (it) => h("a", { href: href(it) }, count(it.count)),
    },
    { title: "", cell: (it) => h("div", { class: "row" }, retry(it)) },
  ];
}

/** @returns {View} */
export function failedView() {
  /** @type {Overview} */
  let latest;
  const top = h("div");
  const table = new DataTable({
    title: "Failures",
    columns: columns(() => latest),
    order: "-Jobs",
    keyOf: ({ key }) => key,
    whenEmpty: () => empty("No job has failed", "Buried and dead-lettered jobs are gathered here."),
  });

  return {
    title: "Failed jobs",
    element: h("div", { class: "stack" }, top, table.element),
    walksJobs: () => true,
    async refresh(overview) {
      const groups = await fetchLines("failures", {}, WALK_PATIENCE_MS);
      const { total, ungrouped } = groups.pop() ?? {};
      if (total === undefined) throw new Problem("The list of failures was cut short.");

      const summary = [
        h("a", { href: "#/failed/jobs" }, plural(total, "job")),
        " buried or dead-lettered",
        ungrouped > 0 && ` · ${count(ungrouped)} of them in more groups than can be listed`,
      ];
      const retry = total > 0 && selectionButton(overview, VERBS.retry, { failed: "yes" });
      latest = overview;
      render(top, heading("Failed jobs", summary, retry));
      table.show(groups.map((group) => ({ ...group, ...partsOf(group) })));
    },
  };
}
