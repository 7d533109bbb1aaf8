// What the views show.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { directoryWith, pageTest } from "./page.js";
import { eventually } from "./support.js";

const MARKUP = `<img src=x onerror="document.title='run'"><script>document.title='run'</script>`;

pageTest("the front page follows the server", async ({ column, client, page, open }) => {
  await open();
  await eventually(column("Name"), ["default"]);
  await client.put("mail", "a");
  await client.bury(await client.put("mail", "b"));
  await client.put("mail", "c");

  await eventually(column("Ready"), ["0", "2"]);
  await eventually(() => page.locator(".tile .figure").first().textContent(), "2");
  const legend = page.getByRole("region", { name: "Depth" }).locator(".legend");
  await eventually(() => legend.textContent(), "Ready2Reserved0Delayed0Buried1");
  assert.equal(await page.locator("canvas").count(), 2);
  assert.equal(await client.field("stats", "cmd-stats"), "1");
});

pageTest(
  "rates show while jobs are put, and then fall to zero",
  async ({ column, client, page, open }) => {
    const legend = page.getByRole("region", { name: "Jobs per second" }).locator("b").first();
    const rates = async () => [await legend.textContent(), ...(await column("Put/s")())];
    const producer = setInterval(() => client.put("default", "a"), 20).unref();

    await open();
    await eventually(async () => (await rates()).map((rate) => rate > 0), [true, true]);
    clearInterval(producer);
    await eventually(rates, ["0", "0"]);
  },
);

pageTest(
  "10,000 tubes sort, filter and page",
  async ({ column, client, page, open, press, see }) => {
    for (let i = 1; i <= 10_000; i++) client.ask(`watch tube-${i}`);
    await client.put("tube-7777", "a");
    const first = async () => (await column("Name")())[0];

    await open();
    await see("1–50 of 10,001");
    assert.equal(await page.locator("tbody tr").count(), 50);
    await press("Next");
    await eventually(first, "tube-50");
    await press("Ready");
    await eventually(first, "tube-7777no workers");
    await press("Name");
    await press("Name");
    await eventually(first, "tube-10000");
    await page.getByLabel("Filter tubes").fill("E-9999");
    await eventually(column("Name"), ["tube-9999"]);
    await page.getByLabel("Filter tubes").fill("absent");
    await see("No matches");
  },
);

pageTest(
  "a tube's jobs are browsed by state",
  async ({ column, client, page, open, press, see }) => {
    const tube = "a+b/(c);$.";
    for (let i = 1; i <= 23; i++) await client.put(tube, `body ${i}`);
    await client.bury("1");
    await client.ask("reserve-job 2");

    await open();
    await page.getByRole("link", { name: tube }).click();
    await see("body 22");
    await press("Next");
    await eventually(column("Body"), ["body 23"]);
    await press("Delayed");
    await see("No delayed jobs");
    await press("Buried 1");
    await eventually(column("Body"), ["body 1buried"]);
    await page.reload();
    await eventually(column("Body"), ["body 1buried"]);
    await press("Reserved 1");
    await page.getByRole("link", { name: "#1" }).click();
    await eventually(column("Holds"), ["2"]);
    assert.equal(await client.field("stats", "cmd-stats-job"), "0");
    assert.equal(await client.field("stats", "cmd-peek"), "0");
    assert.equal(await client.field("stats-job 3", "reserves"), "0");
  },
);

pageTest("a body that is markup stays text", async ({ column, client, page, open, press }) => {
  await client.put("default", MARKUP);
  await client.put("default", JSON.stringify({ [MARKUP]: MARKUP }));
  const assertInert = async () => {
    assert.equal(await page.locator("main :is(img, script)").count(), 0);
    assert.notEqual(await page.title(), "run");
  };

  await open("#/tubes/default");
  await eventually(async () => (await column("Body")())[0], MARKUP);
  await assertInert();
  await open("#/jobs/1");
  assert.equal(await page.locator("pre").textContent(), MARKUP);
  await press("Hex");
  await assertInert();
  await open("#/jobs/2");
  assert.deepEqual(JSON.parse(await page.locator("pre.json").textContent()), { [MARKUP]: MARKUP });
  await assertInert();
  for (const section of ["tubes", "jobs", "connections"]) {
    await open(`#/${section}/${encodeURIComponent(MARKUP)}`);
    await page.getByRole("heading", { name: MARKUP }).waitFor();
    await assertInert();
  }
});

pageTest(
  "bodies show as text, JSON or hex",
  async ({ client, page, open, press, see }) => {
    const json = String.raw`{"id":12345678901234567890, "a" :[1.0,{ },[]],"s":"é\",:{"}`;
    const big = Buffer.alloc(1_000_000, "é");
    for (const body of [json, Buffer.from([0, 65, 255]), "", big]) await client.put("t", body);
    const shown = () => page.locator("pre").textContent();

    await open("#/jobs/1");
    const lines = ["{", '  "id": 12345678901234567890,', '  "a": [', "    1.0,", "    {},"];
    lines.push("    []", "  ],", String.raw`  "s": "é\",:{"`, "}");
    await eventually(shown, lines.join("\n"));
    await press("Text");
    await eventually(shown, json);
    await open("#/jobs/2");
    await eventually(shown, `00000000  ${"00 41 ff".padEnd(48)} .A.`);
    assert.ok(await page.getByRole("button", { name: "JSON" }).isDisabled());
    await open("#/jobs/3");
    await see("The body is empty");
    await open("#/jobs/4");
    await see("The first 128 KiB of 977 KiB");
    const [download] = await Promise.all([page.waitForEvent("download"), press("Download")]);
    assert.ok(readFileSync(await download.path()).equals(big));
  },
  { flags: ["-z", "1M"] },
);

/** A binlog of the old server, which is the only way to come by a chosen id. */
function oldLogWith(id) {
  const fields = Buffer.alloc(80);
  fields.writeBigUInt64LE(id, 0);
  fields.writeBigInt64LE(60_000_000_000n, 24);
  fields.writeInt32LE("hi\r\n".length, 32);
  fields.writeBigInt64LE(BigInt(Date.now()) * 1_000_000n, 40);
  fields.writeUInt8(1, 76);
  const start = Buffer.from([7, 0, 0, 0, 1, 0, 0, 0]);
  return Buffer.concat([start, Buffer.from("t"), fields, Buffer.from("hi\r\n")]);
}

const HUGE_ID = 2n ** 53n + 1n;

pageTest(
  "an id beyond 2^53 is found, shown and deleted",
  async ({ column, client, page, open, press, answer, see }) => {
    await open("#/tubes/t");
    await eventually(column("Id"), [String(HUGE_ID)]);
    await page.getByLabel("Find a job by id or text").fill(` #${HUGE_ID}`);
    await page.keyboard.press("Enter");
    await see(`Job ${HUGE_ID}`);
    await press("Delete");
    await answer("Delete");
    await see("There is no such job");
    assert.equal(await client.ask(`peek ${HUGE_ID}`), "NOT_FOUND");
  },
  { flags: ["-b", directoryWith("binlog.1", oldLogWith(HUGE_ID))] },
);

pageTest("what is missing says so", async ({ client, open, see }) => {
  client.ask("quit");
  for (const [hash, text] of [
    ["#/tubes/absent", "There is no such tube now"],
    ["#/jobs/99999999999999999999", "There is no such job"],
    ["#/tubes/%", "There is no such tube now"],
    ["#/connections", "Nobody is connected"],
    ["#/connections/9", "It has closed"],
  ]) {
    await open(hash);
    await see(text);
  }
});

pageTest("the theme follows the system until it is switched", async ({ page, open, press }) => {
  const isDark = async () => {
    const style = await page
      .locator("body")
      .evaluate((it) => it.computedStyleMap().get("color") + "");
    return Number(/\d+/.exec(style)) > 128;
  };
  await open();
  assert.equal(await isDark(), false);
  await page.emulateMedia({ colorScheme: "dark" });
  assert.equal(await isDark(), true);
  await press("Switch between light and dark");
  await page.reload();
  assert.equal(await isDark(), false);
});

pageTest("the charts are full when the page opens", async ({ client, page, open }) => {
  await client.putMany("mail", 3);
  await sleep(4000);
  await client.ask("delete-batch 1 2 3");
  await sleep(1500);

  for (const hash of ["#/", "#/tubes/mail"]) {
    const first = page.waitForResponse(/api\/history.*from=0/);
    await open(hash);
    const rows = (await (await first).text()).trim().split("\n").map(JSON.parse);
    const hadThree = (column) => rows.some((row) => row.at(column) === 3);
    const [READY, DELETED] = [3, -1];
    assert.deepEqual([hadThree(READY), hadThree(DELETED)], [true, true], hash);
  }
});

pageTest("a body reads as it is stored", async ({ client, page, open, column }) => {
  await client.put("t", 'O:3:"Job":1:{s:6:"\0Job\0n";i:1;}');
  await client.put("t", "pay \u202e0001\u202c now");
  const shown = ['O:3:"Job":1:{s:6:"␀Job␀n";i:1;}', "pay ‹U+202E›0001‹U+202C› now"];

  await open("#/tubes/t");
  await eventually(column("Body"), shown);
  for (const id of [1, 2]) {
    await open(`#/jobs/${id}`);
    await eventually(() => page.locator("pre.text").textContent(), shown[id - 1]);
  }
});

pageTest("a Laravel or Symfony job shows its class", async ({ client, page, open }) => {
  const bodies = readFileSync(new URL("php-jobs.txt", import.meta.url), "utf8")
    .trim()
    .split("\n");
  for (const body of [...bodies, '{"displayName":"Ada Lovelace"}']) await client.put("t", body);
  const classes = (all) => all.map((it) => `${it.textContent}${it.title}`);

  await open("#/tubes/t");
  await eventually(
    () => page.locator("td strong").evaluateAll(classes),
    [
      String.raw`SendInvoice App\Jobs\SendInvoice`,
      String.raw`ResizeImage App\Message\ResizeImage`,
      String.raw`ResizeImage App\Message\ResizeImage`,
    ],
  );
});

/** What list-servers answered in a real group of two. */
const RECORDED_SERVERS = `OK 149\r
---
- address: "127.0.0.1:39547"
  role: active
  version: "2.1.0"
  lag: 0
- address: "127.0.0.1:39933"
  role: standby
  version: "2.1.0"
  lag: 0
\r
`;

pageTest("a failover group's servers are listed", async ({ column, page, open, see }) => {
  const group = page.getByRole("region", { name: "Failover group" });
  await open("#/server");
  await see("cmd-put");
  assert.equal(await group.isVisible(), false);

  let body = RECORDED_SERVERS;
  const headers = { "Beanstalkd-Run": "recorded" };
  await page.route(/line=list-servers/, (route) => route.fulfill({ headers, body }));
  await eventually(column("Address", group), ["127.0.0.1:39547", "127.0.0.1:39933"]);
  assert.deepEqual(await column("Role", group)(), ["active", "standby"]);
  assert.deepEqual(await column("Version", group)(), ["2.1.0", "2.1.0"]);

  body = body.replace("lag: 0\n\r", "lag: 2048\n\r");
  await eventually(column("Lag", group), ["0 B", "2 KiB"]);
});
