// Asking the server for the jobs in a selection.
import { Problem, WALK_PATIENCE_MS, fetchLines } from "./api.js";

/**
 * Each part that is given narrows it.
 * @typedef {object} Selection
 * @property {string} [tube]
 * @property {string} [state]
 * @property {string} [match] text in the body
 * @property {string} [failed] "yes" for buried and dead-lettered jobs
 * @property {string} [origin] where they failed
 * @property {string} [cause]
 */

/**
 * @typedef {object} Job
 * @property {string} id
 * @property {string} tube
 * @property {string} state
 * @property {number} priority
 * @property {number} size
 * @property {number} reserves
 * @property {number} age
 * @property {number} timeLeft
 * @property {string} className empty if its body names none
 * @property {number[]} preview some bytes of its body
 * @property {boolean} isExcerpt whether those are not the first
 * @property {string} [connection] that holds it
 * @property {number} [heldFor]
 * @property {string} [cause] if it is a failed job
 * @property {number[]} [note] its first bytes
 */

/**
 * @param {Selection} selection
 * @param {number} skip
 * @param {number} count
 * @returns {Promise<{jobs: Job[], total: number}>}
 */
export async function fetchJobs(selection, skip, count) {
  const jobs = await fetchLines("jobs", { ...selection, skip, count }, WALK_PATIENCE_MS);
  const total = jobs.pop()?.total;
  if (total === undefined) throw new Problem("The list of jobs was cut short.");
  return { jobs, total };
}

/** @param {Selection} selection */
export async function countJobs(selection) {
  return (await fetchJobs(selection, 0, 0)).total;
}

/**
 * @param {Selection} selection
 * @returns {Promise<Set<string>>}
 */
export async function fetchIds(selection) {
  return new Set(await fetchLines("job-ids", selection, WALK_PATIENCE_MS));
}

/**
 * Whether it is all of a tube's jobs in one state, which single commands act on.
 * @param {Selection} selection
 */
export function isWholeList({ tube, state, match, failed }) {
  return Boolean(tube && state && !match && !failed);
}
