// A tube's policies, and the form that edits them. The server's own help says which there are.
import { INPUTS, button } from "../actions.js";
import { Refusal, change, explain, ifFound, read, readLines } from "../api.js";
import { ask } from "../dialog.js";
import { count, duration } from "../format.js";
import { card, empty, facts, tubeLink } from "../widgets.js";

/** @import { Fields, Overview } from "../api.js" */
/** @import { Field } from "../dialog.js" */
/** @import { Content } from "../dom.js" */
/** @typedef {{key: string, kind: string, help: string}} Policy */

const COUNTS = ["exhausted", "expired", "deduplicated", "refused"];

/** @type {Policy[] | undefined} */
let known;

async function fetchPolicies() {
  known ??= (await readLines(["help", "set-policy"])).flatMap((line) => {
    const [, key, kind, help] = /^ {2}(\S+) +<?(\w+)>? +(.+)$/.exec(line) ?? [];
    return key ? [{ key, kind, help }] : [];
  });
  return known;
}

/**
 * @param {Policy} policy
 * @param {string} value empty for off
 * @returns {Field}
 */
function fieldOf({ key, kind, help }, value) {
  const field = { name: key, label: key, hint: help, value, width: "half" };
  if (kind === "count" || kind === "seconds" || kind === "tube") {
    return { ...field, attributes: { ...INPUTS[kind], placeholder: `Off (${kind})` } };
  }
  return {
    ...field,
    choices: [
      ["", "Off"],
      ["on", "On"],
    ],
  };
}

/**
 * @param {string} tube
 * @param {Policy} policy
 * @param {string} value
 */
async function set(tube, { key, kind }, value) {
  try {
    await change(["set-policy", tube, key, value || "off"]);
  } catch (error) {
    const rule = kind === "tube" ? "Tubes may not form a cycle." : "It must be 1 to 4,294,967,295.";
    const isInvalid = error instanceof Refusal && error.status === 400;
    throw new Refusal(400, `${key} was not set. ${isInvalid ? rule : explain(error)}`);
  }
}

/**
 * @param {string} tube
 * @param {Policy[]} policies
 * @param {Fields} values
 */
function edit(tube, policies, values) {
  const saved = { ...values };
  ask({
    title: `Policies of ${tube}`,
    fields: policies.map((policy) => fieldOf(policy, saved[policy.key])),
    verb: "Save",
    async action(wanted) {
      for (const policy of policies.filter(({ key }) => wanted[key] !== saved[key])) {
        await set(tube, policy, wanted[policy.key]);
        saved[policy.key] = wanted[policy.key];
      }
      return `Saved the policies of ${tube}.`;
    },
  });
}

/**
 * @param {Policy} policy
 * @param {string} value
 * @returns {Content}
 */
function shown({ kind }, value) {
  if (kind === "tube") return tubeLink(value);
  if (kind === "seconds") return value.includes(".") ? `${value}s` : duration(value);
  return kind === "count" ? count(value) : value;
}

/**
 * @param {Overview} overview
 * @param {string} tube
 */
export async function policyCard(overview, tube) {
  const policies = await fetchPolicies();
  const fields = (await ifFound(read(["stats-policy", tube])))?.fields;
  if (!fields) return undefined;

  const values = Object.fromEntries(
    policies.map(({ key }) => [key, fields[key] === "off" ? "" : fields[key]]),
  );
  const active = policies.filter(({ key }) => values[key]);
  return card(
    "Policies",
    button(overview, "set-policy", "Edit", () => edit(tube, policies, values)),
    active.length === 0
      ? empty("None set", "Policies add retry limits, backoff, rate limits, expiry and more.")
      : [
          facts(active.map((policy) => [policy.key, shown(policy, values[policy.key])])),
          facts(COUNTS.map((key) => [`Jobs ${key}`, fields[key] !== "0" && count(fields[key])])),
        ],
  );
}
