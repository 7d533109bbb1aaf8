// An action hits what the operator meant, and nothing that took its place.
import assert from "node:assert/strict";
import { PHONE, pageTest } from "./page.js";
import { eventually } from "./support.js";

async function buryMany(client, count) {
  for (const id of await client.putMany("a", count)) await client.bury(id);
}

async function centreOf(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  return [x + width / 2, y + height / 2];
}

pageTest("a second click on Kick does not hit the next row", async (it) => {
  const { client, page, open, button, row, column, see, refreshed } = it;
  await buryMany(client, 3);
  await open("#/tubes/a/buried");
  await button("Kick", row(1)).dblclick();
  await see("Kicked job 1.");
  await page.locator("tr.gone").waitFor();
  await page.mouse.click(...(await centreOf(button("Kick", row(1)))));
  await refreshed();

  assert.equal(await client.field("stats-tube a", "current-jobs-buried"), "2");
  assert.equal(await page.locator("#toasts .buried").count(), 0);
  await page.mouse.move(0, 0);
  await eventually(column("Id"), ["2", "3"]);
});

pageTest("rows hold still under the pointer, and under the focus", async (it) => {
  const { server, client, page, open, button, row, column, see } = it;
  const others = [];
  for (let i = 0; i < 3; i++) await others[others.push(server.dial()) - 1].ask("use a");
  await open("#/connections");
  await button("Close", row(3)).hover();
  const place = await centreOf(button("Close", row(3)));
  others[0].socket.destroy();
  await client.ask("drain");
  await see("draining");
  await page.locator("tr.gone").waitFor();
  assert.deepEqual(await centreOf(button("Close", row(3))), place);

  await page.mouse.move(0, 0);
  await eventually(column("Id"), ["1", "3", "4"]);
  await row(4).getByRole("link").first().focus();
  await page.keyboard.press("Tab");
  others[1].socket.destroy();
  await page.locator("tr.gone").waitFor();
  assert.deepEqual(await column("Id")(), ["1", "3", "4"]);
});

pageTest(
  "a dialog ignores the second tap of a double tap",
  async ({ server, client, page, open, button, row, dialog, answer, see }) => {
    await server.dial().ask("use a");
    await page.clock.install();
    await open("#/connections");
    await row(2).waitFor();
    await page.clock.pauseAt(Date.now() + 60_000); // so that no time passes between the taps
    await button("Close", row(2)).tap();
    await page.touchscreen.tap(...(await centreOf(button("Close", dialog))));
    await page.touchscreen.tap(...(await centreOf(button("Cancel", dialog))));
    assert.equal(await dialog.getByRole("status").count(), 0);
    assert.equal(await client.field("stats", "current-connections"), "2");

    await page.clock.resume();
    await answer("Close");
    await see("Closed connection 2.");
  },
  { screen: PHONE },
);

pageTest("the buttons of one state are gone once another is chosen", async (it) => {
  const { client, page, open, press, button, see } = it;
  await buryMany(client, 2);
  await client.put("a", "later", { delay: 600 });
  await open("#/tubes/a/delayed");
  await button("Kick all…").waitFor();

  const held = [];
  await page.route(/api\/jobs/, (route) => held.push(route));
  await press("Buried 2");
  assert.equal(await page.getByRole("button", { name: /Kick/ }).count(), 0);
  await page.unroute(/api\/jobs/);
  await Promise.allSettled(held.map((route) => route.continue()));
  await press("Kick all…");
  await see("Kick buried jobs in a?");
  await see("There are 2 buried jobs.");
});

pageTest("a dialog closes when its page is left", async ({ client, page, open, press, dialog }) => {
  await client.put("a", "x");
  await open();
  await page.getByRole("link", { name: "a", exact: true }).click();
  await press("Flush");
  await dialog.waitFor();
  await page.goBack();
  await dialog.waitFor({ state: "detached" });
});

pageTest("a restart closes dialogs, and shows the new server's jobs", async (it) => {
  const { server, client, open, press, dialog, see } = it;
  await client.put("a", "the old body");
  await open("#/jobs/1");
  await see("the old body");
  await press("Delete");
  await server.restart();
  await server.dial().put("a", "the new body");

  await see("The server has restarted.");
  await dialog.waitFor({ state: "detached" });
  await see("the new body");
});

pageTest("the server refuses an action that was meant for its last run", async (it) => {
  const { server, page, open, press, answer, row, see } = it;
  await open("#/connections");
  await press("Close", row(1));
  await page.route(/api\/overview/, () => {}); // so that the page cannot notice
  await server.restart();
  const stranger = server.dial();
  await stranger.ask("use a");

  await answer("Close");
  await see("This may have been done before that");
  assert.equal(await stranger.ask("list-tube-used"), "USING a");
});
