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
  /** @type {{time: number, stats: Stats} | undefined} */
  #last;

  /** @param {Stats} stats */
  record(stats) {
    const time = Date.now() / 1000;
    if (this.#last && time - this.#last.time < SHORTEST_STEP) return;

    const depths = Object.fromEntries(STATES.map((it) => [it, stats[`current-jobs-${it}`]]));
    const rates = this.#last && throughput(this.#last.stats, stats, time - this.#last.time);
    this.samples = this.samples.filter((sample) => sample.time > time - KEPT_SECONDS);
    this.samples.push({ time, values: { ...depths, ...rates } });
    this.#last = { time, stats };
  }

  /** Leaves a gap in the lines, for a time about which nothing is known. */
  interrupt() {
    if (this.#last) this.samples.push({ time: this.#last.time + 0.001, values: {} });
    this.#last = undefined;
  }
}

export const serverHistory = new History();
