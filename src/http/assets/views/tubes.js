// The front page: the server at a glance, and every tube.
import { putButton } from "../actions.js";
import { fetchTubes } from "../api.js";
import { charts } from "../charts.js";
import { h, render } from "../dom.js";
import { brief, bytes, capitalized, count, duration } from "../format.js";
import { SHORTEST_STEP, serverHistory, throughput } from "../history.js";
import { Browser } from "../table.js";
import { STATES, badge, figure, heading, stateTiles, tile, tubeLink } from "../widgets.js";

/** @import { Overview, Tube } from "../api.js" */
/** @import { View } from "../main.js" */
/** @import { Column } from "../table.js" */

/** @param {Tube} tube */
export function tubeBadges({ stats }) {
  const isNeglected = stats["current-jobs-ready"] > 0 && stats["current-watching"] === 0;
  return [
    stats.pause > 0 && badge(`paused ${duration(stats["pause-time-left"])}`, "delayed"),
    isNeglected && badge("no workers", "buried"),
    stats["has-policy"] > 0 && badge("policy"),
  ];
}

/**
 * @param {string} title
 * @param {string} key
 * @param {string} style
 * @param {(value: number) => string} format
 * @param {string} [tone]
 * @returns {Column<Tube>}
 */
function statistic(title, key, style, format, tone) {
  const sortBy = (/** @type {Tube} */ tube) => tube.stats[key] ?? 0;
  const cell = (/** @type {Tube} */ tube) =>
    key in tube.stats && figure(sortBy(tube), format, tone);
  return { title, style: `number ${style}`, sortBy, cell };
}

/** @type {Column<Tube>[]} */
const COLUMNS = [
  {
    title: "Name",
    style: "wraps",
    sortBy: ({ name }) => name,
    cell: (tube) => [tubeLink(tube.name), ...tubeBadges(tube)],
  },
  ...STATES.map((state) =>
    statistic(
      capitalized(state),
      `current-jobs-${state}`,
      state === "ready" || state === "buried" ? "" : "optional",
      count,
      state,
    ),
  ),
  statistic("Waited", "next-ready-age", "", (age) => (age ? duration(age) : "–")),
  statistic("Put/s", "put", "optional", brief),
  statistic("Deleted/s", "deleted", "optional", brief),
  statistic("Watchers", "current-watching", "optional", count),
  statistic("Total put", "total-jobs", "optional", count),
];

/** One for the life of the page, so that its order and filter are as they were left. */
const browser = new Browser({
  title: "Tubes",
  columns: COLUMNS,
  keyOf: ({ name }) => name,
  textOf: ({ name }) => name,
  whenEmpty: () => null,
});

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

/** Gives a function that adds `put` and `deleted` rates to each look at the tubes. */
function rateKeeper() {
  /** @type {Map<string, Tube["stats"]>} */
  let earlier = new Map();
  let then = 0;

  return (/** @type {Tube[]} */ tubes) => {
    const now = performance.now() / 1000;
    for (const { name, stats } of tubes) {
      const before = earlier.get(name);
      if (before) Object.assign(stats, throughput(before, stats, now - then));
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
  const plots = charts(serverHistory);
  const withRates = rateKeeper();

  return {
    title: "Tubes",
    element: h(
      "div",
      { class: "stack" },
      top,
      h("div", { class: "halves" }, plots.cards),
      browser.element,
    ),
    close: plots.close,
    async refresh(overview) {
      render(top, summary(overview));
      plots.refresh();
      browser.show(withRates(await fetchTubes()));
    },
  };
}
