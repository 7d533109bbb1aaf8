// Talking to the server. What a command answers stays a string, since ids can exceed 2^53.

/**
 * @typedef {object} Overview
 * @property {string} role
 * @property {boolean} hasTokens
 * @property {string[]} commands those that the role may run
 * @property {string | null} obstacle why puts are refused
 * @property {boolean} isStored
 * @property {number} clock seconds since the start, to work out rates by
 * @property {Record<string, number>} stats
 * @property {Record<string, string>} facts the statistics that are strings
 */
/** @typedef {{name: string, stats: Record<string, number>}} Tube */
/** @typedef {Record<string, string>} Fields */
/** @typedef {{tube?: string, body?: Uint8Array<ArrayBuffer>}} Extras */

const PATIENCE_MS = 15_000;

/** @type {Record<string, string>} */
const EXPLANATIONS = {
  BAD_FORMAT: "The server does not accept that value.",
  DRAINING: "The server is draining, and takes no new jobs.",
  NOT_FOUND: "It is gone, or is no longer in a state that allows this.",
  OUT_OF_MEMORY: "There is no room: in memory, on disk, or under the tube's max-jobs.",
  UNAUTHORIZED: "Your role may not do this.",
  "INTERNAL_ERROR UNAUTHORIZED": "Your role may not do this.",
};

/** The server answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} reply
   */
  constructor(status, reply) {
    super(EXPLANATIONS[reply] ?? reply);
    this.status = status;
  }
}

/** @param {unknown} error */
export function explain(error) {
  return error instanceof Refusal ? error.message : "The server cannot be reached.";
}

/**
 * Gives undefined in place of NOT_FOUND.
 * @template T
 * @param {Promise<T>} answer
 */
export function ifFound(answer) {
  return answer.catch((error) => {
    if (error instanceof Refusal && error.status === 404) return undefined;
    throw error;
  });
}

/** The token lasts as long as the tab. It is no cookie, so no other site can have it sent. */
export const token = {
  get: () => sessionStorage.getItem("token"),
  /** @param {string} value */
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

/**
 * @param {string} path
 * @param {Fields} parameters
 * @param {RequestInit} options
 */
async function request(path, parameters, options = { signal: AbortSignal.timeout(PATIENCE_MS) }) {
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : undefined;
  const url = `api/${path}?${new URLSearchParams(parameters)}`;
  const response = await fetch(url, { ...options, headers });
  if (!response.ok) throw new Refusal(response.status, (await response.text()).trim());
  return response;
}

/** @returns {Promise<Overview>} */
export async function fetchOverview() {
  return (await request("overview", {})).json();
}

/**
 * @param {string} [only] a tube's name
 * @returns {Promise<Tube[]>}
 */
export async function fetchTubes(only) {
  const text = await (await request("tubes", only ? { name: only } : {})).text();
  const [[, ...keys], ...rows] = text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  return rows.map(([name, ...values]) => {
    /** @type {Tube["stats"]} */
    const stats = {};
    values.forEach((/** @type {number} */ value, /** @type {number} */ index) => {
      stats[keys[index]] = value;
    });
    return { name, stats };
  });
}

/** @param {string[]} words */
function lineOf(words) {
  if (words.some((word) => !/^\S+$/.test(word))) throw new Refusal(400, "BAD_FORMAT");
  return words.join(" ");
}

/**
 * Runs a command that changes something, and gives the word after its reply's first, if any.
 * @param {string[]} words
 * @param {Extras} extras
 */
export async function change(words, { tube, body } = {}) {
  const parameters = { line: lineOf(words), ...(tube && { tube }) };
  const response = await request("command", parameters, { method: "POST", body });
  return (await response.text()).trim().split(" ")[1];
}

/**
 * The lines of data that a command answers with.
 * @param {string[]} words
 */
export async function readLines(words) {
  const text = await (await request("command", { line: lineOf(words) })).text();
  return text.split("\n").slice(1);
}

/** @param {string} value */
function unquoted(value) {
  return value.replace(/^"(.*)"$/, "$1");
}

/**
 * The YAML that a command answers with, which is only ever fields and then a list of entries.
 * @param {string[]} words
 */
export async function read(words) {
  /** @type {Fields} */
  const fields = {};
  /** @type {Fields[]} */
  const entries = [];
  for (const line of await readLines(words)) {
    const [, indent, key, value] = /^(- | {2}|)([a-z-]+): (.*)$/.exec(line) ?? [];
    if (indent === "- ") entries.push({});
    if (key) (indent ? entries[entries.length - 1] : fields)[key] = unquoted(value);
  }
  return { fields, entries };
}

/** @param {string} list such as `[a, "007"]` */
export function itemsOf(list) {
  return list === "[]" ? [] : list.slice(1, -1).split(", ").map(unquoted);
}

/**
 * The start of a job's body, without fetching the rest, and its whole size.
 * @param {string} id
 * @param {number} limit
 */
export async function peek(id, limit) {
  const LONGEST_HEADER = 64;
  const options = limit === Infinity ? {} : undefined; // a download may take as long as it needs
  const response = await request("command", { line: lineOf(["peek", id]) }, options);
  const reader = /** @type {ReadableStream<Uint8Array<ArrayBuffer>>} */ (response.body).getReader();
  const pieces = [];
  for (let length = 0; length < LONGEST_HEADER + limit;) {
    const { value } = await reader.read();
    if (!value) break;
    pieces.push(value);
    length += value.length;
  }
  await reader.cancel();

  const reply = new Uint8Array(await new Blob(pieces).arrayBuffer());
  const start = reply.indexOf("\n".charCodeAt(0)) + 1;
  const size = Number(new TextDecoder().decode(reply.subarray(0, start)).split(" ")[2]);
  return { bytes: reply.subarray(start, start + Math.min(size, limit)), size };
}
