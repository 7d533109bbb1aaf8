// Policies: the card on a tube's page, and the view of all that are set, patterns included.
import { button } from "../actions.js";
import { fetchOwnPolicies, ifFound, read } from "../api.js";
import { DataTable } from "../data-table.js";
import { ask } from "../dialog.js";
import { h, render } from "../dom.js";
import { count } from "../format.js";
import { card, empty, facts, heading, tubeLink } from "../widgets.js";
import { editPolicies, fetchPolicies, spelled } from "./policy-form.js";

/** @import { Fields, Overview } from "../api.js" */
/** @import { View } from "../main.js" */
/** @import { Column } from "../table.js" */
/** @import { Policy } from "./policy-form.js" */

const COUNTS = ["exhausted", "expired", "deduplicated", "refused"];
const PURPOSE = "Policies add retry limits, backoff, rate limits, expiry, lanes and more.";

/**
 * @param {Policy} policy
 * @param {string | undefined} value
 */
function shown(policy, value) {
  const text = spelled(policy, value);
  return text && policy.kind === "tube" ? tubeLink(text) : text;
}

/** @param {string} name of a tube or a pattern */
function fetchSettings(name) {
  const inForce = ifFound(read(["stats-policy", name])).then((it) => it?.fields ?? {});
  return Promise.all([fetchPolicies(), fetchOwnPolicies(name), inForce]);
}

/**
 * @param {Overview} overview
 * @param {string} tube which need not exist
 */
export async function policyCard(overview, tube) {
  const [policies, own, inForce] = await fetchSettings(tube);
  const active = policies.filter((policy) => spelled(policy, inForce[policy.key]));
  const inherited = () => h("a", { href: "#/policies", class: "muted" }, " (inherited)");
  return card(
    "Policies",
    button(overview, "set-policy", "Edit", () => editPolicies(tube, policies, own, inForce)),
    active.length === 0
      ? empty("None set", PURPOSE)
      : [
          facts(
            active.map((it) => [it.key, [shown(it, inForce[it.key]), !own[it.key] && inherited()]]),
          ),
          facts(COUNTS.map((key) => [`Jobs ${key}`, inForce[key] !== "0" && count(inForce[key])])),
        ],
  );
}

function askForName() {
  const hint = "The tube need not exist yet. mail/* covers all tubes whose names start with mail/.";
  ask({
    title: "Add policies",
    fields: [{ name: "name", label: "Tube or pattern", kind: "pattern", hint }],
    verb: "Next",
    async action({ name }, { form }) {
      const settings = await fetchSettings(name);
      if (form.isConnected) editPolicies(name, ...settings);
      return undefined;
    },
  });
}

/**
 * @param {() => {overview: Overview, policies: Policy[]}} latest
 * @returns {Column<Fields>[]}
 */
function columns(latest) {
  /** @param {Fields} own */
  const rules = (own) =>
    latest().policies.map(
      (it) =>
        own[it.key] &&
        h("span", { class: "rule" }, `${it.key} `, h("b", {}, shown(it, own[it.key]))),
    );
  /** @param {Fields} own */
  const edit = (own) => {
    const { overview, policies } = latest();
    return button(overview, "set-policy", "Edit", () => editPolicies(own.tube, policies, own));
  };
  return [
    {
      title: "Tube or pattern",
      style: "wraps",
      sortBy: ({ tube }) => tube,
      cell: ({ tube }) => (tube.endsWith("*") ? h("code", {}, tube) : tubeLink(tube)),
    },
    { title: "Policies", style: "wraps", cell: rules },
    { title: "", cell: (own) => h("div", { class: "row" }, edit(own)) },
  ];
}

/** @returns {View} */
export function policiesView() {
  /** @type {{overview: Overview, policies: Policy[]}} */
  let latest;
  const summary = "A tube's own value wins, and then that of the longest pattern";
  const top = h("div");
  const table = new DataTable({
    title: "Policies",
    columns: columns(() => latest),
    order: "Tube or pattern",
    keyOf: ({ tube }) => tube,
    whenEmpty: () => empty("None set", PURPOSE),
  });

  return {
    title: "Policies",
    element: h("div", { class: "stack" }, top, table.element),
    async refresh(overview) {
      const [policies, { entries }] = await Promise.all([fetchPolicies(), read(["list-policies"])]);
      const add = button(overview, "set-policy", "Add policies", askForName, "primary");
      latest = { overview, policies };
      render(top, heading("Policies", summary, add));
      table.show(entries);
    },
  };
}
