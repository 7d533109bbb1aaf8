// The form that edits the policies of a tube or a pattern. The server's help says which there are.
import { Problem, Refusal, fetchOwnPolicies, read, readLines } from "../api.js";
import { ask } from "../dialog.js";
import { controlOf } from "../fields.js";
import { capitalized, count, exactDuration, plural } from "../format.js";

/** @import { Fields } from "../api.js" */
/** @import { Context } from "../dialog.js" */
/** @import { Field } from "../fields.js" */
/** @typedef {{key: string, kind: Field["kind"], help: string}} Policy a switch has no kind */

/** @type {Policy[] | undefined} */
let known;

export async function fetchPolicies() {
  /** @type {Field["kind"][]} */
  const kinds = ["count", "seconds", "tube", "rate"];
  known ??= (await readLines(["help", "set-policy"])).flatMap((line) => {
    const [, key, label, help] = /^ {2}(\S+) +(\S+) +(.+)$/.exec(line) ?? [];
    const kind = kinds.find((it) => label === `<${it}>`);
    return key ? [{ key, kind, help }] : [];
  });
  return known;
}

/**
 * A value as the page shows it, which is also how it can be typed. Empty if it is off.
 * @param {Policy} policy
 * @param {string | undefined} value
 */
export function spelled({ kind }, value) {
  if (!value || value === "off") return "";
  const [amount, period] = value.split("/");
  if (kind === "seconds") return exactDuration(value);
  if (kind === "rate") return `${count(amount)}/${exactDuration(period ?? 1)}`;
  return kind === "count" ? count(value) : value;
}

/**
 * @param {Policy} policy
 * @param {string | undefined} own
 * @param {string | undefined} inForce
 * @returns {Field}
 */
function fieldOf(policy, own, inForce) {
  const { key, kind, help } = policy;
  const inherited = !own && spelled(policy, inForce);
  const placeholder = inherited ? `${inherited} (inherited)` : "Off";
  const field = { name: key, label: key, hint: help, value: spelled(policy, own), width: "half" };
  /** @type {[string, string][]} */
  const choices = [
    ["", placeholder],
    ["on", "On"],
  ];
  return kind
    ? { ...field, kind, isOptional: true, attributes: { placeholder } }
    : { ...field, choices };
}

/**
 * Stops the save if someone else has changed a key since `seen`, and takes that change into the form
 * unless the operator has changed the same key.
 * @param {string} name
 * @param {Policy[]} policies
 * @param {Fields} seen is brought up to date
 * @param {Fields} wanted
 * @param {Context} context
 */
async function checkForOtherEdits(name, policies, seen, wanted, { form, warn }) {
  const current = await fetchOwnPolicies(name);
  const news = policies.flatMap((policy) => {
    const { key } = policy;
    const control = controlOf(form, key);
    if (current[key] === seen[key] || !control) return [];
    if (wanted[key] === (seen[key] ?? "")) control.value = spelled(policy, current[key]);
    seen[key] = current[key];
    return [`${key} is now ${spelled(policy, current[key]) || "off"}`];
  });
  const text = `Someone else has changed these policies meanwhile: ${news.join(", ")}.`;
  if (news.length > 0) warn({ topic: text, text, verb: "Save anyway" });
}

/**
 * Has the server check the change, and warns if it would delete jobs.
 * @param {string} name
 * @param {string[][]} pairs of key and value
 * @param {Context} context
 */
async function checkChange(name, pairs, { warn }) {
  const { fields } = await read(["check-policy", name, ...pairs.flat()]).catch((error) => {
    if (!(error instanceof Refusal && error.status === 400)) throw error;
    const words = error.message.split(/[^\w-]+/);
    const key = words.find((word) => pairs.some(([changed]) => changed === word));
    throw new Problem(`${capitalized(error.message)}. Nothing was saved.`, key);
  });
  const jobs = plural(fields.deletes, "job");
  const text = `This deletes ${jobs} at once, for being past the ttl with no dead-letter tube.`;
  if (fields.deletes !== "0") {
    warn({ topic: "deletes", text, verb: `Delete ${jobs} and save`, count: +fields.deletes });
  }
}

/**
 * @param {string} name of a tube, which need not exist, or a pattern
 * @param {Policy[]} policies
 * @param {Fields} own
 * @param {Fields} inForce
 */
export function editPolicies(name, policies, own, inForce = {}) {
  const seen = { ...own };
  ask({
    title: `Policies of ${name}`,
    fields: policies.map((it) => fieldOf(it, seen[it.key], inForce[it.key])),
    verb: "Save",
    async action(wanted, context) {
      await checkForOtherEdits(name, policies, seen, wanted, context);
      const changed = policies.filter(({ key }) => wanted[key] !== (seen[key] ?? ""));
      const pairs = changed.map(({ key }) => [key, wanted[key] || "off"]);
      if (pairs.length === 0) return `The policies of ${name} are unchanged.`;

      await checkChange(name, pairs, context);
      await context.attempt.change(["set-policy", name, ...pairs.flat()]);
      return `Saved the policies of ${name}.`;
    },
  });
}
