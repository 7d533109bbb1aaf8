// What the charts show: the figures that this page has seen. The server keeps no history.
import { STATES } from "./widgets.js";

/** @typedef {Record<string, number>} Stats */
/** @typedef {{time: number, values: Record<string, number | null>}} Sample */

const KEPT_SECONDS = 600;
/** Samples closer together than this would make rates jump. */
export const SHORTEST_STEP = 0.5;

/**
 * Jobs put and deleted per second between two looks at the server or a tube.
 * @param {Stats} before
 * @param {Stats} after
 * @param {number} seconds
 */
export function throughput(before, after, seconds) {
  /** @param {string} key */
  const rate = (key) => Math.max(after[key] - before[key], 0) / seconds;
  return { put: rate("total-jobs"), deleted: rate("cmd-delete") };
}

export class History {
  /** @type {Sample[]} */
  samples = [];
  /** @type {{clock: number, stats: Stats} | undefined} */
  #last;

  /**
   * @param {Stats} stats
   * @param {number} clock when they were taken, in seconds from any origin
   */
  record(stats, clock) {
    const step = clock - (this.#last?.clock ?? -Infinity);
    if (step < 0)
      this.interrupt(); // the server has restarted
    else if (step < SHORTEST_STEP) return;

    const time = Date.now() / 1000;
    const depths = Object.fromEntries(STATES.map((it) => [it, stats[`current-jobs-${it}`]]));
    const rates = this.#last && throughput(this.#last.stats, stats, step);
    this.samples = this.samples.filter((sample) => sample.time > time - KEPT_SECONDS);
    this.samples.push({ time, values: { ...depths, ...rates } });
    this.#last = { clock, stats };
  }

  /** Leaves a gap in the lines, for a time about which nothing is known. */
  interrupt() {
    if (this.#last) this.samples.push({ time: Date.now() / 1000, values: {} });
    this.#last = undefined;
  }
}

export const serverHistory = new History();
