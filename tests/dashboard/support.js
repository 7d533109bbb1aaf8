// A real server on loopback ports of its own, a protocol client, and a browser.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

export const PATIENCE_MS = 20_000;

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

  async put(tube, body, { priority = 0, delay = 0 } = {}) {
    this.ask(`use ${tube}`);
    const reply = await this.ask(`put ${priority} ${delay} 600 ${Buffer.byteLength(body)}`, body);
    assert.match(reply, /^INSERTED \d+$/);
    return reply.split(" ")[1];
  }

  async bury(id) {
    this.ask(`reserve-job ${id}`);
    assert.equal(await this.ask(`bury ${id} 1024`), "BURIED");
  }

  async field(command, key) {
    return new RegExp(`^${key}: (.*)$`, "m").exec(await this.ask(command))?.[1];
  }
}

export async function startServer(flags = [], env = {}) {
  const program = `${process.env.BUILD}/beanstalkd`;
  const child = spawn(program, ["-p", "0", "--http", "127.0.0.1:0", ...flags], {
    env: { ...process.env, ...env },
  });
  const exited = once(child, "exit");
  const clients = [];
  let log = "";
  for await (const line of createInterface(child.stderr)) {
    log += line;
    if (line.includes("http://")) break;
  }
  assert.match(log, /http:/);
  child.stderr.resume();

  const [port, httpPort] = [/listening on \S+:(\d+)/, /http:\/\/\S+:(\d+)/].map((it) =>
    Number(it.exec(log)[1]),
  );
  return {
    child,
    httpPort,
    url: `http://127.0.0.1:${httpPort}/`,
    dial: () => clients[clients.push(new Client(port)) - 1],
    async stop() {
      clients.forEach((client) => client.socket.destroy());
      child.kill();
      assert.deepEqual(await exited, [0, null]);
    },
  };
}
