// Gives each test a server and a page of its own, and fails it on any error in the page.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { PATIENCE_MS, launchBrowser, startServer } from "./support.js";

const browser = await launchBrowser();
const scratch = mkdtempSync(`${tmpdir()}/dashboard-`);
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

/** Writes a file into a new directory, which it gives. */
export function directoryWith(name, content) {
  const directory = mkdtempSync(`${scratch}/`);
  writeFileSync(`${directory}/${name}`, content, { mode: 0o600 });
  return directory;
}

export function pageTest(name, body, { flags, screen } = {}) {
  test(name, async () => {
    const server = await startServer(flags);
    const page = await browser.newPage(screen);
    const errors = [];
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => errors.push(error.stack));
    page.on("console", (message) => {
      const isFromNetwork = /Failed to (load resource|fetch)|network error/.test(message.text());
      if (message.type() === "error" && !isFromNetwork) errors.push(message.text());
    });
    page.on("request", (request) => {
      if (new URL(request.url()).hostname !== "127.0.0.1") errors.push(request.url());
    });

    const open = (hash = "") => page.goto(server.url + hash);
    const press = (label, within = page) =>
      within.getByRole("button", { name: label, exact: true }).click();
    /** Fills in the open dialog, and presses one of its buttons. */
    const answer = async (label, values = {}) => {
      const dialog = page.getByRole("dialog");
      for (const [field, value] of Object.entries(values)) {
        await dialog.getByLabel(field, { exact: true }).fill(value);
      }
      await press(label, dialog);
    };
    const see = (text) => page.getByText(text).first().waitFor();
    try {
      await body({ server, client: server.dial(), page, open, press, answer, see });
      assert.deepEqual(errors, []);
    } finally {
      await page.close();
      await server.stop();
    }
  });
}

export async function eventually(look, wanted) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!isDeepStrictEqual(await look(), wanted) && Date.now() < deadline) await sleep(25);
  assert.deepEqual(await look(), wanted);
}

/** The texts of one column of the page's table, counting from 1. */
export function column(page, position) {
  return () => page.locator(`tbody td:nth-child(${position})`).allTextContents();
}
