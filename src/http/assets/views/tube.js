// One tube: its figures, its lanes, its jobs and its policies.
import { flushButton, pauseButton, putButton } from "../actions.js";
import { currentPath, amend } from "../address.js";
import { fetchTubes } from "../api.js";
import { charts } from "../charts.js";
import { h, render } from "../dom.js";
import { KINDS } from "../fields.js";
import { brief, capitalized, duration, plural } from "../format.js";
import { STATES, badge, empty, heading, stateTiles, tabs, tile, tubeLink } from "../widgets.js";
import { JobList } from "./job-list.js";
import { Lanes } from "./lanes.js";
import { policyCard } from "./policies.js";
import { tubeBadges } from "./tubes.js";

/** @import { Overview, Tube } from "../api.js" */
/** @import { View } from "../main.js" */

/** Empty until one has been chosen. */
function shownState() {
  return STATES.find((state) => state === currentPath()[2]) ?? "";
}

/**
 * @param {Overview} overview
 * @param {Tube} tube
 */
function summary(overview, tube) {
  const { name, stats } = tube;
  const age = stats["current-jobs-ready"] ? duration(stats["next-ready-age"]) : "–";
  const parent = name.slice(0, stats["parent-length"]);
  return [
    heading(
      [name, ...tubeBadges(tube)],
      [
        parent && ["A lane of ", tubeLink(parent), " · "],
        `${plural(stats["total-jobs"], "job")} put · ${brief(stats["cmd-delete"])} deleted`,
      ],
      pauseButton(overview, tube),
      flushButton(overview, tube, shownState),
      putButton(overview, name),
    ),
    h(
      "dl",
      { class: "tiles" },
      stateTiles(stats),
      tile("Workers", brief(stats.workers), `${brief(stats["current-waiting"])} waiting`),
      tile("Waited", age, "by the next job"),
    ),
  ];
}

/**
 * @param {string} name
 * @param {HTMLElement | false} put
 */
function absence(name, put) {
  const advice = "A tube lasts only while it has a job, a policy or a connection.";
  return [
    heading(name, "", put),
    h("div", { class: "card" }, empty("There is no such tube now", advice)),
  ];
}

/**
 * @param {JobList} jobs
 * @param {Tube} tube
 */
function showTabs(jobs, tube) {
  const choices = STATES.map((value) => {
    const total = tube.stats[`own-${value}`];
    return { value, label: [capitalized(value), total > 0 && badge(brief(total), value)] };
  });
  /** @param {string} state */
  const choose = (state) => {
    jobs.turnTo({}, ["tubes", tube.name, state]);
    showTabs(jobs, tube);
  };
  const remark = h("span", { class: "muted" }, "Without its lanes' jobs");
  jobs.showLead([tabs(choices, shownState(), choose), tube.stats.lanes > 0 && remark]);
}

/**
 * @param {string} name
 * @returns {View}
 */
export function tubeView(name) {
  if (!KINDS.tube.parse(name)) {
    return { title: name, element: h("div", { class: "stack" }, absence(name, false)) };
  }
  const top = h("div", { class: "stack" });
  const plots = charts(name);
  const lanes = new Lanes();
  const jobs = new JobList(() => ({ tube: name, state: shownState() }));
  const policies = h("div");
  const lists = h("div", { class: "stack" }, lanes.element, jobs.element);
  const aside = h("div", { class: "stack" }, plots.cards, policies);

  return {
    title: name,
    element: h("div", { class: "stack" }, top, h("div", { class: "with-aside" }, lists, aside)),
    walksJobs: () => jobs.walksJobs(),
    close: plots.close,
    async refresh(overview) {
      const [tube] = await fetchTubes(name);
      if (tube && !shownState()) {
        amend({}, ["tubes", name, STATES.find((state) => tube.stats[`own-${state}`]) ?? "ready"]);
      }
      const [card] = await Promise.all([
        policyCard(overview, name),
        plots.refresh(overview),
        lanes.refresh(tube?.stats.lanes > 0 && name),
        tube && jobs.refresh(overview),
      ]);
      jobs.element.hidden = !tube;
      if (tube) showTabs(jobs, tube);
      render(policies, card);
      render(top, tube ? summary(overview, tube) : absence(name, putButton(overview, name)));
    },
  };
}
