// One tube: its figures, its jobs and its policies.
import { flushButton, pauseButton, putButton } from "../actions.js";
import { fetchTubes } from "../api.js";
import { charts } from "../charts.js";
import { h, render } from "../dom.js";
import { brief, duration, plural } from "../format.js";
import { History } from "../history.js";
import { empty, heading, stateTiles, tile } from "../widgets.js";
import { JobList } from "./job-list.js";
import { policyCard } from "./policies.js";
import { tubeBadges } from "./tubes.js";

/** @import { Overview, Tube } from "../api.js" */
/** @import { View } from "../main.js" */

/**
 * @param {Overview} overview
 * @param {Tube} tube
 * @param {string} state that is being browsed
 */
function summary(overview, tube, state) {
  const { name, stats } = tube;
  const age = stats["current-jobs-ready"] ? duration(stats["next-ready-age"]) : "–";
  return [
    heading(
      [name, ...tubeBadges(tube)],
      `${plural(stats["total-jobs"], "job")} put · ${brief(stats["cmd-delete"])} deleted`,
      pauseButton(overview, tube),
      flushButton(overview, tube, state),
      putButton(overview, name),
    ),
    h(
      "dl",
      { class: "tiles" },
      stateTiles(stats),
      tile(
        "Watchers",
        brief(stats["current-watching"]),
        `${brief(stats["current-waiting"])} waiting`,
      ),
      tile("Waited", age, "by the next job"),
    ),
  ];
}

/**
 * @param {Overview} overview
 * @param {string} name
 */
function absence(overview, name) {
  const advice = "A tube lasts only while it has a job, a policy or a connection.";
  return [
    heading(name, "", putButton(overview, name)),
    h("div", { class: "card" }, empty("There is no such tube now", advice)),
  ];
}

/**
 * @param {string} name
 * @param {string} [state]
 * @returns {View}
 */
export function tubeView(name, state) {
  const top = h("div", { class: "stack" });
  const history = new History();
  const plots = charts(history);
  const jobs = new JobList(name, state);
  const policies = h("div");
  const aside = h("div", { class: "stack" }, plots.cards, policies);
  const details = h("div", { class: "with-aside", hidden: true }, jobs.element, aside);

  return {
    title: name,
    element: h("div", { class: "stack" }, top, details),
    close: plots.close,
    async refresh(overview) {
      const [tube] = await fetchTubes(name);
      if (tube) {
        history.record(tube.stats, overview.clock);
        const [card] = await Promise.all([
          policyCard(overview, name),
          jobs.refresh(overview, tube),
        ]);
        render(policies, card);
        plots.refresh();
      } else {
        history.interrupt();
      }
      details.hidden = !tube;
      render(top, tube ? summary(overview, tube, jobs.state) : absence(overview, name));
    },
  };
}
