// A real server on loopback ports of its own, a protocol client, and a browser.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { chromium } from "playwright-core";

export const PATIENCE_MS = 30_000;

export function launchBrowser() {
  return chromium.launch({ executablePath: process.env.CHROMIUM });
}

class Client {
  #input = Buffer.alloc(0);
  #waiting = [];

  constructor(port) {
    this.socket = connect(port, "127.0.0.1").setNoDelay();
    this.socket.on("error", () => {}); // the server may stop first
    this.socket.on("data", (data) => {
      this.#input = Buffer.concat([this.#input, data]);
      while (this.#takeReply());
    });
  }

  #takeReply() {
    let end = this.#input.indexOf("\r\n");
    if (end < 0) return false;
    const size = /^(?:OK|FOUND \d+|RESERVED \d+) (\d+)$/.exec(this.#input.toString("utf8", 0, end));
    if (size) end += 2 + Number(size[1]);
    if (this.#input.length < end + 2) return false;
    this.#waiting.shift()(this.#input.toString("utf8", 0, end));
    this.#input = this.#input.subarray(end + 2);
    return true;
  }

  /** Sends the lines of one command, and gives its reply. Calls may be pipelined. */
  ask(...lines) {
    this.socket.write(Buffer.concat(lines.flatMap((it) => [Buffer.from(it), Buffer.from("\r\n")])));
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  async put(tube, body, { priority = 0, delay = 0, ttr = 600, tags = [] } = {}) {
    this.ask(`use ${tube}`);
    const words = ["put", priority, delay, ttr, Buffer.byteLength(body), ...tags];
    const reply = await this.ask(words.join(" "), body);
    assert.match(reply, /^INSERTED \d+$/);
    return reply.split(" ")[1];
  }

  /** `body` gives each job's, from its number. */
  putMany(tube, count, body = (number) => `body ${number}`) {
    return Promise.all(
      Array.from({ length: count }, (_, index) => this.put(tube, body(index + 1))),
    );
  }

  async bury(id, note) {
    this.ask(`reserve-job ${id}`);
    if (note) this.ask(`annotate-job ${id} ${Buffer.byteLength(note)}`, note);
    assert.equal(await this.ask(`bury ${id} 1024`), "BURIED");
  }

  async field(command, key) {
    return new RegExp(`^${key}: (.*)$`, "m").exec(await this.ask(command))?.[1];
  }
}

async function spawnServer(flags, env) {
  const child = spawn(`${process.env.BUILD}/beanstalkd`, ["-p", "0", ...flags], {
    env: { ...process.env, ...env },
  });
  const exited = once(child, "exit");
  let log = "";
  for await (const line of createInterface(child.stderr)) {
    log += line;
    if (/https?:\/\//.test(line)) break;
  }
  assert.match(log, /https?:/);
  child.stderr.resume();

  const [, scheme, httpPort] = /(https?):\/\/\S+:(\d+)/.exec(log);
  const port = Number(/listening on \S+:(\d+)/.exec(log)[1]);
  const url = `${scheme}://127.0.0.1:${httpPort}/`;
  return { child, exited, port, httpPort: Number(httpPort), url };
}

export async function startServer(flags = [], env = {}) {
  const clients = [];
  const server = {
    ...(await spawnServer(["--http", "127.0.0.1:0", ...flags], env)),
    dial: () => clients[clients.push(new Client(server.port)) - 1],
    async stop() {
      clients.forEach((client) => client.socket.destroy());
      server.child.kill("SIGCONT");
      server.child.kill();
      assert.deepEqual(await server.exited, [0, null]);
    },
    /** At the same address for HTTP. */
    async restart() {
      await server.stop();
      const address = ["--http", `127.0.0.1:${server.httpPort}`];
      Object.assign(server, await spawnServer([...flags, ...address], env));
    },
  };
  return server;
}

export async function eventually(look, wanted) {
  const deadline = Date.now() + PATIENCE_MS;
  let seen;
  while (!isDeepStrictEqual((seen = await look()), wanted) && Date.now() < deadline)
    await sleep(25);
  assert.deepEqual(seen, wanted);
}
