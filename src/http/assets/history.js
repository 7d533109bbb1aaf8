// What the charts show: the server's last ten minutes, fetched once and then added to.
import { fetchLines } from "./api.js";

/** @import { Overview } from "./api.js" */
/** @typedef {{time: number, values: Record<string, number>}} Sample one with no values is a gap */

const KEPT_SECONDS = 600;
/** The server takes a sample each second, unless it is stalled. */
const LONGEST_STEP = 2.5;

export class History {
  /** @type {Sample[]} */
  samples = [];
  #next = 0;
  /** When the server started, by this machine's clock. */
  #origin = 0;
  #tube;

  /** @param {string} [tube] or else the whole server */
  constructor(tube) {
    this.#tube = tube;
  }

  /** @param {Overview} overview */
  async update(overview) {
    this.#origin ||= Date.now() / 1000 - overview.clock;
    for (const row of await fetchLines("history", { tube: this.#tube, from: this.#next })) {
      const [number, clock, interval, ready, delayed, reserved, buried, puts, deletes] = row;
      const time = this.#origin + clock / 1000;
      const [put, deleted] = [puts, deletes].map((jobs) => (jobs * 1000) / interval);
      const last = this.samples.at(-1);

      if (last && time - last.time > LONGEST_STEP) {
        this.samples.push({ time: last.time + 1, values: {} });
      }
      this.samples.push({ time, values: { ready, reserved, delayed, buried, put, deleted } });
      this.#next = number + 1;
    }
    const end = this.samples.at(-1)?.time ?? 0;
    this.samples = this.samples.filter(({ time }) => time > end - KEPT_SECONDS);
  }
}
