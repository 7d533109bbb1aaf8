// The front page: the server at a glance, and every tube.
import { putButton } from "../actions.js";
import { fetchTubes } from "../api.js";
import { charts } from "../charts.js";
import { DataTable, numberColumn } from "../data-table.js";
import { h, render } from "../dom.js";
import { brief, bytes, capitalized, duration, durationOrDash, plural } from "../format.js";
import { STATES, badge, heading, stateTiles, tile, tubeLink } from "../widgets.js";

/** @import { Overview, Tube } from "../api.js" */
/** @import { View } from "../main.js" */
/** @import { Column } from "../table.js" */

/** In seconds. Rates that are measured over less than this are erratic. */
const SHORTEST_STEP = 0.5;

/** @param {Tube} tube */
export function tubeBadges({ stats }) {
  const isNeglected = stats["current-jobs-ready"] > 0 && stats.workers === 0;
  return [
    stats.pause > 0 && badge(`paused ${duration(stats["pause-time-left"])}`, "delayed"),
    stats["is-dead-letter"] ? badge("dead letters") : isNeglected && badge("no workers", "buried"),
    stats.lanes > 0 && badge(plural(stats.lanes, "lane"), "reserved"),
    stats["has-policy"] > 0 && badge("policy"),
  ];
}

/** @param {string} key */
const stat = (key) => (/** @type {Tube} */ tube) => tube.stats[key];

/** @type {Column<Tube>[]} */
const COLUMNS = [
  {
    title: "Name",
    style: "wraps",
    sortBy: ({ name }) => name,
    cell: (tube) => [tubeLink(tube.name), ...tubeBadges(tube)],
  },
  ...STATES.map((state) =>
    numberColumn(capitalized(state), stat(`current-jobs-${state}`), {
      isOptional: state === "reserved" || state === "delayed",
      tone: state,
    }),
  ),
  numberColumn("Waited", stat("next-ready-age"), { format: durationOrDash }),
  numberColumn("Put/s", stat("put"), { isOptional: true, format: brief }),
  numberColumn("Deleted/s", stat("deleted"), { isOptional: true, format: brief }),
  numberColumn("Workers", stat("workers"), { isOptional: true }),
  numberColumn("Total put", stat("total-jobs"), { isOptional: true }),
];

/** @param {Overview} overview */
function summary(overview) {
  const { stats, facts, isStored } = overview;
  const storage = isStored ? "jobs are kept on disk" : "jobs are in memory only";
  const subtitle = `Version ${facts["build-version"]} · up ${duration(stats.uptime)} · ${storage}`;
  const workers = `${brief(stats["current-waiting"])} waiting`;
  return [
    heading(facts.hostname, subtitle, putButton(overview, "default")),
    h(
      "dl",
      { class: "tiles" },
      stateTiles(stats),
      tile("Workers", brief(stats["current-workers"]), workers),
      tile("Memory", bytes(stats["memory-used"]), `of ${bytes(stats["max-memory"])}`),
    ),
  ];
}

/** Gives a function that adds `put` and `deleted` rates to each new list of the tubes. */
function rateKeeper() {
  /** @type {Map<string, Tube["stats"]>} */
  let earlier = new Map();
  let then = 0;

  return (/** @type {Tube[]} */ tubes) => {
    const now = performance.now() / 1000;
    for (const { name, stats } of tubes) {
      const before = earlier.get(name);
      if (!before) continue;
      /** @param {string} key */
      const rate = (key) => Math.max(stats[key] - before[key], 0) / (now - then);
      Object.assign(stats, { put: rate("total-jobs"), deleted: rate("cmd-delete") });
    }
    if (now - then >= SHORTEST_STEP) {
      earlier = new Map(tubes.map(({ name, stats }) => [name, stats]));
      then = now;
    }
    return tubes;
  };
}

/** @returns {View} */
export function tubesView() {
  const top = h("div", { class: "stack" });
  const plots = charts();
  const table = new DataTable({
    title: "Tubes",
    columns: COLUMNS,
    order: "Name",
    keyOf: ({ name }) => name,
    whenEmpty: () => null,
  });
  const withRates = rateKeeper();

  return {
    title: "Tubes",
    element: h(
      "div",
      { class: "stack" },
      top,
      h("div", { class: "halves" }, plots.cards),
      table.element,
    ),
    close: plots.close,
    async refresh(overview) {
      const [tubes] = await Promise.all([fetchTubes().then(withRates), plots.refresh(overview)]);
      render(top, summary(overview));
      table.show(tubes);
    },
  };
}
