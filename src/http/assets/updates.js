// Keeps the view up to date, and says truthfully whether it is.
//
// A heartbeat asks for the overview each second. It is small and soon gives up, so a lost server
// and its return both show quickly, however long the view's own requests take. After each beat the
// view is refreshed, unless it is still at it, or resting after much work.
import { Refusal, abortReads, explain, fetchOverview, shownServer } from "./api.js";
import { byId, h, render } from "./dom.js";

/** @import { Overview } from "./api.js" */
/** @import { View } from "./main.js" */

const PERIOD_MS = 1000;
const LATE_MS = 2500;
const HEARTBEAT_PATIENCE_MS = 5000;
/** After a refresh, the page rests for this many times as long as that took. */
const REST_PER_WORK = { usual: 2, walk: 10 };
const RESTARTED = 412;
const LABELS = { live: "Live", frozen: "Frozen", waiting: "Waiting", offline: "Offline" };

/**
 * @typedef {object} Events
 * @property {(overview: Overview) => void} onOverview
 * @property {() => void} onRestart
 * @property {(refusal: Refusal) => void} onBarred
 * @property {() => void} onRefreshed
 */

/** One heartbeat, or one refresh of the view. A new round replaces the one that is under way. */
class Round {
  startedAt = performance.now();
  isOver = false;
  /** Whether the operator asked for it, so that it runs even while updates are frozen. */
  isAsked = false;
  controller = new AbortController();

  get age() {
    return performance.now() - this.startedAt;
  }
}

export class Updates {
  #isFrozen = false;
  /** @type {Overview | undefined} */
  #overview;
  /** @type {View | undefined} */
  #view;
  /** @type {Round | undefined} */
  #beat;
  /** @type {Round | undefined} */
  #refresh;
  #beatTimer = 0;
  #restsUntil = 0;
  #isAsked = false;
  #failures = { beat: "", refresh: "" };
  #events;

  /** @param {Events} events */
  constructor(events) {
    this.#events = events;
    setInterval(() => this.#showState(), PERIOD_MS / 4);
    document.addEventListener("visibilitychange", () => this.#view && this.#startBeat());
  }

  /**
   * Starts on a view, or on the same one afresh, and drops whatever was being read for it.
   * @param {View} view
   */
  follow(view) {
    this.#dropRefresh();
    this.#view = view;
    this.#failures.refresh = "";
    this.#isAsked = true;
    if (this.#overview && !this.#failures.beat) this.#startRefresh();
    else this.#startBeat();
  }

  /** Stops, and forgets all that the server has said. */
  stop() {
    this.#dropRefresh();
    this.#beat?.controller.abort();
    clearTimeout(this.#beatTimer);
    this.#view = this.#overview = this.#beat = undefined;
    this.#failures = { beat: "", refresh: "" };
    this.#showState();
  }

  /** Updates at once, even while frozen. */
  now() {
    this.#isAsked = true;
    if (this.#view) this.#startBeat();
  }

  toggleFrozen() {
    this.#isFrozen = !this.#isFrozen;
    if (!this.#isFrozen) this.now();
    else if (!this.#refresh?.isAsked) this.#dropRefresh();
    this.#showState();
  }

  #dropRefresh() {
    abortReads();
    this.#refresh = undefined;
  }

  /**
   * @param {unknown} error
   * @param {"beat" | "refresh"} source
   */
  #fail(error, source) {
    if (error instanceof Refusal && (error.status === 401 || error.status === 403)) {
      this.#events.onBarred(error);
    } else if (!(error instanceof Refusal && error.status === RESTARTED)) {
      if (error instanceof TypeError) console.error(error); // from the network, or a bug
      this.#failures[source] = explain(error);
      this.#isAsked ||= source === "refresh";
    }
  }

  async #startBeat() {
    this.#beat?.controller.abort();
    clearTimeout(this.#beatTimer);
    const round = (this.#beat = new Round());
    const { signal } = round.controller;

    try {
      const patience = AbortSignal.timeout(HEARTBEAT_PATIENCE_MS);
      this.#take(await fetchOverview(AbortSignal.any([signal, patience])));
    } catch (error) {
      if (signal.aborted) return;
      this.#dropRefresh();
      this.#fail(error, "beat");
    }
    round.isOver = true;
    this.#showState();
    if (round === this.#beat && !document.hidden) {
      this.#beatTimer = setTimeout(() => this.#startBeat(), PERIOD_MS - Math.min(round.age, 500));
    }
  }

  /** @param {Overview} overview */
  #take(overview) {
    const hasRestarted = shownServer.run && shownServer.run !== overview.facts.id;
    const isDue = !this.#isFrozen && performance.now() >= this.#restsUntil;

    Object.assign(shownServer, { run: overview.facts.id, receipts: overview.receipts });
    this.#overview = overview;
    this.#failures.beat = "";
    this.#events.onOverview(overview);
    if (hasRestarted) this.#events.onRestart();
    else if ((this.#isAsked || isDue) && (this.#refresh?.isOver ?? true)) this.#startRefresh();
  }

  async #startRefresh() {
    const [view, overview] = [this.#view, this.#overview];
    if (!view || !overview) return;
    const round = (this.#refresh = new Round());

    round.isAsked = this.#isAsked;
    this.#isAsked = false;
    try {
      await view.refresh?.(overview);
      if (round !== this.#refresh) return;
      this.#failures.refresh = "";
      this.#events.onRefreshed();
    } catch (error) {
      if (round !== this.#refresh) return;
      this.#fail(error, "refresh");
    }
    round.isOver = true;
    this.#restsUntil =
      performance.now() + round.age * REST_PER_WORK[view.walksJobs?.() ? "walk" : "usual"];
    this.#showState();
  }

  #showState() {
    const failure = this.#failures.beat || this.#failures.refresh;
    const isLate = [this.#beat, this.#refresh].some((it) => it && !it.isOver && it.age > LATE_MS);
    const { obstacle, stats } = this.#overview ?? {};
    const usual = this.#isFrozen ? "frozen" : "live";
    const state = failure ? "offline" : isLate || !stats ? "waiting" : usual;
    const notice = failure
      ? `${failure} What is shown may be out of date. Trying again…`
      : obstacle && `New jobs are being refused: ${obstacle}.`;

    document.body.dataset.state = this.#view ? state : "barred";
    render(byId("live"), LABELS[state]);
    const tone = !failure && stats?.draining ? "delayed" : "buried";
    render(byId("notice"), notice && h("p", { class: tone }, notice));
  }
}
