// Finding out what is wrong, and putting it right.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { PHONE, pageTest } from "./page.js";
import { eventually } from "./support.js";

pageTest(
  "a stuck worker is found on a phone",
  async ({ server, client, page, open, see, column, row }) => {
    const [healthy, stuck] = [server.dial(), server.dial()];
    await client.put("slow", "x");
    const waiting = healthy.ask("reserve");
    await stuck.ask("reserve-job 1");
    await sleep(2100);
    await client.put("default", "y");
    await waiting;

    await open("#/connections");
    await page.getByLabel("Sort").selectOption("Held for");
    await eventually(column("Id"), ["3", "2", "1"]);
    await see(/^\d+s$/, row(3));
    await page.getByLabel("Sort").selectOption("Idle");
    await page.getByLabel("Filter connections").fill("working");
    await eventually(column("Id"), ["3", "2"]);
    await page.getByRole("button", { name: "Idle" }).waitFor();

    await open("#/jobs/1");
    await see(/Held for \d+s by connection 3/);
    await open("#/tubes/slow/reserved");
    await see(/^\d+s$/, row(1));
  },
  { screen: PHONE },
);

pageTest("default has no workers while only a producer is connected", async (it) => {
  const { server, client, page, open, see, column } = it;
  await client.putMany("default", 2);
  await client.ask("watch idle");
  await open();
  await page.getByLabel("Filter tubes").fill("no workers");
  await eventually(column("Name"), ["defaultno workers"]);
  await open("#/jobs/2");
  await see("No worker is watching its tube.");

  await server.dial().ask("reserve");
  await client.ask("pause-tube default 600");
  await see("Its tube is paused.");
  await open("#/?filter=no+workers");
  await see("No matches");
});

/** Jobs 1 and 2 of mail and 3 of sms end up in `failed`, and 4 is buried in mail. */
async function fail(client) {
  for (const tube of ["mail", "sms"]) {
    await client.ask(`set-policy ${tube} max-attempts 1 dead-letter failed`);
  }
  for (const tube of ["mail", "mail", "sms"]) {
    const id = await client.put(tube, "x");
    await client.ask(`reserve-job ${id}`);
    await client.ask(`release ${id} 0 0`);
  }
  await client.bury(await client.put("mail", "x"), 'No "é"\nat line 3');
  await client.put("mail", "healthy");
}

pageTest("failed jobs are grouped, explained and retried", async (it) => {
  const { client, page, open, press, answer, see, column, row } = it;
  const placeOf = async (id) =>
    /tube: (.*)\nstate: (.*)/.exec(await client.ask(`stats-job ${id}`)).slice(1);
  await fail(client);

  await open("#/failed");
  await eventually(column("Jobs"), ["2", "1", "1"]);
  await see('No "é"', row("mail mail buried"));
  await press("Retry…", row("mail failed released"));
  await see("There are 2 failed jobs.");
  await answer("Retry");
  await see("Retried 2 failed jobs.");
  assert.deepEqual(await placeOf(2), ["mail", "ready"]);
  assert.deepEqual(await placeOf(3), ["failed", "ready"]);

  await row("mail mail buried").getByRole("link", { name: "1" }).click();
  await eventually(column("Id"), ["4"]);
  await page.getByRole("link", { name: "4", exact: true }).click();
  assert.equal(await page.getByLabel("Note").textContent(), 'No "é"\nat line 3');
  await press("Retry");
  await see("Retried job 4.");

  await open("#/failed");
  await press("Retry all…");
  await answer("Retry");
  await see("Retried 1 failed job.");
  assert.deepEqual(await placeOf(3), ["sms", "ready"]);
});

pageTest("a dead-letter tube is sent home", async ({ client, open, press, answer, see }) => {
  await fail(client);
  await open("#/tubes/failed");
  await see("dead letters");
  await press("Retry all…");
  await answer("Retry");
  await see("Retried 3 ready jobs.");
  assert.equal(await client.field("stats-tube mail", "current-jobs-ready"), "3");
});

pageTest("a search acts on the matches that it counted, and no others", async (it) => {
  const { client, page, open, press, answer, see, column } = it;
  await client.putMany("a", 5000, (number) => `${"-".repeat(300)}${number % 4 ? "x" : "é&acme"}`);
  await client.put("b", "for é&acme");

  await open("#/tubes/a");
  await page.getByLabel("Search bodies").fill("é&acme");
  await page.keyboard.press("Enter");
  await see("1–20 of 1,250");
  assert.match((await column("Body")())[0], /^…-+é&acme$/);
  await press("Delete all…");
  await see("There are 1,250 ready jobs.");
  const late = await client.put("a", "é&acme");
  await client.ask("move-job 4 b");
  await answer("Delete");
  await see("Deleted 1,249 ready jobs. The other 1 had gone or changed.");
  assert.equal(await client.field("stats-tube a", "current-jobs-ready"), "3751");

  await page.getByLabel("Find a job by id or text").fill("acme");
  await page.keyboard.press("Enter");
  await eventually(column("Id"), ["4", "5001", late]);
});

pageTest("lanes show their backlog and share", async (it) => {
  const { server, client, page, open, see, column } = it;
  const lanes = page.getByRole("region", { name: "Lanes" });
  await client.ask("set-policy mail lanes on");
  await client.putMany("mail/small", 2);
  await client.putMany("mail/big", 30);

  await open();
  await eventually(column("Ready"), ["0", "32"]);
  await see("2 lanes");
  await open("#/tubes/mail");
  await eventually(column("Lane", lanes), ["mail/big", "mail/small", "mail"]);

  const worker = server.dial();
  await worker.ask("watch mail");
  await worker.ask("reserve-job 3");
  await sleep(1100);
  await worker.ask("delete 3");
  await eventually(column("Share", lanes), ["100%", "–", "–"]);
  await lanes.getByRole("link", { name: "mail/small" }).click();
  await see("A lane of mail");
});

pageTest("a group shows what holds it up", async ({ client, page, open, see, column }) => {
  await client.bury(await client.put("a", "part", { tags: ["grp:import"] }));
  await client.put("a", "part", { tags: ["grp:import"] });
  await client.put("a", "sum", { tags: ["aft:import"] });

  await open("#/jobs/3");
  await see("It is waiting until the jobs of a group are done.");
  await page.getByRole("link", { name: "import" }).click();
  await see("held up");
  assert.deepEqual(await column("Waiting")(), ["1"]);
});

pageTest("a pattern, and a tube that does not exist, get policies", async (it) => {
  const { client, open, press, answer, see, column } = it;
  await open("#/policies");
  await press("Add policies");
  await answer("Next", { "Tube or pattern": "mail/*" });
  await see("Policies of mail/*");
  await answer("Save", { "max-reserved": "1" });
  await eventually(column("Policies"), ["max-reserved 1"]);

  await open("#/tubes/absent");
  await see("There is no such tube now");
  await press("Edit");
  await answer("Save", { "max-jobs": "1,000" });
  await see("Saved the policies of absent.");
  assert.equal(await client.field("stats-policy absent", "max-jobs"), "1000");

  await client.put("mail/acme", "x");
  await open("#/tubes/mail%2Facme");
  await see("1 (inherited)");
});
