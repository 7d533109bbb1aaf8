// Gives each test a server and a page of its own, and fails it on any error in the page. With
// VIA=nginx, the page reaches the server through nginx.js.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { after, test } from "node:test";
import { startNginx } from "./nginx.js";
import { PATIENCE_MS, launchBrowser, startServer } from "./support.js";

export const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true };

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

function collectErrors(page) {
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.stack));
  page.on("console", (message) => {
    const isFromNetwork = /Failed to (load resource|fetch)|network error/.test(message.text());
    if (message.type() === "error" && !isFromNetwork) errors.push(message.text());
  });
  page.on("request", (request) => {
    if (new URL(request.url()).hostname !== "127.0.0.1") errors.push(request.url());
  });
  return errors;
}

/** What an operator does and sees. */
function controlsOf(page, url) {
  const dialog = page.getByRole("dialog");
  const button = (name, within = page) => within.getByRole("button", { name, exact: true });
  const press = (name, within) => button(name, within).click();
  const cells = (title, within) => {
    const texts = ([table], wanted) => {
      if (!table) return [];
      const index = [...table.rows[0].cells].findIndex((it) => it.textContent === wanted);
      return [...table.tBodies[0].rows].map((row) => row.cells[index]?.textContent);
    };
    return within.locator("table").evaluateAll(texts, title);
  };
  return {
    ...{ page, dialog, button, press },
    open: (hash = "") => page.goto(url + hash),
    /** Fills in the open dialog, and presses one of its buttons. */
    async answer(name, values = {}) {
      for (const [field, value] of Object.entries(values)) {
        await dialog.getByLabel(field, { exact: true }).fill(value);
      }
      await press(name, dialog);
    },
    see: (text, within = page) =>
      within.getByText(text).filter({ visible: true }).first().waitFor(),
    /** A function that gives the texts under a column's title. */
    column:
      (title, within = page) =>
      () =>
        cells(title, within),
    row: (key) => page.locator(`tr[data-key="${key}"]`),
    /** Waits until the view has been refreshed from start to end. */
    async refreshed(path = /api\/(tubes|command|jobs)/) {
      for (let i = 0; i < 2; i++) {
        await page.waitForResponse(/api\/overview/);
        await page.waitForResponse(path);
      }
    },
  };
}

/**
 * `flags` are the server's and `screen` the browser's. A test that `isDirect` is skipped behind
 * nginx, where it would show nothing more.
 */
export function pageTest(name, body, { flags, screen, isDirect } = {}) {
  const isProxied = process.env.VIA === "nginx";

  // Skipped, not left out: `after` closes the browser only in a file that has a test.
  test(name, { skip: isProxied && isDirect }, async () => {
    const server = await startServer(flags);
    let proxy, page;
    try {
      proxy = isProxied ? await startNginx(server.httpPort) : undefined;
      page = await browser.newPage(screen);
      page.setDefaultTimeout(PATIENCE_MS);
      const errors = collectErrors(page);
      await body({ server, client: server.dial(), ...controlsOf(page, (proxy ?? server).url) });
      assert.deepEqual(errors, []);
    } finally {
      await page?.close();
      await proxy?.stop();
      await server.stop();
    }
  });
}
