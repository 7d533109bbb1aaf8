// A tube's lanes: how much each has waiting, for how long, and its share of the workers' time.
import { readPages } from "../api.js";
import { Browser } from "../browser.js";
import { count, duration } from "../format.js";
import { figure, tubeLink } from "../widgets.js";

/** @import { Column } from "../table.js" */
/** @import { Fields } from "../api.js" */

/** Shares are of the worker time in about this long before now. */
const SHARE_WINDOW_MS = 30_000;

/** @type {(title: string, key: string, style: string, format: (value: number) => string, tone?: string) => Column<Fields>} */
const statistic = (title, key, style, format, tone) => ({
  title,
  style: `number ${style}`,
  sortBy: (lane) => Number(lane[key]),
  cell: (lane) => figure(Number(lane[key]), format, tone),
});

/** @type {Column<Fields>[]} */
const COLUMNS = [
  { title: "Lane", style: "wraps", sortBy: ({ name }) => name, cell: ({ name }) => tubeLink(name) },
  statistic("Ready", "ready", "", count, "ready"),
  statistic("Reserved", "reserved", "optional", count, "reserved"),
  statistic("Delayed", "delayed", "optional", count, "delayed"),
  statistic("Buried", "buried", "optional", count, "buried"),
  statistic("Waited", "oldest", "", (age) => (age ? duration(age) : "–")),
  statistic("Weight", "weight", "optional", count),
  statistic("Share", "share", "", (share) => (share ? `${Math.round(share * 100)}%` : "–")),
];

export class Lanes {
  #browser = new Browser({
    title: "Lanes",
    columns: COLUMNS,
    order: "-Ready",
    keyOf: ({ name }) => name,
    whenEmpty: () => null,
    prefix: "lanes-",
    pageSize: 10,
  });
  element = this.#browser.element;
  /** @type {{time: number, worked: Map<string, number>}[]} */
  #looks = [];

  /** @param {Fields[]} lanes */
  #withShares(lanes) {
    const time = performance.now();
    const worked = new Map(lanes.map((lane) => [lane.name, Number(lane.worked)]));
    /* Two earlier looks are enough for a window that slides by halves. */
    if (time - (this.#looks.at(-1)?.time ?? -Infinity) > SHARE_WINDOW_MS / 2) {
      this.#looks = [...this.#looks.slice(-1), { time, worked }];
    }

    const before = this.#looks[0].worked;
    const gains = lanes.map((it) => Math.max(Number(it.worked) - (before.get(it.name) ?? 0), 0));
    const total = gains.reduce((sum, gain) => sum + gain, 0);
    return lanes.map((lane, index) => ({ ...lane, share: String(total && gains[index] / total) }));
  }

  /** @param {string | false} tube false if it has no lanes */
  async refresh(tube) {
    const lanes = tube ? await readPages(["list-lanes", tube]) : [];
    this.element.hidden = !tube;
    this.#browser.show(this.#withShares(lanes));
  }
}
