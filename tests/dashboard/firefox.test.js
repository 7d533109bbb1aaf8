// The main paths in Firefox, driven over WebDriver BiDi.
import assert from "node:assert/strict";
import { test } from "node:test";
import puppeteer from "puppeteer-core";
import { PATIENCE_MS, eventually, startServer } from "./support.js";

function controlsOf(page) {
  const text = (selector) =>
    page.$$eval(selector, (all) => all.map((it) => it.innerText).join("\n"));
  const see = (part) => eventually(async () => (await text("body")).includes(part) || part, true);
  const button = (name) => `button[not(@aria-disabled)][normalize-space()="${name}"]`;
  const click = (path) => page.locator(`xpath/${path}`).click();
  return {
    see,
    press: (name) => click(`//main//${button(name)}`),
    async answer(name, values = {}) {
      for (const [field, value] of Object.entries(values))
        await page.type(`#field-${field}`, value);
      await click(`//dialog/form[not(contains(@class, "locked"))]//${button(name)}`);
    },
  };
}

test("the main paths work in Firefox", async (context) => {
  const server = await startServer();
  context.after(() => server.stop());
  const browser = await puppeteer.launch({
    browser: "firefox",
    executablePath: process.env.FIREFOX,
    defaultViewport: { width: 1280, height: 900 },
    timeout: 4 * PATIENCE_MS,
  });
  context.after(() => browser.close());

  const client = server.dial();
  const page = await browser.newPage();
  const errors = [];
  const { see, press, answer } = controlsOf(page);
  const open = (hash) => page.evaluate((it) => void (globalThis.location.hash = it), hash);
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => errors.push(error.message));
  for (const id of await client.putMany("mail", 3)) await client.bury(id, "Out of paper");

  await page.goto(server.url);
  await press("Put job");
  await answer("Put", { body: '{"to":"é"}' });
  await see("Put job 4 in default.");
  await eventually(() => page.$$eval(".legend b", (all) => all.at(-1).textContent), "3");
  await open("#/jobs/4");
  await see('"to": "é"');

  await open("#/tubes/mail");
  await press("Kick");
  await see("Kicked job 1.");
  await page.waitForSelector("tr.gone");
  await press("Edit");
  await answer("Save", { backoff: "10m" });
  await see("Saved the policies of mail.");
  assert.equal(await client.field("stats-policy mail", "backoff"), "600");

  await open("#/failed");
  await see("Out of paper");
  await press("Retry…");
  await answer("Retry");
  await see("Retried 2 failed jobs.");

  await page.type("#find-text", "body 2\n");
  await see("1–1 of 1");
  await open("#/tubes/mail/ready");
  await press("Flush");
  await answer("Flush");
  await see("Deleted 3 jobs from mail.");

  await open("#/connections");
  await press("Close");
  await server.restart();
  await see("The server has restarted.");
  assert.equal(await page.$("dialog"), null);
  assert.deepEqual(errors, []);
});
