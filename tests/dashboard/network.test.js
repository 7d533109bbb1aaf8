// When the network fails, the page says what it knows and no more.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { directoryWith, pageTest } from "./page.js";
import { eventually } from "./support.js";

const PUT = /line=put/;

pageTest("a lost reply is found again", async ({ client, page, open, press, answer, see }) => {
  await page.route(PUT, (route) => route.fetch().then(() => route.abort()));
  await page.route(/api\/receipt/, (route) => route.abort());
  await open();
  await press("Put job");
  await answer("Put", { Body: "x" });
  await see("Unknown, checking…");
  await page.unroute(/api\/receipt/);
  await see("Put job 1 in default.");
  assert.equal(await client.field("stats", "total-jobs"), "1");
});

pageTest("Cancel stops a request that hangs, for good", async (it) => {
  const { client, page, open, press, answer, see } = it;
  const hung = [];
  await page.route(PUT, (route) => hung.push(route.request().url()));
  await open();
  await press("Put job");
  await answer("Put");
  await eventually(() => hung.length, 1);
  await see(/Working…|Not done/);
  await answer("Cancel");
  await see("Not done");

  assert.equal((await fetch(hung[0], { method: "POST" })).status, 409);
  assert.equal(await client.field("stats", "total-jobs"), "0");
});

pageTest("a request that never arrives is reported as not done", async (it) => {
  const { client, page, open, press, see } = it;
  await client.bury(await client.put("a", "x"));
  await page.route(/kick-job/, () => {});
  await open("#/jobs/1");
  await press("Kick");
  await see("Kick job 1…");
  await see("Kick job 1: Not done. It did not reach the server.");
});

pageTest("a proxy's error page is not shown", async ({ page, open, press, answer, see }) => {
  const failure = { status: 502, contentType: "text/html", body: "<h1>Bad Gateway</h1>" };
  await page.route(PUT, (route) => route.fulfill(failure));
  await open();
  await press("Put job");
  await answer("Put");
  await see("Not done. A proxy answered in the server's place, with status 502.");
  await page.route(/api\//, (route) => route.fulfill({ ...failure, status: 401 }));
  await see("with status 401. What is shown may be out of date.");
  assert.doesNotMatch(await page.locator("body").textContent(), /Bad Gateway/);
});

pageTest("a hang shows before it times out, and is a gap in the charts", async (it) => {
  const { server, client, page, open, button, see } = it;
  const legend = page.getByRole("region", { name: "Depth" }).locator("b").first();
  await client.put("a", "x");
  await open("#/tubes/a");
  await eventually(() => legend.textContent(), "1");

  /* Each state is noted in the page, so that a slow test cannot miss one. */
  const states = await button("Live").evaluateHandle((live) => {
    const seen = [];
    const observer = new live.ownerDocument.defaultView.MutationObserver(() =>
      seen.push(live.textContent),
    );
    observer.observe(live, { subtree: true, characterData: true });
    return seen;
  });
  server.child.kill("SIGSTOP");
  await see("What is shown may be out of date.");
  server.child.kill("SIGCONT");
  await button("Live").waitFor();
  assert.match((await states.jsonValue()).join(), /Waiting,Offline.*Live/);

  await sleep(1500);
  const plot = page.getByRole("region", { name: "Depth" }).locator(".u-over");
  const { x, y, width } = await plot.boundingBox();
  const readings = async () => {
    const seen = [];
    for (let step = 2; step < width / 2; step += 4) {
      await page.mouse.move(x + width - step, y + 20);
      seen.push(await legend.textContent());
    }
    return /1–+1/.test(seen.join(""));
  };
  await eventually(readings, true);
});

pageTest("a lost server is shown, and found again", async ({ server, page, open, see, column }) => {
  await open();
  await see("Live");
  await server.stop();
  await see("Offline");
  await server.restart();
  await server.dial().put("back", "a");
  await eventually(column("Ready"), ["1", "0"]);
  await eventually(() => page.getByRole("alert").textContent(), "");
});

const TOKEN = "token-of-the-admin";

pageTest(
  "signing out clears the page, even offline",
  async ({ server, client, page, open, press, see }) => {
    await client.ask(`auth ${TOKEN}`);
    await client.put("payroll", "x");
    await open();
    await page.getByLabel("Token").fill(TOKEN);
    await press("Sign in");
    await see("payroll");
    await server.stop();
    await press("Sign out");
    assert.doesNotMatch(await page.locator("body").textContent(), /payroll/);
  },
  { flags: ["--token-file", `${directoryWith("tokens", `admin ${TOKEN}\n`)}/tokens`] },
);
