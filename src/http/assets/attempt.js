// Changing something on the server, and knowing afterwards whether it was changed.
//
// Each request carries a random number, under which the server keeps its reply. If no reply comes,
// or the operator cancels, the page asks for that receipt until it has an answer. Asking withdraws
// a request that has not arrived, so one that was reported as not done cannot run later.
import { Problem, Refusal, explain, lineOf, request, shownServer } from "./api.js";
import { count } from "./format.js";

/** @import { Query } from "./api.js" */
/** @typedef {{state: string, status: number, reply: string, isDuplicate?: boolean}} Receipt */

const PATIENCE_MS = 4000;
const PAUSE_MS = 1000;
const BATCH_SIZE = 1000;
const SENT_BEFORE = 409;

/** @param {number} milliseconds */
function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/**
 * @param {Query} query
 * @returns {Promise<Receipt | undefined>} undefined if the server cannot be reached
 */
async function fetchReceipt(query) {
  try {
    const options = { method: "POST", signal: AbortSignal.timeout(PATIENCE_MS) };
    return await (await request("receipt", query, options)).json();
  } catch (error) {
    return error instanceof Refusal ? { state: "unknown", status: 0, reply: "" } : undefined;
  }
}

/** One action of the operator's, which may take several requests. */
export class Attempt {
  #cancelled = Promise.withResolvers();
  #isCancelled = false;
  #report;

  /** @param {(progress: string) => void} report */
  constructor(report) {
    this.#report = report;
  }

  /** Stops what can still be stopped. The call that is under way then says how far it got. */
  cancel() {
    this.#isCancelled = true;
    this.#cancelled.resolve(undefined);
  }

  /**
   * Runs a command, and gives its reply's words without the first. "DUPLICATE" is added to them if
   * it was a put that added nothing.
   * @param {string[]} words
   * @param {Query} query the tube to use, or preconditions
   * @param {BodyInit} [body]
   */
  change(words, query = {}, body) {
    return this.#post("command", { ...query, line: lineOf(words) }, body);
  }

  /**
   * Runs a command on each job, and gives how many it was done to.
   * @param {string} command
   * @param {string[]} ids
   * @param {string} [to] the tube of a move
   */
  async changeEach(command, ids, to) {
    let done = 0;
    try {
      for (let start = 0; start < ids.length; start += BATCH_SIZE) {
        const body = ids.slice(start, start + BATCH_SIZE).join(" ");
        const [changed, refused] = (await this.#post("batch", { command, to }, body)).map(Number);
        done += changed;
        if (refused > 0) throw new Refusal(503, "OUT_OF_MEMORY");
        this.#report(`${count(done)} of ${count(ids.length)} done…`);
      }
    } catch (error) {
      if (done === 0) throw error;
      const progress = `Done to ${count(done)} of ${count(ids.length)} jobs.`;
      throw new Problem(`${progress} As for the next: ${explain(error)}`);
    }
    return done;
  }

  /**
   * @param {string} path
   * @param {Query} query
   * @param {BodyInit} [body]
   */
  async #post(path, query, body) {
    if (this.#isCancelled) throw new Problem("Not done: it was cancelled.");
    const { run, receipts: since } = shownServer;
    const action = String(crypto.getRandomValues(new BigUint64Array(1))[0]);
    const settled = new AbortController();
    /** @type {Receipt | undefined} */
    let receipt;
    let cause = "It did not reach the server.";

    const options = { method: "POST", body, signal: settled.signal };
    const sent = request(path, { ...query, action }, options)
      .then(async (response) => {
        const isDuplicate = response.headers.has("Beanstalkd-Duplicate");
        receipt = { state: "answered", status: 200, reply: await response.text(), isDuplicate };
      })
      .catch((error) => {
        if (error instanceof Refusal && error.status !== SENT_BEFORE) {
          receipt = { state: "answered", status: error.status, reply: error.message };
        } else if (error instanceof Problem && !(error instanceof Refusal)) {
          cause = error.message;
        }
      });
    await Promise.race([sent, sleep(PATIENCE_MS), this.#cancelled.promise]);

    if (!receipt) this.#report("Unknown, checking…");
    while (!receipt) {
      const found = await fetchReceipt({ run, of: action, since });
      if (found && found.state !== "pending") receipt ??= found;
      else {
        this.#report(found ? "The server has it, and is working on it…" : "Unknown, checking…");
        await sleep(PAUSE_MS);
      }
    }
    settled.abort();

    if (receipt.state === "withdrawn") {
      throw new Problem(this.#isCancelled ? "Not done: it was cancelled." : `Not done. ${cause}`);
    }
    if (receipt.state === "unknown") {
      throw new Problem("It may have been done: the server cannot say. Look before you try again.");
    }
    if (receipt.status !== 200) throw new Refusal(receipt.status, receipt.reply);
    return [
      ...receipt.reply.trim().split(" ").slice(1),
      ...(receipt.isDuplicate ? ["DUPLICATE"] : []),
    ];
  }
}
