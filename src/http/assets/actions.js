// The buttons that change something. Each is there only for a role that may run its command.
import { Refusal, change } from "./api.js";
import { ask, perform } from "./dialog.js";
import { h } from "./dom.js";
import { bytes, capitalized, count, duration, plural } from "./format.js";
import { STATES, jobLink } from "./widgets.js";

/** @import { Fields, Overview, Tube } from "./api.js" */
/** @import { Field } from "./dialog.js" */

const ALL = "18446744073709551615";

export const INPUTS = {
  count: { inputmode: "numeric", pattern: "[0-9]{1,10}", title: "A whole number" },
  seconds: {
    inputmode: "decimal",
    pattern: String.raw`[0-9]{1,10}(\.[0-9]{1,3})?`,
    title: "Seconds, with up to three decimals",
  },
  tube: {
    autocapitalize: "off",
    pattern: String.raw`(?!-)[A-Za-z0-9\-+\/;.$_\(\)]{1,200}`,
    title: "Up to 200 letters, digits and - + / ; . $ _ ( ), not starting with -",
  },
};

/**
 * @param {keyof typeof INPUTS} kind
 * @param {string} name
 * @param {string} label
 * @param {Partial<Field>} more
 * @returns {Field}
 */
function required(kind, name, label, more = {}) {
  return { name, label, attributes: { required: true, ...INPUTS[kind] }, ...more };
}

/** @type {Field} */
const BOUND = {
  name: "bound",
  label: "How many",
  attributes: { ...INPUTS.count, placeholder: "All" },
};

/**
 * @param {Overview} overview
 * @param {string} command
 * @param {string} label
 * @param {() => unknown} click
 * @param {string} [style]
 */
export function button(overview, command, label, click, style) {
  const attributes = { class: style, "data-key": command, click };
  return overview.commands.includes(command) && h("button", attributes, label);
}

/**
 * @param {Overview} overview
 * @param {string} usual the tube to offer
 */
export function putButton(overview, usual) {
  const limit = overview.stats["max-job-size"];
  const fields = [
    required("tube", "tube", "Tube", { value: usual }),
    { name: "body", label: "Body", isLong: true, attributes: { rows: 7, autofocus: true } },
    required("count", "priority", "Priority", {
      value: "1024",
      width: "third",
      hint: "0 is first",
    }),
    required("seconds", "delay", "Delay", { value: "0", width: "third", hint: "Seconds" }),
    required("count", "ttr", "Time to run", { value: "60", width: "third", hint: "Seconds" }),
  ];
  /** @param {Fields} values */
  const action = async ({ tube, priority, delay, ttr, body: text }) => {
    const body = new TextEncoder().encode(text);
    if (body.length > limit) throw new Refusal(413, `A job may be ${bytes(limit)} at most.`);
    const id = await change(["put", priority, delay, ttr, String(body.length)], { tube, body });
    return ["Put job ", jobLink(id), ` in ${tube}.`];
  };
  const open = () => ask({ title: "Put a job", fields, verb: "Put", action });
  return button(overview, "put", "Put job", open, "primary");
}

/**
 * @param {Overview} overview
 * @param {Fields} job
 */
export function jobButtons(overview, { id, state }) {
  const kick = () => perform(() => change(["kick-job", id]).then(() => `Kicked job ${id}.`));
  const move = () =>
    ask({
      title: `Move job ${id}`,
      text: "It keeps its id, state and history.",
      fields: [required("tube", "to", "To tube")],
      verb: "Move",
      action: ({ to }) => change(["move-job", id, to]).then(() => `Moved job ${id} to ${to}.`),
    });
  const remove = () =>
    ask({
      title: `Delete job ${id}?`,
      text: "This cannot be undone.",
      verb: "Delete",
      isDangerous: true,
      action: () => change(["delete", id]).then(() => `Deleted job ${id}.`),
    });

  if (state === "reserved") return [];
  return [
    state !== "ready" && button(overview, "kick-job", "Kick", kick),
    button(overview, "move-job", "Move", move),
    button(overview, "delete", "Delete", remove, "danger"),
  ];
}

/**
 * For the jobs of one tube in one state.
 * @param {Overview} overview
 * @param {string} tube
 * @param {string} state
 */
export function bulkButtons(overview, tube, state) {
  /** @param {string} number */
  const jobs = (number) => plural(number, `${state} job`);
  const kick = () =>
    ask({
      title: `Kick ${state} jobs`,
      text: `They become ready in ${tube}.`,
      fields: [BOUND],
      verb: "Kick",
      action: async ({ bound }) =>
        `Kicked ${jobs(await change(["kick-tube", tube, state, bound || ALL]))}.`,
    });
  const move = () =>
    ask({
      title: `Move ${state} jobs`,
      text: "Each keeps its id, state and history.",
      fields: [required("tube", "to", "To tube"), BOUND],
      verb: "Move",
      action: async ({ to, bound }) =>
        `Moved ${jobs(await change(["move-jobs", tube, to, state, bound || ALL]))} to ${to}.`,
    });
  return [
    ["buried", "delayed"].includes(state) && button(overview, "kick-tube", "Kick all…", kick),
    state !== "reserved" && button(overview, "move-jobs", "Move all…", move),
  ];
}

/**
 * @param {Overview} overview
 * @param {Tube} tube
 * @param {string} shown the state to offer
 */
export function flushButton(overview, { name, stats }, shown) {
  /** @type {[string, string][]} */
  const choices = STATES.map((state) => [
    state,
    `${capitalized(state)} (${count(stats[`current-jobs-${state}`])})`,
  ]);
  choices.push(["", "All that are not reserved"]);
  const open = () =>
    ask({
      title: `Flush ${name}?`,
      text: "The jobs are deleted. This cannot be undone.",
      fields: [{ name: "state", label: "Jobs to delete", choices, value: shown }],
      verb: "Flush",
      isDangerous: true,
      action: async ({ state }) =>
        `Deleted ${plural(await change(["flush-tube", name, ...(state ? [state] : [])]), "job")}.`,
    });
  return button(overview, "flush-tube", "Flush", open, "danger");
}

/**
 * @param {Overview} overview
 * @param {Tube} tube
 */
export function pauseButton(overview, { name, stats }) {
  /** @param {string} seconds */
  const pause = async (seconds) => {
    await change(["pause-tube", name, seconds]);
    return Number(seconds) ? `Paused ${name} for ${duration(seconds)}.` : `Resumed ${name}.`;
  };
  const open = () =>
    ask({
      title: `Pause ${name}`,
      text: "Workers get none of its jobs meanwhile. Puts go on.",
      fields: [required("seconds", "seconds", "Seconds", { value: "3600" })],
      verb: "Pause",
      action: ({ seconds }) => pause(seconds),
    });
  return stats.pause > 0
    ? button(overview, "pause-tube", "Resume", () => perform(() => pause("0")))
    : button(overview, "pause-tube", "Pause", open);
}

/** @param {Overview} overview */
export function drainButton(overview) {
  const undrain = () => perform(() => change(["undrain"]).then(() => "Taking new jobs again."));
  const drain = () =>
    ask({
      title: "Drain the server?",
      text: "Every put is refused until you stop. Workers go on.",
      verb: "Drain",
      isDangerous: true,
      action: () => change(["drain"]).then(() => "Draining."),
    });
  return overview.stats.draining
    ? button(overview, "undrain", "Stop draining", undrain)
    : button(overview, "drain", "Drain", drain, "danger");
}

/**
 * @param {Overview} overview
 * @param {Fields} connection
 */
export function closeButton(overview, { id, address }) {
  const open = () =>
    ask({
      title: `Close connection ${id}?`,
      text: `The jobs that ${address} holds go back to their tubes.`,
      verb: "Close",
      isDangerous: true,
      action: () => change(["close-connection", id]).then(() => `Closed connection ${id}.`),
    });
  return button(overview, "close-connection", "Close", open, "danger");
}
