// Usage: node jackd.js tour|work|calls HOST:PORT (see programs.h)
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import JackdClient from "jackd";

/**
 * jackd's own types ask for an argument that these three calls do not take.
 * @typedef {import("jackd").JackdClient
 *   & Record<"stats" | "listTubes" | "listTubesWatched", () => Promise<string>>} Client
 */

const [scenario, address] = process.argv.slice(2);

/** @returns {Promise<Client>} */
function connect() {
  const { hostname, port } = new URL(`tcp://${address}`);
  // @ts-expect-error The package is the class, though its types make that a member.
  return new JackdClient().connect({ host: hostname, port: Number(port) });
}

/**
 * @template T
 * @param {string} tube
 * @param {(client: Client) => Promise<T>} action
 */
async function withTube(tube, action) {
  const client = await connect();
  await client.use(tube);
  await client.watch(tube);
  await client.ignore("default");
  const result = await action(client);
  await client.disconnect();
  return result;
}

/** @param {Client} client */
async function followOneJob(client) {
  const payload = Buffer.from("two\r\nlines, née ✓".repeat(3000));
  const id = await client.put(String(payload), { priority: 5, delay: 600, ttr: 10 });
  assert.deepEqual(await client.peekDelayed(), { id, payload });
  await client.kickJob(id);
  assert.deepEqual(await client.reserve(), { id, payload });
  await client.touch(id);
  await client.release(id, { priority: 7 });
  await client.reserveJob(Number(id));
  await client.bury(id, 9);
  assert.match(await client.statsJob(id), /^tube: mail\nstate: buried\npri: 9$/m);
  assert.equal(await client.kick(10), 1);
  assert.match(await client.statsTube("mail"), /^current-jobs-ready: 1$/m);
  assert.equal(await client.listTubesWatched(), "---\n- mail\n");
  await client.delete(id);
  await assert.rejects(client.peek(id), /NOT_FOUND/);
}

/** @param {Client} client */
async function sumSquaresUntilStopped(client) {
  for (let sum = 0; ;) {
    const job = await client.reserve();
    await client.delete(job.id);
    if (String(job.payload) === "stop") return sum;
    sum += Number(job.payload) ** 2;
  }
}

/** @param {Client} client */
async function shareWork(client) {
  const workers = Array.from({ length: 4 }, () => withTube("squares", sumSquaresUntilStopped));
  const numbers = Array.from({ length: 200 }, (_, index) => String(index + 1));
  for (const body of [...numbers, ...workers.map(() => "stop")]) await client.put(body);
  const sums = await Promise.all(workers);
  assert.equal(
    sums.reduce((a, b) => a + b),
    2686700,
  );
}

/** @param {Client} client */
async function work(client) {
  for (;;) {
    const job = await client.reserveWithTimeout(0).catch((error) => {
      if (error.message !== "TIMED_OUT") throw error;
    });
    if (!job) return;
    if (String(job.payload) === "poison") process.exit(70);
    console.log(String(job.payload));
    await client.delete(job.id);
  }
}

/**
 * There is no pause-tube, since jackd sends that command without its CRLF.
 * @type {Record<string, (client: Client, argument: string) => Promise<unknown>>}
 */
const calls = {
  use: (client, tube) => client.use(tube),
  put: (client, size) => client.put("x".repeat(Number(size))),
  watch: (client, tube) => client.watch(tube),
  ignore: (client, tube) => client.ignore(tube),
  reserve: async (client) => (await client.reserve()).id,
  "reserve-with-timeout": async (client, seconds) =>
    (await client.reserveWithTimeout(Number(seconds))).id,
  "reserve-job": async (client, id) => (await client.reserveJob(Number(id))).id,
  delete: (client, id) => client.delete(id),
  release: (client, id) => client.release(id),
  bury: (client, id) => client.bury(id, 0),
  touch: (client, id) => client.touch(id),
  kick: (client, bound) => client.kick(Number(bound)),
  "kick-job": (client, id) => client.kickJob(id),
  peek: (client, id) => client.peek(id),
  "peek-ready": (client) => client.peekReady(),
  "peek-delayed": (client) => client.peekDelayed(),
  "peek-buried": (client) => client.peekBuried(),
  stats: (client) => client.stats(),
  "stats-job": (client, id) => client.statsJob(id),
  "stats-tube": (client, tube) => client.statsTube(tube),
  "list-tubes": (client) => client.listTubes(),
  "list-tubes-watched": (client) => client.listTubesWatched(),
  "list-tube-used": (client) => client.listTubeUsed(),
};

/**
 * jackd never settles a call that is waiting when its connection closes: that gives "closed".
 * @param {Client} client
 * @param {() => Promise<unknown>} call
 * @returns {Promise<string>}
 */
function outcome(client, call) {
  return new Promise((resolve) => {
    const onClose = () => setImmediate(resolve, "closed");
    client.socket.once("close", onClose);
    call()
      .then(
        (value) =>
          resolve(typeof value === "string" ? `returned ${value.split("\n")[0]}` : "returned"),
        (error) => resolve(`raised ${error.message}`),
      )
      .finally(() => client.socket.off("close", onClose));
  });
}

async function obeyCalls() {
  /** @type {Client | undefined} */
  let client;
  for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
    const [name, argument] = line.split(" ");
    if (name === "new-client") {
      client = undefined;
      continue;
    }
    const current = (client ??= await connect());
    process.stdout.write(`${await outcome(current, () => calls[name](current, argument))}\r\n`);
  }
}

/** @type {Record<string, () => Promise<void>>} */
const scenarios = {
  tour: () => withTube("mail", followOneJob).then(() => withTube("squares", shareWork)),
  work: () => withTube("mail", work),
  calls: obeyCalls,
};

await scenarios[scenario]();
