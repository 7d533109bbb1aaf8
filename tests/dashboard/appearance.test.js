// Every view fits a phone, and all its text can be read in both themes.
import assert from "node:assert/strict";
import { PHONE, pageTest } from "./page.js";

const LONG = "x".repeat(190);

/** Each with a text that shows once it has loaded. */
const VIEWS = [
  ["#/", "no workers"],
  [`#/tubes/${LONG}/buried`, "a note"],
  [`#/tubes/${LONG}/reserved`, "Held for"],
  ["#/jobs/1", "Details"],
  ["#/jobs/2", "Held for"],
  ["#/jobs?match=yyy", "by id"],
  ["#/failed", "a note"],
  ["#/groups", "held up"],
  ["#/policies", "lanes"],
  ["#/connections", "127.0.0.1"],
  ["#/server", "cmd-put"],
];

async function stock(client) {
  const body = JSON.stringify({ key: "y".repeat(3000), number: 1 });
  await client.bury(await client.put(LONG, body, { tags: [`grp:${LONG}`] }), `a note ${LONG}`);
  await client.ask(`reserve-job ${await client.put(LONG, body)}`);
  await client.put(`${LONG}/lane`, body, { delay: 600 });
  await client.put("unwatched", body);
  await client.ask(`set-policy ${LONG} lanes on`);
  await client.ask(`pause-tube ${LONG} 600`);
  await client.ask("drain");
}

pageTest(
  "nothing is wider than a phone",
  async ({ client, page, open, see }) => {
    const overflows = (all) => all.filter((it) => it.scrollWidth > it.clientWidth).length;
    await stock(client);
    for (const [hash, text] of VIEWS) {
      await open(hash);
      await see(text);
      assert.equal(await page.locator("html, .scroller").evaluateAll(overflows), 0, hash);
      assert.equal(
        await page.locator("html").evaluate((it) => it.scrollWidth),
        PHONE.viewport.width,
        hash,
      );
    }
  },
  { screen: PHONE, isDirect: true },
);

/** Runs in the page. Gives each text whose contrast, as WCAG defines it, is under 4.5:1. */
function faintTexts(body) {
  const style = (element, part) => body.ownerDocument.defaultView.getComputedStyle(element, part);
  const canvas = body.ownerDocument
    .createElement("canvas")
    .getContext("2d", { willReadFrequently: true });
  const luminance = (layers) => {
    for (const layer of layers) Object.assign(canvas, { fillStyle: layer }).fillRect(0, 0, 1, 1);
    const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((it) =>
      linear(it / 255),
    );
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };

  const faint = new Set();
  for (const element of body.querySelectorAll(":not(:disabled, [aria-disabled])")) {
    const hasText = [...element.childNodes].some((it) => it.nodeName === "#text" && it.data.trim());
    if (!(hasText || element.placeholder) || !element.checkVisibility()) continue;
    const behind = [];
    for (let it = element; it; it = it.parentElement) behind.unshift(style(it).backgroundColor);
    const { color } = style(element, hasText ? null : "::placeholder");
    const [low, high] = [luminance(behind), luminance([...behind, color])].sort((a, b) => a - b);
    const ratio = (high + 0.05) / (low + 0.05);
    if (ratio < 4.5) faint.add(`${element.localName}.${element.className} ${ratio.toFixed(2)}`);
  }
  return [...faint];
}

pageTest(
  "all text has a contrast of 4.5:1",
  async ({ client, page, open, press, answer, see }) => {
    const check = async (place) => {
      for (const colorScheme of ["light", "dark"]) {
        await page.emulateMedia({ colorScheme });
        assert.deepEqual(
          await page.locator("body").evaluate(faintTexts),
          [],
          `${place} ${colorScheme}`,
        );
      }
    };
    await stock(client);
    for (const [hash, text] of VIEWS) {
      await open(hash);
      await see(text);
      await check(hash);
      for (const row of await page.locator("tbody tr").all()) {
        await row.hover();
        await check(`${hash}, under the pointer`);
      }
    }

    await open("#/jobs/1");
    await press("Move");
    await answer("Move");
    await check("an error");
    await answer("Move", { "To tube": "new" });
    await see("There is no tube");
    await check("a warning");
  },
  { isDirect: true },
);
