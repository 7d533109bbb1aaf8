// The buttons that retry, kick, move or delete: one job, or all the jobs of a selection.
import { button, warnOfNewTube } from "./actions.js";
import { Problem } from "./api.js";
import { ask, perform } from "./dialog.js";
import { count as number, plural } from "./format.js";
import { countJobs, fetchIds, isWholeList } from "./jobs.js";

/** @import { Fields, Overview } from "./api.js" */
/** @import { Attempt } from "./attempt.js" */
/** @import { Context, Question } from "./dialog.js" */
/** @import { Field } from "./fields.js" */
/** @import { Selection } from "./jobs.js" */

/**
 * @typedef {object} Verb
 * @property {string} label
 * @property {string} past
 * @property {string} text
 * @property {string} command for one job
 * @property {(tube: string, state: string, to: string) => string[]} [forList] the command for a
 *   tube's jobs in one state, without its last word, the bound
 * @property {Field[]} [fields]
 * @property {boolean} [isDangerous]
 */

/** @satisfies {Record<string, Verb>} */
export const VERBS = {
  retry: {
    label: "Retry",
    past: "Retried",
    text: "Each becomes ready in the tube where it failed, with its tries counted from zero.",
    command: "retry-job",
    forList: (tube, state) => ["retry-jobs", tube, state],
  },
  kick: {
    label: "Kick",
    past: "Kicked",
    text: "Each becomes ready where it is, and keeps its count of tries.",
    command: "kick-job",
    forList: (tube, state) => ["kick-tube", tube, state],
  },
  move: {
    label: "Move",
    past: "Moved",
    text: "A job that is moved keeps its id, state and history.",
    command: "move-job",
    forList: (tube, state, to) => ["move-jobs", tube, to, state],
    fields: [{ name: "to", label: "To tube", kind: "tube" }],
  },
  delete: {
    label: "Delete",
    past: "Deleted",
    text: "It cannot be undone.",
    command: "delete",
    isDangerous: true,
  },
};

/** @type {Field} */
const BOUND = {
  name: "bound",
  label: "How many",
  kind: "count",
  isOptional: true,
  attributes: { placeholder: "All" },
};

/**
 * @param {string | undefined} state undefined for jobs in several
 * @param {boolean} haveFailed
 * @returns {Verb[]}
 */
function verbsFor(state, haveFailed) {
  if (state === "reserved") return [];
  return [
    ...(haveFailed || state === "buried" ? [VERBS.retry] : []),
    ...(state === "buried" || state === "delayed" ? [VERBS.kick] : []),
    VERBS.move,
    VERBS.delete,
  ];
}

/**
 * @param {string} to empty unless it is a move
 * @param {string | undefined} from
 * @param {Context} context
 */
async function checkDestination(to, from, context) {
  if (to && to === from) throw new Problem("That is the tube to move from.", "to");
  if (to) await warnOfNewTube(to, "Move", context);
}

/**
 * @param {Overview} overview
 * @param {{id: string, tube: string, state: string}} job
 * @param {boolean} hasFailed
 */
export function jobButtons(overview, { id, tube, state }, hasFailed) {
  return verbsFor(state, hasFailed).map(({ label, past, text, command, fields, isDangerous }) => {
    /** @type {(attempt: Attempt, to?: string) => Promise<string>} */
    const run = async (attempt, to) => {
      await attempt.change([command, id, ...(to ? [to] : [])]);
      return `${past} job ${id}${to ? ` to ${to}` : ""}.`;
    };
    /** @type {Question} */
    const question = {
      title: `${label} ${state} job ${id} from ${tube}?`,
      ...{ text, fields, verb: label, isDangerous },
      async action({ to }, context) {
        await checkDestination(to, tube, context);
        return run(context.attempt, to);
      },
    };
    const act = () => (fields || isDangerous ? ask(question) : perform(`${label} job ${id}`, run));
    return button(overview, command, label, act, isDangerous ? "danger" : undefined);
  });
}

/**
 * What follows "jobs", such as ` in mail that contain “acme”`.
 * @param {Selection} selection
 */
export function describeSelection({ tube, origin, cause, match }) {
  const parts = [
    origin && origin !== tube && ` from ${origin}`,
    tube && ` in ${tube}`,
    cause && ` (${cause})`,
    match && ` with “${match}”`,
  ];
  return parts.filter(Boolean).join("");
}

/**
 * Counts a selection, and then acts on no more than it counted. A tube's list takes one command,
 * from its head. Any other is acted on by id: those that were counted, and that still belong.
 * @param {Verb} verb
 * @param {Selection} selection
 * @returns {{count: () => Promise<number>, apply: (attempt: Attempt, most: number, to: string) => Promise<number>}}
 */
function targetOf({ command, forList }, selection) {
  if (forList && isWholeList(selection)) {
    const { tube = "", state = "" } = selection;
    return {
      count: () => countJobs(selection),
      async apply(attempt, most, to) {
        const words = [...forList(tube, state, to), String(most)];
        return Number((await attempt.change(words))[0]);
      },
    };
  }

  /** @type {Set<string> | undefined} */
  let counted;
  return {
    count: async () => (counted ??= await fetchIds(selection)).size,
    async apply(attempt, most, to) {
      const ids = [...(await fetchIds(selection))].filter((id) => counted?.has(id));
      return attempt.changeEach(command, ids.slice(0, most), to);
    },
  };
}

/**
 * @param {Verb} verb
 * @param {Selection} selection
 */
function askAboutMany(verb, selection) {
  const { label, past, text, fields = [], isDangerous } = verb;
  const noun = `${selection.state ?? (selection.failed ? "failed" : "")} job`.trim();
  const which = describeSelection(selection);
  const target = targetOf(verb, selection);

  ask({
    title: `${label} ${noun}s${which}?`,
    async look() {
      const count = await target.count();
      return { count, text: `There ${count === 1 ? "is" : "are"} ${plural(count, noun)}.` };
    },
    ...{ text, fields: [...fields, BOUND], verb: label, isDangerous },
    /** @type {(values: Fields, context: Context) => Promise<string>} */
    async action({ to, bound }, context) {
      await checkDestination(to, selection.tube, context);
      const most = Math.min(Number(bound || Infinity), context.count);
      const done = await target.apply(context.attempt, most, to);
      const rest = done < most ? ` The other ${number(most - done)} had gone or changed.` : "";
      return `${past} ${plural(done, noun)}${to ? ` to ${to}` : ""}.${rest}`;
    },
  });
}

/**
 * @param {Overview} overview
 * @param {Verb} verb
 * @param {Selection} selection
 * @param {string} label
 */
export function selectionButton(overview, verb, selection, label = `${verb.label} all…`) {
  const command = (isWholeList(selection) && verb.forList?.("", "", "")[0]) || verb.command;
  const style = verb.isDangerous ? "danger" : undefined;
  return button(overview, command, label, () => askAboutMany(verb, selection), style);
}

/**
 * @param {Overview} overview
 * @param {Selection} selection
 * @param {boolean} haveFailed
 */
export function selectionButtons(overview, selection, haveFailed) {
  return verbsFor(selection.state, haveFailed)
    .filter((verb) => verb.forList || !isWholeList(selection)) // Flush does that
    .map((verb) => selectionButton(overview, verb, selection));
}
