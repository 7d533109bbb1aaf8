// Reading from the server. What a command answers stays a string, since ids can exceed 2^53.

/**
 * @typedef {object} Overview
 * @property {string} role
 * @property {boolean} hasTokens
 * @property {string[]} commands those that the role may run
 * @property {string | null} obstacle why puts are refused
 * @property {boolean} isStored
 * @property {number} clock seconds since the start
 * @property {number} receipts how many actions the server has seen
 * @property {Record<string, number>} stats
 * @property {Record<string, string>} facts the statistics that are strings
 */
/** @typedef {{name: string, stats: Record<string, number>}} Tube */
/** @typedef {Record<string, string>} Fields */
/** @typedef {Record<string, string | number | undefined>} Query */

const READ_PATIENCE_MS = 15_000;
/** For what may have to look at every job. */
export const WALK_PATIENCE_MS = 120_000;
const LARGEST_PAGE = "1000";

/** @type {Record<string, string>} */
const EXPLANATIONS = {
  BAD_FORMAT: "The server does not accept that value.",
  DRAINING: "The server is draining, and takes no new jobs.",
  NOT_FOUND: "It is gone, or is no longer in a state that allows this.",
  OUT_OF_MEMORY: "There is no room: in memory, on disk, or under the tube's max-jobs.",
  UNAUTHORIZED: "Your role may not do this.",
  "INTERNAL_ERROR UNAUTHORIZED": "Your role may not do this.",
};

/** Something that went wrong, in words for the operator. */
export class Problem extends Error {
  /**
   * @param {string} message
   * @param {string} [field] of the form, that it is about
   */
  constructor(message, field) {
    super(message);
    this.field = field;
  }
}

/** The server answered, and said no. */
export class Refusal extends Problem {
  /**
   * @param {number} status
   * @param {string} reply
   */
  constructor(status, reply) {
    const known = EXPLANATIONS[reply.trim().split(" ").at(-1) ?? ""];
    super(known ?? reply.trim().replace(/^BAD_FORMAT /, ""));
    this.status = status;
  }
}

/** @param {unknown} error */
export function explain(error) {
  return error instanceof Problem ? error.message : "The server cannot be reached.";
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
 * The run of the server that is on screen. Every request names it, and any other run refuses, since
 * the same ids mean other things there.
 */
export const shownServer = { run: "", receipts: 0 };

let reads = new AbortController();

/** Gives up every read that is under way, so that no late answer is shown in the wrong place. */
export function abortReads() {
  reads.abort();
  reads = new AbortController();
}

/** @param {number} patience */
function readSignal(patience) {
  return AbortSignal.any([reads.signal, AbortSignal.timeout(patience)]);
}

/**
 * Throws a Refusal only if it is the server itself that said no.
 * @param {string} path
 * @param {Query} query
 * @param {RequestInit} options
 */
export async function request(path, query, options = { signal: readSignal(READ_PATIENCE_MS) }) {
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : undefined;
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries({ run: shownServer.run, ...query })) {
    if (value !== undefined && value !== "") parameters.set(name, String(value));
  }

  const response = await fetch(`api/${path}?${parameters}`, { ...options, headers });
  if (!response.headers.has("Beanstalkd-Run")) {
    throw new Problem(`A proxy answered in the server's place, with status ${response.status}.`);
  }
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response;
}

/**
 * From whichever run of the server answers.
 * @param {AbortSignal} signal
 * @returns {Promise<Overview>}
 */
export async function fetchOverview(signal) {
  return (await request("overview", { run: undefined }, { signal })).json();
}

/**
 * The JSON values of a response that has one on each line.
 * @param {string} path
 * @param {Query} query
 * @param {number} patience
 */
export async function fetchLines(path, query, patience = READ_PATIENCE_MS) {
  const text = await (await request(path, query, { signal: readSignal(patience) })).text();
  return text.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
}

/**
 * @param {string} [only] a tube's name
 * @returns {Promise<Tube[]>}
 */
export async function fetchTubes(only) {
  const [[, ...keys], ...rows] = await fetchLines("tubes", { name: only });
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
export function lineOf(words) {
  if (words.some((word) => !/^\S+$/.test(word))) throw new Refusal(400, "BAD_FORMAT");
  return words.join(" ");
}

/**
 * The lines of data that a command answers with.
 * @param {string[]} words
 */
export async function readLines(words) {
  const text = await (await request("command", { line: lineOf(words) })).text();
  return text.split("\n").slice(1);
}

/** @param {string} escapes such as `\x22\x0a` */
function unescaped(escapes) {
  const pairs = escapes.split("\\x").slice(1);
  return new TextDecoder().decode(Uint8Array.from(pairs, (pair) => parseInt(pair, 16)));
}

/** @param {string} value */
function unquoted(value) {
  return value.startsWith('"') ? value.slice(1, -1).replace(/(\\x\w\w)+/g, unescaped) : value;
}

/**
 * The server's YAML, which is only ever fields and then a list of entries.
 * @param {string[]} lines
 */
function parseYaml(lines) {
  /** @type {Fields} */
  const fields = {};
  /** @type {Fields[]} */
  const entries = [];
  for (const line of lines) {
    const [, indent, key, value] = /^(- | {2}|)([a-z-]+): (.*)$/s.exec(line) ?? [];
    if (indent === "- ") entries.push({});
    if (key) (indent ? entries[entries.length - 1] : fields)[key] = unquoted(value);
  }
  return { fields, entries };
}

/**
 * The YAML that a command answers with.
 * @param {string[]} words
 */
export async function read(words) {
  return parseYaml(await readLines(words));
}

/**
 * The policies that are set for that very name, without those that it inherits.
 * @param {string} name of a tube or a pattern
 */
export async function fetchOwnPolicies(name) {
  const text = await (await request("policy", { name })).text();
  return parseYaml(text.split("\n")).fields;
}

/**
 * The entries on all pages of a command that ends in a count and a cursor.
 * @param {string[]} words those before the count
 */
export async function readPages(words) {
  const pages = [];
  let cursor = "0";
  do {
    const page = await ifFound(read([...words, LARGEST_PAGE, cursor]));
    pages.push(page?.entries ?? []);
    cursor = page?.fields.next ?? "0";
  } while (cursor !== "0");
  return pages.flat();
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
