// What the views show.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { column, directoryWith, eventually, pageTest } from "./page.js";
import { startServer } from "./support.js";

const MARKUP = `<img src=x onerror="document.title='run'"><script>document.title='run'</script>`;

pageTest("the front page follows the server", async ({ client, page, open }) => {
  await open();
  await eventually(column(page, 1), ["default"]);
  await client.put("mail", "a");
  await client.bury(await client.put("mail", "b"));
  await client.put("mail", "c");

  await eventually(column(page, 2), ["0", "2"]);
  await eventually(() => page.locator(".tile .figure").first().textContent(), "2");
  const legend = page.getByRole("region", { name: "Depth" }).locator(".legend");
  await eventually(() => legend.textContent(), "Ready2Reserved0Delayed0Buried1");
  assert.equal(await page.locator("canvas").count(), 2);
  assert.equal(await client.field("stats", "cmd-stats"), "1");
});

pageTest("rates show while jobs are put, and then fall to zero", async ({ client, page, open }) => {
  const legend = page.getByRole("region", { name: "Jobs per second" }).locator("b").first();
  const rates = async () => [await legend.textContent(), ...(await column(page, 7)())];
  const producer = setInterval(() => client.put("default", "a"), 20).unref();

  await open();
  await eventually(async () => (await rates()).map((rate) => rate > 0), [true, true]);
  clearInterval(producer);
  await eventually(rates, ["0", "0"]);
});

pageTest("10,000 tubes sort, filter and page", async ({ client, page, open, press, see }) => {
  for (let i = 1; i <= 10_000; i++) client.ask(`watch tube-${i}`);
  await client.put("tube-7777", "a");
  const first = async () => (await column(page, 1)())[0];

  await open();
  await see("1–50 of 10,001");
  assert.equal(await page.locator("tbody tr").count(), 50);
  await press("Next");
  await eventually(first, "tube-50");
  await press("Ready");
  await eventually(first, "tube-7777");
  await press("Name");
  await press("Name");
  await eventually(first, "tube-10000");
  await page.getByLabel("Filter tubes").fill("E-9999");
  await eventually(column(page, 1), ["tube-9999"]);
  await page.getByLabel("Filter tubes").fill("absent");
  await see("No matches");
});

pageTest("a tube's jobs are browsed by state", async ({ client, page, open, press, see }) => {
  const tube = "a+b/(c);$.";
  for (let i = 1; i <= 23; i++) await client.put(tube, `body ${i}`);
  await client.bury("1");
  await client.ask("reserve-job 2");

  await open();
  await page.getByRole("link", { name: tube }).click();
  await see("body 22");
  await press("Next");
  await eventually(column(page, 2), ["body 23"]);
  await press("Delayed");
  await see("No delayed jobs");
  await press("Buried 1");
  await eventually(column(page, 2), ["body 1"]);
  await page.reload();
  await eventually(column(page, 2), ["body 1"]);
  await press("Reserved 1");
  await page.getByRole("link", { name: "connection 1" }).click();
  await eventually(column(page, 4), ["2"]);
  assert.equal(await client.field("stats", "cmd-stats-job"), "0");
  assert.equal(await client.field("stats", "cmd-peek"), "0");
  assert.equal(await client.field("stats-job 3", "reserves"), "0");
});

pageTest("a body that is markup stays text", async ({ client, page, open, press }) => {
  await client.put("default", MARKUP);
  await client.put("default", JSON.stringify({ [MARKUP]: MARKUP }));
  const assertInert = async () => {
    assert.equal(await page.locator("main :is(img, script)").count(), 0);
    assert.notEqual(await page.title(), "run");
  };

  await open("#/tubes/default");
  await eventually(async () => (await column(page, 2)())[0], MARKUP);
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
  async ({ client, page, open, press, answer, see }) => {
    await open("#/tubes/t");
    await eventually(column(page, 1), [String(HUGE_ID)]);
    await page.getByLabel("Find a job by id").fill(` #${HUGE_ID}`);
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

pageTest("a lost server is shown, and found again", async ({ server, page, open, see }) => {
  await open();
  await see("Live");
  await server.stop();
  await see("The server cannot be reached");

  const second = await startServer(["--http", `127.0.0.1:${server.httpPort}`]);
  try {
    await second.dial().put("back", "a");
    await eventually(column(page, 2), ["1", "0"]);
    await eventually(() => page.getByRole("alert").textContent(), "");
  } finally {
    await second.stop();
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

pageTest(
  "nothing is wider than a phone",
  async ({ client, page, open, see }) => {
    const tube = "x".repeat(200);
    await client.put(tube, "y".repeat(3000));
    for (const [hash, text] of [
      ["#/", "no workers"],
      [`#/tubes/${tube}`, "yyyy"],
      ["#/jobs/1", "Details"],
      ["#/connections", "127.0.0.1"],
      ["#/server", "cmd-put"],
    ]) {
      await open(hash);
      await see(text);
      const overflows = (all) => all.filter((it) => it.scrollWidth > it.clientWidth).length;
      assert.equal(await page.locator("html, .scroller").evaluateAll(overflows), 0, hash);
    }
  },
  { screen: { viewport: { width: 360, height: 740 } } },
);
