// The time limits of the HTTP listener, which take too long for `make check`. They run side by side.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { PATIENCE_MS, startServer } from "./support.js";

const put = (size) =>
  `POST /api/command?line=put+0+0+60+${size} HTTP/1.0\r\nContent-Length: ${size}\r\n\r\n`;
const HEALTH = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n";

/** Sends `start`, and then `piece` twice a second. Gives the response, if the server hangs up. */
async function drip(start, piece, times) {
  const server = await startServer(["-z", "2M"]);
  const socket = connect(server.httpPort, "127.0.0.1");
  let response = "";
  socket.on("data", (data) => (response += data)).on("error", () => {});
  try {
    socket.write(start);
    for (let i = 0; i < 60 && !socket.destroyed; i++) {
      if (i < times) socket.write(piece);
      await sleep(500);
    }
    assert.ok(socket.destroyed, "the connection is still open");
    return response;
  } finally {
    socket.destroy();
    await server.stop();
  }
}

describe("an HTTP connection", { concurrency: true }, () => {
  for (const [name, start, piece] of [
    ["is silent", "", ""],
    ["trickles its headers", `${HEALTH}Cookie: `, "x"],
    ["trickles a body", put(1000), "x"],
    ["trickles a second request", `${HEALTH}\r\n${HEALTH}Cookie: `, "x"],
  ]) {
    it(`is closed if it ${name}`, () => drip(start, piece, Infinity));
  }

  it("may take long over a big body", async () => {
    assert.match(await drip(put(24 * 65536), "x".repeat(65536), 24), /INSERTED 1/);
  });

  it("may be used for longer than one request may take", async () => {
    const response = await drip("", `${HEALTH}\r\n`, 24);
    assert.equal(response.match(/200 OK/g).length, 24);
  });

  it("waits for a hung disk, but only while its client does", async () => {
    const scratch = mkdtempSync(`${tmpdir()}/deadline-`);
    mkdirSync(`${scratch}/log`);
    const server = await startServer(["-b", `${scratch}/log`], {
      LD_PRELOAD: `${process.env.BUILD}/disk-faults.so`,
      DISK_FAULTS: scratch,
    });
    const setHung = (isHung) =>
      isHung
        ? mkdirSync(`${scratch}/sync-hangs`)
        : rmSync(`${scratch}/sync-hangs`, { recursive: true, force: true });
    const next = (socket, event) =>
      once(socket, event, { signal: AbortSignal.timeout(2 * PATIENCE_MS) });
    try {
      setHung(true);
      const [stayer, leaver] = [0, 1].map(() => connect(server.httpPort, "127.0.0.1"));
      for (const socket of [stayer, leaver]) socket.write(`${put(1)}x`);
      await sleep(1000);
      await next(leaver.end().resume(), "close");
      await sleep(1000);
      setHung(false);
      assert.match(String(await next(stayer, "data")), /200 OK/);
    } finally {
      setHung(false);
      await server.stop();
      rmSync(scratch, { recursive: true });
    }
  });
});
