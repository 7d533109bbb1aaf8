// A card that pages through a selection of jobs, searches their bodies, and acts on them.
import { addressOf, amend, parameter } from "../address.js";
import { asPreview, asText } from "../body.js";
import { h, render } from "../dom.js";
import { bytes, duration } from "../format.js";
import { jobButtons, selectionButtons } from "../job-actions.js";
import { fetchJobs, isWholeList } from "../jobs.js";
import { Pager, Table, pageNumber } from "../table.js";
import { badge, empty, figure, holderLink, jobLink, tubeLink } from "../widgets.js";

/** @import { Parameters } from "../address.js" */
/** @import { Overview } from "../api.js" */
/** @import { Content } from "../dom.js" */
/** @import { Job, Selection } from "../jobs.js" */
/** @import { Column } from "../table.js" */

const PAGE_SIZE = 20;
const LONGEST_MATCH = 200;

/** @type {Record<string, string>} */
const MEANINGS = {
  ready: "Jobs wait here for a worker.",
  reserved: "Jobs are here while a worker holds them.",
  delayed: "Jobs wait here until their delay is over.",
  buried: "Jobs that failed are set aside here until they are retried or kicked.",
};

/** @param {Job} job */
function contents({ className, preview, isExcerpt, cause, note = [] }) {
  return [
    h(
      "div",
      {},
      className && h("strong", { title: className }, `${className.split("\\").at(-1)} `),
      h("code", { class: className && "muted" }, isExcerpt && "…", asPreview(preview)),
    ),
    cause && h("div", { class: "note" }, badge(cause, "buried"), asText(Uint8Array.from(note))),
  ];
}

/**
 * @param {Overview} overview
 * @param {Selection} selection
 * @returns {Column<Job>[]}
 */
function columns(overview, { tube, state }) {
  const style = "number optional";
  /** @type {(Column<Job> | false)[]} */
  const all = [
    { title: "Id", cell: ({ id }) => jobLink(id) },
    !tube && { title: "Tube", style: "clips", cell: (job) => tubeLink(job.tube, job.state) },
    !state && { title: "State", style: "optional", cell: (job) => badge(job.state, job.state) },
    { title: "Body", style: "fills", cell: contents },
    { title: "Size", style, cell: ({ size }) => bytes(size) },
    { title: "Priority", style, cell: ({ priority }) => String(priority) },
    { title: "Tries", style, cell: ({ reserves }) => figure(reserves) },
    state === "delayed" || state === "reserved"
      ? { title: "Time left", style, cell: ({ timeLeft }) => duration(timeLeft) }
      : { title: "Age", style, cell: ({ age }) => duration(age) },
    state === "reserved" && {
      title: "Held for",
      style: "number",
      cell: ({ heldFor = 0 }) => duration(heldFor),
    },
    state === "reserved"
      ? { title: "Held by", cell: ({ connection = "0" }) => holderLink(connection) }
      : {
          title: "",
          style: "optional",
          cell: (job) => h("div", { class: "row" }, jobButtons(overview, job, Boolean(job.cause))),
        },
  ];
  return all.filter((column) => column !== false);
}

/** @param {Selection} selection */
function nothingIn({ tube, state = "", match }) {
  if (!match) return empty(`No ${state} jobs`, MEANINGS[state] ?? "There are none left.");
  const everywhere = h("a", { href: addressOf(["jobs"], { match }) }, "Search all jobs");
  return empty("No matches", [`No body here contains “${match}”. `, tube && everywhere]);
}

/** @param {Selection} selection */
function order(selection) {
  if (!selection.tube || !selection.state) return ", by id";
  return selection.state === "reserved"
    ? ", longest held first"
    : `, in the order they became ${selection.state}`;
}

export class JobList {
  #lead = h("div", { class: "row lead" });
  #buttons = h("div", { class: "row bulk" });
  #table = new Table((/** @type {Job} */ job) => job.id, PAGE_SIZE);
  #pager = new Pager(PAGE_SIZE, (page) => this.turnTo({ page }));
  #scope;

  /** @param {() => Selection} scope what the search narrows */
  constructor(scope) {
    const label = "Search bodies";
    const attributes = { placeholder: label, "aria-label": label, maxlength: LONGEST_MATCH };
    const input = h("input", { type: "search", autocapitalize: "off", ...attributes });
    const search = h("form", { role: "search", class: "row controls" }, input);

    input.value = parameter("match");
    input.oninput = () => input.value || search.requestSubmit();
    search.onsubmit = (event) => {
      event.preventDefault();
      this.turnTo({ match: input.value });
    };
    this.#scope = scope;
    this.element = h(
      "section",
      { class: "card", "aria-label": "Jobs" },
      h("header", {}, this.#lead, search, this.#buttons),
      this.#table.element,
      this.#pager.element,
    );
  }

  /** @returns {Selection} */
  get selection() {
    return { ...this.#scope(), match: parameter("match") };
  }

  /** @param {Content} content what heads the card */
  showLead(content) {
    render(this.#lead, content);
  }

  /**
   * The old rows and their buttons go at once, so that nothing acts on what was shown before.
   * @param {Parameters} parameters
   * @param {string[]} [path]
   */
  turnTo(parameters, path) {
    const { element } = this.#table;
    amend({ page: "", ...parameters }, path);
    element.style.minHeight = `${element.offsetHeight}px`; // the pager stays under the pointer
    render(this.#buttons);
    this.#table.reset();
    this.#table.show({ columns: [], rows: [], whenEmpty: empty("Loading…", "") });
    dispatchEvent(new Event("selection-changed"));
  }

  /**
   * @param {Overview} overview
   * @returns {Promise<void>}
   */
  async refresh(overview) {
    const { selection } = this;
    const page = pageNumber(parameter("page"));
    const { jobs, total } = await fetchJobs(selection, (page - 1) * PAGE_SIZE, PAGE_SIZE);
    if (page > this.#pager.lastPage(total)) {
      amend({ page: this.#pager.lastPage(total) });
      return this.refresh(overview);
    }

    const haveFailed = jobs.every(({ cause }) => cause);
    render(this.#buttons, total > 0 && selectionButtons(overview, selection, haveFailed));
    this.#pager.show(page, total, order(selection));
    this.#table.element.style.minHeight = "";
    this.#table.show({
      columns: columns(overview, selection),
      rows: jobs,
      whenEmpty: nothingIn(selection),
    });
  }

  walksJobs() {
    return !isWholeList(this.selection);
  }
}
