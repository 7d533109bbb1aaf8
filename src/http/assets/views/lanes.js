// A tube's lanes: how much each has waiting, for how long, and its share of the workers' time.
import { readPages } from "../api.js";
import { DataTable, numberColumn } from "../data-table.js";
import { durationOrDash } from "../format.js";
import { tubeLink } from "../widgets.js";

/** @import { Column } from "../table.js" */
/** @import { Fields } from "../api.js" */

/** A share covers the last half of this time at least, and all of it at most. */
const SHARE_WINDOW_MS = 30_000;

/** @param {number} share */
const percent = (share) => (share ? `${Math.round(share * 100)}%` : "–");

/** @type {Column<Fields>[]} */
const COLUMNS = [
  { title: "Lane", style: "wraps", sortBy: ({ name }) => name, cell: ({ name }) => tubeLink(name) },
  numberColumn("Ready", (it) => it.ready, { tone: "ready" }),
  numberColumn("Reserved", (it) => it.reserved, { isOptional: true, tone: "reserved" }),
  numberColumn("Delayed", (it) => it.delayed, { isOptional: true, tone: "delayed" }),
  numberColumn("Buried", (it) => it.buried, { isOptional: true, tone: "buried" }),
  numberColumn("Waited", (it) => it.oldest, { format: durationOrDash }),
  numberColumn("Weight", (it) => it.weight, { isOptional: true }),
  numberColumn("Share", (it) => it.share, { format: percent }),
];

export class Lanes {
  #table = new DataTable({
    title: "Lanes",
    columns: COLUMNS,
    order: "-Ready",
    keyOf: ({ name }) => name,
    whenEmpty: () => null,
    prefix: "lanes-",
    pageSize: 10,
  });
  element = this.#table.element;
  /** @type {{time: number, worked: Map<string, number>}[]} */
  #snapshots = [];

  /** @param {Fields[]} lanes */
  #withShares(lanes) {
    const time = performance.now();
    const worked = new Map(lanes.map((lane) => [lane.name, Number(lane.worked)]));
    /* Two snapshots are kept, half a window apart. Shares count from the older. */
    if (time - (this.#snapshots.at(-1)?.time ?? -Infinity) > SHARE_WINDOW_MS / 2) {
      this.#snapshots = [...this.#snapshots.slice(-1), { time, worked }];
    }

    const before = this.#snapshots[0].worked;
    const gains = lanes.map((it) => Math.max(Number(it.worked) - (before.get(it.name) ?? 0), 0));
    const total = gains.reduce((sum, gain) => sum + gain, 0);
    return lanes.map((lane, index) => ({ ...lane, share: String(total && gains[index] / total) }));
  }

  /** @param {string | false} tube false if it has no lanes */
  async refresh(tube) {
    const lanes = tube ? await readPages(["list-lanes", tube]) : [];
    this.element.hidden = !tube;
    this.#table.show(this.#withShares(lanes));
  }
}
