// What the buttons do, and for whom.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { directoryWith, pageTest } from "./page.js";
import { eventually } from "./support.js";

pageTest("a job is put", async ({ client, open, press, answer, see }) => {
  const body = "é\ndelete 1";
  await open();
  await press("Put job");
  await answer("Put", { Tube: "bad name", Body: body });
  await see("Give up to 200 letters");
  await answer("Put", { Tube: "a+b", Body: "x".repeat(70_000) });
  await see("A job may be 64 KiB at most.");
  await answer("Put", { Body: body, Priority: "7", Delay: "10m", "Time to run": "9" });
  await answer("Put anyway");
  await see("Put job 1 in a+b.");

  assert.equal(await client.ask("peek 1"), `FOUND 1 11\r\n${body}`);
  assert.match(
    await client.ask("stats-job 1"),
    /tube: a\+b\nstate: delayed\npri: 7\n[^]*delay: 600\nttr: 9\n/,
  );
});

pageTest("one job is kicked, moved and deleted", async ({ client, open, press, answer, see }) => {
  await client.bury(await client.put("a", "x"));
  await open("#/jobs/1");
  await press("Kick");
  await see("Kicked job 1.");
  assert.equal(await client.field("stats-job 1", "state"), "ready");
  await client.ask("watch b");
  await press("Move");
  await answer("Move", { "To tube": "b" });
  await see("Moved job 1 to b.");
  assert.equal(await client.field("stats-job 1", "tube"), "b");

  await press("Delete");
  await client.ask("reserve-job 1");
  await answer("Delete");
  await see("no longer in a state that allows this");
  await client.ask("release 1 0 0");
  await answer("Delete");
  await see("Deleted job 1.");
  assert.equal(await client.ask("peek 1"), "NOT_FOUND");
});

pageTest("many jobs are kicked and moved", async ({ client, open, press, answer, see }) => {
  for (let i = 0; i < 5; i++) await client.bury(await client.put("a", "x"));
  await open("#/tubes/a");
  await press("Kick all…");
  await answer("Kick", { "How many": "2" });
  await see("Kicked 2 buried jobs.");
  await client.ask("watch b");
  await press("Move all…");
  await answer("Move", { "To tube": "b" });
  await see("Moved 3 buried jobs to b.");
  assert.equal(await client.field("stats-tube a", "current-jobs-ready"), "2");
  assert.equal(await client.field("stats-tube b", "current-jobs-buried"), "3");
});

pageTest("a flush is confirmed", async ({ client, page, open, press, answer, see }) => {
  await client.put("a", "x");
  await client.bury(await client.put("a", "y"));
  await open("#/tubes/a/buried");
  await press("Flush");
  await see("This deletes 1 buried job from a.");
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  assert.equal(await client.field("stats-job 2", "state"), "buried");

  await press("Flush");
  await answer("Flush");
  await see("Deleted 1 job from a.");
  assert.equal(await client.field("stats-job 1", "state"), "ready");
  await press("Flush");
  await page.getByLabel("Jobs to delete").selectOption("All that are not reserved");
  await answer("Flush");
  await eventually(() => client.ask("peek 1"), "NOT_FOUND");
});

pageTest("a tube is paused and resumed", async ({ client, open, press, answer, see }) => {
  await open("#/tubes/default");
  await press("Pause");
  await answer("Pause", { "For how long": "15m" });
  await see(/paused 1[45]m/);
  assert.equal(await client.field("stats-tube default", "pause"), "900");
  await press("Resume");
  await eventually(() => client.field("stats-tube default", "pause"), "0");
});

pageTest(
  "a connection is closed",
  async ({ server, client, open, press, answer, column, row, see }) => {
    await client.put("default", "x");
    await server.dial().ask("reserve");
    await open("#/connections");
    await eventually(column("Holds"), ["–", "1"]);
    await press("Close", row(2));
    await see(/Close connection 2, from 127.0.0.1:\d+/);
    await see("It watches default, and holds 1 job.");
    await answer("Close");
    await see("Closed connection 2.");
    assert.equal(await client.field("stats-job 1", "state"), "ready");
  },
);

pageTest("the server is drained", async ({ client, open, press, answer, see }) => {
  await open("#/server");
  await press("Drain");
  await answer("Drain");
  await see("New jobs are being refused: draining.");
  await press("Stop draining");
  await eventually(() => client.field("stats", "draining"), "false");
});

pageTest("the keyboard is enough, and keeps its place", async ({ client, page, open, see }) => {
  await client.bury(await client.put("default", "x"));
  const focused = () => page.locator(":focus").textContent();

  await open();
  await see("Live");
  await page.keyboard.press("/");
  await page.keyboard.type("1\n");
  await see("Details");
  for (let i = 0; i < 3; i++) await page.keyboard.press("Tab");
  assert.equal(await focused(), "Kick");
  for (let i = 0; i < 2; i++) await page.waitForResponse(/describe-job/);
  await page.keyboard.press("Enter");
  await eventually(() => client.field("stats-job 1", "state"), "ready");
});

pageTest("updates can be stopped", async ({ client, page, open, press, see, column }) => {
  await open();
  await eventually(column("Name"), ["default"]);
  await press("Live");
  await see("Frozen");
  await client.put("new", "x");
  for (let i = 0; i < 3; i++) await page.waitForResponse(/overview/);
  assert.deepEqual(await column("Name")(), ["default"]);
  await press("Frozen");
  await eventually(column("Ready"), ["0", "1"]);
});

const [OBSERVER, ADMIN] = ["token-of-the-observer", "token-of-the-admin"];
const TOKENS = `${directoryWith("tokens", `observer ${OBSERVER}\nadmin ${ADMIN}\n`)}/tokens`;

pageTest(
  "a token signs in, with its role, until it is withdrawn",
  async ({ server, page, open, press, see }) => {
    const signIn = async (token) => {
      await page.getByLabel("Token").fill(token);
      await press("Sign in");
    };
    await open("#/tubes/default");
    await signIn("not-one-of-the-tokens");
    await see("That token is not valid.");
    await signIn(` ${OBSERVER} `);
    await see("No ready jobs");
    const actions = page.getByRole("button", { name: /Put|Flush|Pause|Edit/ });
    assert.equal(await actions.count(), 0);

    await press("Sign out");
    await signIn(ADMIN);
    await eventually(() => actions.count(), 4);
    await page.reload();
    await eventually(() => actions.count(), 4);
    writeFileSync(TOKENS, `observer ${OBSERVER}\n`);
    server.child.kill("SIGHUP");
    await page.getByLabel("Token").waitFor();
  },
  { flags: ["--token-file", TOKENS] },
);

pageTest(
  "on a network without tokens, the page says why it is off",
  async ({ open, see }) => {
    await open();
    await see("The dashboard is off");
    await see("--token-file");
  },
  { flags: ["--http", "0.0.0.0:0", "--allow", "127.0.0.1"] },
);

pageTest(
  "another site's form changes nothing",
  async ({ server, client, page, press, see }) => {
    const other = createServer((_, response) => {
      response.setHeader("Content-Type", "text/html");
      response.end(`<form method=post action="${server.url}api/command?line=drain"><button>Go`);
    });
    await once(other.listen(0, "127.0.0.1").unref(), "listening");
    await page.goto(`http://127.0.0.1:${other.address().port}/`);
    await press("Go");
    await see("Requests from other sites are refused.");
    assert.equal(await client.field("stats", "draining"), "false");
  },
  { isDirect: true },
);

pageTest(
  "the page works over HTTPS",
  async ({ client, page, open, press, answer, see }) => {
    await open();
    await press("Put job");
    await answer("Put", { Body: "secret" });
    await see("Put job 1 in default.");
    assert.match(page.url(), /^https:/);
    assert.equal(await client.ask("peek 1"), "FOUND 1 6\r\nsecret");
  },
  { flags: httpsFlags(), screen: { ignoreHTTPSErrors: true }, isDirect: true },
);

function httpsFlags() {
  const key = `${directoryWith("key", "")}/key`;
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost";
  const files = ["-keyout", key, "-out", `${key}.crt`];
  execFileSync("openssl", [...request.split(" "), ...files], { stdio: "ignore" });
  return ["--http-tls", "--tls-cert", `${key}.crt`, "--tls-key", key];
}
