// The page keeps the operator's place.
import assert from "node:assert/strict";
import { pageTest } from "./page.js";
import { eventually } from "./support.js";

pageTest("a table's page, order and filter outlast Back and a reload", async (it) => {
  const { client, page, open, press, column, see } = it;
  for (let i = 1; i <= 120; i++) client.ask(`watch tube-${i}`);
  const first = async () => (await column("Name")())[0];
  const top = () => page.locator("html").evaluate((html) => html.scrollTop);

  await open();
  await page.getByLabel("Filter tubes").fill("tube");
  await press("Name");
  await press("Next");
  await see("51–100 of 120");
  const link = page.getByRole("link", { name: "tube-30" });
  await link.scrollIntoViewIfNeeded();
  const scrolled = await top();
  await link.click();
  await see("No ready jobs");

  for (const comeBack of [() => page.goBack(), () => page.reload()]) {
    await comeBack();
    await eventually(first, "tube-70");
    await eventually(top, scrolled);
    assert.equal(await page.getByLabel("Filter tubes").inputValue(), "tube");
  }
  assert.ok(scrolled > 0);
});

pageTest("any page of a long list is one step away", async (it) => {
  const { client, page, open, press, column } = it;
  const first = async () => (await column("Body")())[0];
  await client.putMany("a", 5001);

  await open("#/tubes/a");
  await eventually(first, "body 1");
  await page.getByLabel("Page", { exact: true }).last().fill("210");
  await page.keyboard.press("Enter");
  await eventually(first, "body 4181");
  await page.reload();
  await eventually(first, "body 4181");
  await press("Last");
  await eventually(column("Body"), ["body 5001"]);
  await page.mouse.move(0, 0);
  await client.ask("delete 5001");
  await eventually(first, "body 4981");
});

pageTest("the focus stays through updates and actions", async (it) => {
  const { client, page, open, button, row, answer, see, refreshed } = it;
  const focused = () => page.locator(":focus").getAttribute("data-key");
  for (const id of await client.putMany("a", 21)) await client.bury(id);

  await open("#/tubes/a/buried");
  await button("Delete", row(2)).focus();
  await page.keyboard.press("Enter");
  await answer("Cancel");
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("Shift+Tab");
  assert.equal(await focused(), "kick-job");
  await page.keyboard.press("Enter");
  await see("Kicked job 2.");
  await refreshed();
  assert.equal(await row(2).locator(":focus").count(), 1);

  await button("Kick all…").focus();
  await page.keyboard.press("Enter");
  await answer("Kick");
  await see("No buried jobs");
  assert.equal(
    await page.getByRole("region", { name: "Jobs", exact: true }).locator(":focus").count(),
    1,
  );
});
