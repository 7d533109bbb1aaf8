// The buttons that change a tube, a connection or the server. Those for jobs are in job-actions.js.
import { Problem, fetchTubes, itemsOf } from "./api.js";
import { ask, perform, tolerated } from "./dialog.js";
import { h } from "./dom.js";
import { controlOf } from "./fields.js";
import { bytes, capitalized, exactDuration, plural } from "./format.js";
import { countJobs } from "./jobs.js";
import { STATES, jobLink } from "./widgets.js";

/** @import { Fields, Overview, Tube } from "./api.js" */
/** @import { Attempt } from "./attempt.js" */
/** @import { Context } from "./dialog.js" */
/** @import { Field } from "./fields.js" */

/**
 * A button that is there only for a role that may run its command, and takes a double click as one.
 * @param {Overview} overview
 * @param {string} command
 * @param {string} label
 * @param {() => unknown} act
 * @param {string} [style]
 */
export function button(overview, command, label, act, style) {
  const click = (/** @type {MouseEvent} */ event) => event.detail <= 1 && act();
  const attributes = { class: style, "data-key": command, click };
  return overview.commands.includes(command) && h("button", attributes, label);
}

/**
 * A name that no tube has may be a slip, and jobs sent there would wait for ever.
 * @param {string} name
 * @param {string} verb
 * @param {Context} context
 */
export async function warnOfNewTube(name, verb, { warn }) {
  if ((await fetchTubes(name)).length > 0) return;
  const text = `There is no tube named ${name}, so no worker is watching it.`;
  warn({ topic: "new tube", text, verb: `${verb} anyway` });
}

/**
 * @param {Overview} overview
 * @param {string} usual the tube to offer
 */
export function putButton(overview, usual) {
  const limit = overview.stats["max-job-size"];
  const width = "third";
  /** @type {Field[]} */
  const fields = [
    { name: "tube", label: "Tube", kind: "tube", value: usual },
    { name: "body", label: "Body", isLong: true, attributes: { rows: 7, autofocus: true } },
    { name: "pri", label: "Priority", kind: "count", value: "1024", width, hint: "0 is first" },
    { name: "delay", label: "Delay", kind: "seconds", value: "0s", width },
    { name: "ttr", label: "Time to run", kind: "wholeSeconds", value: "1m", width },
  ];
  /** @type {(values: Fields, context: Context) => Promise<(string | HTMLElement)[]>} */
  const action = async ({ tube, pri, delay, ttr, body: text }, context) => {
    const body = new TextEncoder().encode(text);
    if (body.length > limit) throw new Problem(`A job may be ${bytes(limit)} at most.`, "body");
    if (tube !== usual) await warnOfNewTube(tube, "Put", context);
    const words = ["put", pri, delay, ttr, String(body.length)];
    const [id, isDuplicate] = await context.attempt.change(words, { tube }, body);
    return isDuplicate
      ? [`Nothing was added: ${tube} is unique, and job `, jobLink(id), " has that body."]
      : ["Put job ", jobLink(id), ` in ${tube}.`];
  };
  const open = () => ask({ title: "Put a job", fields, verb: "Put", action });
  return button(overview, "put", "Put job", open, "primary");
}

/**
 * @param {Overview} overview
 * @param {Tube} tube
 * @param {() => string} shownState
 */
export function flushButton(overview, { name, stats }, shownState) {
  /** @type {[string, string][]} */
  const choices = STATES.map((state) => [state, capitalized(state)]);
  choices.push(["", "All that are not reserved"]);

  /** @param {HTMLFormElement} form */
  const look = async (form) => {
    const chosen = controlOf(form, "state")?.value;
    const states = STATES.filter((state) => (chosen ? state === chosen : state !== "reserved"));
    const counts = await Promise.all(states.map((state) => countJobs({ tube: name, state })));
    const count = counts.reduce((sum, part) => sum + part);
    return { count, text: `This deletes ${plural(count, `${chosen} job`.trim())} from ${name}.` };
  };
  const open = () =>
    ask({
      title: `Flush ${name}?`,
      look,
      text: `${stats.lanes ? "Its lanes keep their jobs. " : ""}It cannot be undone.`,
      fields: [{ name: "state", label: "Jobs to delete", choices, value: shownState() }],
      verb: "Flush",
      isDangerous: true,
      async action({ state }, { attempt, count }) {
        const words = ["flush-tube", name, ...(state ? [state] : [])];
        const limit = { "at-most": tolerated(count), in: name, state };
        const [deleted] = await attempt.change(words, limit);
        return `Deleted ${plural(deleted, "job")} from ${name}.`;
      },
    });
  return button(overview, "flush-tube", "Flush", open, "danger");
}

/**
 * @param {Overview} overview
 * @param {Tube} tube
 */
export function pauseButton(overview, { name, stats }) {
  /** @type {(attempt: Attempt, time: string) => Promise<string>} */
  const pause = async (attempt, time) => {
    await attempt.change(["pause-tube", name, time]);
    return Number(time) ? `Paused ${name} for ${exactDuration(time)}.` : `Resumed ${name}.`;
  };
  const resume = () => perform(`Resume ${name}`, (attempt) => pause(attempt, "0"));
  const open = () =>
    ask({
      title: `Pause ${name}`,
      text: "Workers get none of its jobs meanwhile. Puts go on.",
      fields: [{ name: "time", label: "For how long", kind: "seconds", value: "1h" }],
      verb: "Pause",
      action: ({ time }, { attempt }) => pause(attempt, time),
    });
  return stats.pause > 0
    ? button(overview, "pause-tube", "Resume", resume)
    : button(overview, "pause-tube", "Pause", open);
}

/** @param {Overview} overview */
export function drainButton(overview) {
  const undrain = () =>
    perform("Stop draining", (attempt) =>
      attempt.change(["undrain"]).then(() => "Taking new jobs again."),
    );
  const drain = () =>
    ask({
      title: `Drain ${overview.facts.hostname}?`,
      text: "Every put is refused until you stop. Workers go on.",
      verb: "Drain",
      isDangerous: true,
      action: (_, { attempt }) => attempt.change(["drain"]).then(() => "Draining."),
    });
  return overview.stats.draining
    ? button(overview, "drain", "Stop draining", undrain)
    : button(overview, "drain", "Drain", drain, "danger");
}

/**
 * @param {Overview} overview
 * @param {Fields} connection
 */
export function closeButton(overview, connection) {
  const { id, address, watching, "job-count": held } = connection;
  const open = () =>
    ask({
      title: `Close connection ${id}, from ${address}?`,
      text:
        `It watches ${itemsOf(watching).slice(0, 4).join(", ")}, and holds ${plural(held, "job")}. ` +
        "What it holds goes back to its tube.",
      verb: "Close",
      isDangerous: true,
      action: (_, { attempt }) =>
        attempt.change(["close-connection", id]).then(() => `Closed connection ${id}.`),
    });
  return button(overview, "close-connection", "Close", open, "danger");
}
