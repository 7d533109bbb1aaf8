// Before an action the page says what it will do, and afterwards what it did.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { PHONE, pageTest } from "./page.js";
import { eventually } from "./support.js";

pageTest("a flush deletes no more than it has shown", async (it) => {
  const { client, page, open, press, answer, see } = it;
  const ready = () => client.field("stats-tube a", "current-jobs-ready");
  await client.putMany("a", 3);
  await open("#/tubes/a");
  await press("Flush");
  await see("This deletes 3 ready jobs from a.");

  await page.route(/flush-tube/, (route) => client.putMany("a", 500).then(() => route.continue()), {
    times: 1,
  });
  await answer("Flush");
  await see("More jobs have come since they were counted, so nothing was done.");
  assert.equal(await ready(), "503");
  await see("This deletes 503 ready jobs from a.");
  await answer("Flush");
  await see("Deleted 503 jobs from a.");
});

pageTest("a ttl says how many jobs it deletes, and asks", async (it) => {
  const { client, open, press, answer, see } = it;
  await client.putMany("a", 3);
  await sleep(300);
  await open("#/tubes/a");
  await press("Edit");
  await answer("Save", { ttl: "250ms" });
  await see("This deletes 3 jobs at once");
  assert.equal(await client.field("stats-policy a", "ttl"), "off");
  await answer("Delete 3 jobs and save");
  await eventually(() => client.field("stats", "current-jobs-ready"), "0");
});

pageTest(
  "policies are saved all or not at all, with an error by its field",
  async ({ client, page, open, press, answer, see, dialog }) => {
    const errorOf = async (key) => {
      const error = dialog.locator(`#field-${key}-error`);
      await error.waitFor();
      const { y, height } = await error.boundingBox();
      assert.ok(y > 0 && y + height <= (await dialog.locator("footer").boundingBox()).y);
      return error.textContent();
    };
    await client.ask("set-policy a rate 5");
    await client.ask("set-policy b dead-letter a");
    await open("#/tubes/a");
    await press("Edit");
    await page.getByLabel("unique").selectOption("On");
    await answer("Save", { rate: "", "max-attempts": "3", "dead-letter": "b", ttl: "0.0001" });
    assert.match(await errorOf("ttl"), /Give a time/);
    await answer("Save", { ttl: "" });
    assert.match(await errorOf("dead-letter"), /cycle/);
    assert.match(await client.ask("stats-policy a"), /max-attempts: off[^]*rate: 5/);

    await answer("Save", { "dead-letter": "off-site" });
    await see("Saved the policies of a.");
    const policy = await client.ask("stats-policy a");
    assert.match(
      policy,
      /max-attempts: 3\ndead-letter: off-site\n[^]*rate: off\nttl: off\nunique: on/,
    );
  },
  { screen: PHONE },
);

pageTest("another operator's change is noticed, and kept", async (it) => {
  const { client, open, press, answer, see } = it;
  await open("#/tubes/default");
  await press("Edit");
  await client.ask("set-policy default max-jobs 7");
  await answer("Save", { backoff: "1s" });
  await see("Someone else has changed these policies meanwhile: max-jobs is now 7.");
  assert.equal(await client.field("stats-policy default", "backoff"), "off");
  await answer("Save anyway");
  await see("Saved");
  assert.match(await client.ask("stats-policy default"), /backoff: 1\n[^]*max-jobs: 7/);
});

pageTest("a duration is shown in full, and taken as it is shown", async (it) => {
  const { client, open, press, answer, see, dialog } = it;
  await client.ask("set-policy a ttl 90061.5");
  await open("#/tubes/a");
  await see("1d 1h 1m 1s 500ms");
  await press("Edit");
  await answer("Save", { backoff: await dialog.getByLabel("ttl").inputValue(), rate: "100/5m" });
  await see("100/5m");
  assert.match(await client.ask("stats-policy a"), /backoff: 90061.5\n[^]*rate: 100\/300\n/);
});

pageTest("a move suggests tubes, and asks about one that does not exist", async (it) => {
  const { client, open, press, answer, see, dialog } = it;
  const suggested = () => dialog.locator("option").evaluateAll((all) => all.map((o) => o.value));
  await client.put("a", "x");
  await client.ask("watch emails");
  await open("#/jobs/1");
  await press("Move");
  await eventually(suggested, ["default", "a", "emails"]);
  await answer("Move", { "To tube": "email" });
  await see("There is no tube named email");
  assert.deepEqual(await suggested(), ["emails"]);
  assert.equal(await client.field("stats-job 1", "tube"), "a");
  await answer("Move anyway");
  await see("Moved job 1 to email.");
});

pageTest("a put that adds nothing says so", async ({ client, open, press, answer, see }) => {
  await client.ask("set-policy default unique on");
  await client.put("default", "x");
  await open();
  await press("Put job");
  await answer("Put", { Body: "x" });
  await see("Nothing was added: default is unique, and job 1 has that body.");
});
