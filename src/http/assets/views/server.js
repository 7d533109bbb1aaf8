// Every statistic of the server, under the name that `stats` gives it.
import { drainButton } from "../actions.js";
import { h, render } from "../dom.js";
import { bytes, count, duration } from "../format.js";
import { card, facts, heading } from "../widgets.js";

/** @import { View } from "../main.js" */

/** @type {[string, RegExp][]} a statistic is in the first group that it matches */
const GROUPS = [
  ["Commands", /^cmd-/],
  ["Log", /^binlog-/],
  ["Connections", /connections|producers|workers|waiting/],
  ["Jobs", /job|tubes|draining/],
  ["Process", /./],
];

/**
 * @param {string} key
 * @param {number | string} value
 */
function shown(key, value) {
  if (typeof value === "string" || key === "pid") return String(value);
  if (key === "draining") return value ? "yes" : "no";
  if (key === "uptime") return duration(value);
  if (key.startsWith("rusage")) return `${value.toFixed(2)}s`;
  return /size|memory/.test(key) ? bytes(value) : count(value);
}

/** @returns {View} */
export function serverView() {
  const element = h("div", { class: "stack" });
  return {
    title: "Server",
    element,
    refresh(overview) {
      const all = Object.entries({ ...overview.facts, ...overview.stats });
      const cards = GROUPS.toReversed().map((group) => {
        const members = all.filter(([key]) => GROUPS.find(([, it]) => it.test(key)) === group);
        return card(group[0], null, facts(members.map(([key, it]) => [key, shown(key, it)])));
      });
      const subtitle = `${overview.facts.hostname} · your role is ${overview.role}`;
      render(
        element,
        heading("Server", subtitle, drainButton(overview)),
        h("div", { class: "masonry" }, cards),
      );
    },
  };
}
