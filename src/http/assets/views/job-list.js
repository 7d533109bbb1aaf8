// Paging through a tube's jobs in one state.
import { bulkButtons, jobButtons } from "../actions.js";
import { ifFound, peek, read } from "../api.js";
import { hexPairs, readable } from "../body.js";
import { announceChange } from "../dialog.js";
import { h, render } from "../dom.js";
import { brief, bytes, capitalized, count, duration } from "../format.js";
import { pager, table } from "../table.js";
import { STATES, badge, connectionLink, empty, figure } from "../widgets.js";
import { jobLink, tabs, tubeAddress } from "../widgets.js";

/** @import { Fields, Overview, Tube } from "../api.js" */
/** @import { Column } from "../table.js" */

const PAGE_SIZE = 20;
const PREVIEW_BYTES = 160;

/** @type {Record<string, string>} */
const MEANINGS = {
  ready: "Jobs wait here for a worker.",
  reserved: "Jobs are here while a worker holds them.",
  delayed: "Jobs wait here until their delay is over.",
  buried: "Jobs that failed are set aside here until they are kicked.",
};

/** @param {string} id */
async function fetchPreview(id) {
  const body = await ifFound(peek(id, PREVIEW_BYTES));
  return body ? (readable(body.bytes) ?? hexPairs(body.bytes)) : "";
}

/**
 * @param {Overview} overview
 * @param {string} state
 * @returns {Column<Fields>[]}
 */
function columns(overview, state) {
  const style = "number optional";
  const hasDeadline = state === "delayed" || state === "reserved";
  return [
    { title: "Id", cell: ({ id }) => jobLink(id) },
    { title: "Body", style: "fills", cell: ({ preview }) => h("code", {}, preview) },
    { title: "Size", style, cell: ({ size }) => bytes(size) },
    { title: "Priority", style, cell: ({ pri }) => pri },
    { title: "Tries", style, cell: ({ reserves }) => figure(Number(reserves)) },
    hasDeadline
      ? { title: "Time left", style, cell: (job) => duration(job["time-left"]) }
      : { title: "Age", style, cell: ({ age }) => duration(age) },
    state === "reserved"
      ? { title: "Held by", cell: ({ connection }) => connectionLink(connection) }
      : {
          title: "",
          style: "optional",
          cell: (job) => h("div", { class: "row" }, jobButtons(overview, job)),
        },
  ];
}

export class JobList {
  element = h("section", { class: "card", "aria-label": "Jobs" });
  /** Where each page up to the one shown begins. */
  #cursors = ["0"];
  /** @type {Map<string, string>} bodies never change, so each is fetched once */
  #previews = new Map();
  #tube;

  /**
   * @param {string} tube
   * @param {string} state if it is none, the first that has jobs is taken
   */
  constructor(tube, state = "") {
    this.#tube = tube;
    this.state = STATES.includes(state) ? state : "";
  }

  /**
   * @param {string} state
   * @param {string[]} cursors
   */
  #turnTo(state, cursors = ["0"]) {
    this.state = state;
    this.#cursors = cursors;
    history.replaceState(null, "", tubeAddress(this.#tube, state));
    announceChange();
  }

  /**
   * @param {string} state
   * @param {string} cursor
   */
  async #fetchPage(state, cursor) {
    const page = await ifFound(read(["list-jobs", this.#tube, state, String(PAGE_SIZE), cursor]));
    const jobs = page?.entries ?? [];
    await Promise.all(
      jobs.map(async (job) => {
        job.preview = this.#previews.get(job.id) ?? (await fetchPreview(job.id));
      }),
    );
    this.#previews = new Map(jobs.map(({ id, preview }) => [id, preview]));
    return { jobs, next: page?.fields.next ?? "0" };
  }

  /**
   * @param {Overview} overview
   * @param {Tube} tube
   */
  async refresh(overview, { name, stats }) {
    /** @param {string} state */
    const total = (state) => stats[`current-jobs-${state}`];
    const state = (this.state ||= STATES.find(total) ?? "ready");
    const cursors = this.#cursors;

    const { jobs, next } = await this.#fetchPage(state, cursors[cursors.length - 1]);
    if (cursors !== this.#cursors) return;
    if (jobs.length === 0 && cursors.length > 1) {
      this.#cursors = ["0"]; // the page has emptied, or its cursor has lapsed
      announceChange();
      return;
    }

    const choices = STATES.map((value) => ({
      value,
      label: [capitalized(value), total(value) > 0 && badge(brief(total(value)), value)],
    }));
    const footer = pager(
      `Page ${cursors.length} · ${count(total(state))} in all, in the order they became ${state}`,
      cursors.length > 1 && (() => this.#turnTo(state, cursors.slice(0, -1))),
      next !== "0" && (() => this.#turnTo(state, [...cursors, next])),
    );
    const hasJobs = jobs.length > 0;
    render(
      this.element,
      h(
        "header",
        {},
        tabs(choices, state, (chosen) => this.#turnTo(chosen)),
        hasJobs && h("div", { class: "row" }, bulkButtons(overview, name, state)),
      ),
      h(
        "div",
        { class: "scroller" },
        hasJobs
          ? table(columns(overview, state), jobs, ({ id }) => id)
          : empty(`No ${state} jobs`, MEANINGS[state]),
      ),
      h("footer", {}, hasJobs && footer),
    );
  }
}
