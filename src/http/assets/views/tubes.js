// The front page: the server at a glance, and every tube.
import { putButton } from "../actions.js";
import { fetchTubes } from "../api.js";
import { Browser } from "../browser.js";
import { charts } from "../charts.js";
import { h, render } from "../dom.js";
import { brief, bytes, capitalized, count, duration, plural } from "../format.js";
import { STATES, badge, figure, heading, stateTiles, tile, tubeLink } from "../widgets.js";

/** @import { Overview, Tube } from "../api.js" */
/** @import { View } from "../main.js" */
/** @import { Column } from "../table.js" */

/** Looks closer together than this would make rates jump. */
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
  statistic("Workers", "workers", "optional", count),
  statistic("Total put", "total-jobs", "optional", count),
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

/** Gives a function that adds `put` and `deleted` rates to each look at the tubes. */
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
  const browser = new Browser({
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
      browser.element,
    ),
    close: plots.close,
    async refresh(overview) {
      const [tubes] = await Promise.all([fetchTubes().then(withRates), plots.refresh(overview)]);
      render(top, summary(overview));
      browser.show(tubes);
    },
  };
}
