// The servers of a failover group, and every statistic under the name that `stats` gives it.
import { drainButton } from "../actions.js";
import { read } from "../api.js";
import { h, render } from "../dom.js";
import { bytes, count, duration } from "../format.js";
import { Table } from "../table.js";
import { badge, card, facts, figure, heading } from "../widgets.js";

/** @import { Fields } from "../api.js" */
/** @import { View } from "../main.js" */
/** @import { Column } from "../table.js" */

/** @type {Record<string, string>} */
const ROLE_TONES = { active: "ready", loading: "delayed" };

/** @type {Column<Fields>[]} */
const SERVER_COLUMNS = [
  { title: "Address", style: "wraps", cell: (it) => h("code", {}, it.address) },
  { title: "Role", cell: (it) => badge(it.role, ROLE_TONES[it.role]) },
  { title: "Version", cell: (it) => it.version },
  { title: "Lag", style: "number", cell: (it) => figure(Number(it.lag), bytes) },
];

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
  const [top, statistics] = [h("div"), h("div", { class: "masonry" })];
  const servers = new Table((/** @type {Fields} */ it) => it.address, Infinity);
  const failover = card("Failover group", null, servers.element);

  failover.hidden = true;
  return {
    title: "Server",
    element: h("div", { class: "stack" }, top, failover, statistics),
    async refresh(overview) {
      const { entries } = await read(["list-servers"]);
      const all = Object.entries({ ...overview.facts, ...overview.stats });
      const cards = GROUPS.toReversed().map((group) => {
        const members = all.filter(([key]) => GROUPS.find(([, it]) => it.test(key)) === group);
        return card(group[0], null, facts(members.map(([key, it]) => [key, shown(key, it)])));
      });
      const subtitle = `${overview.facts.hostname} · your role is ${overview.role}`;
      render(top, heading("Server", subtitle, drainButton(overview)));
      failover.hidden = entries.length === 0;
      servers.show({ columns: SERVER_COLUMNS, rows: entries, whenEmpty: null });
      render(statistics, cards);
    },
  };
}
