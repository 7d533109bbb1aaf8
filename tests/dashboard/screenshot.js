// Pictures every view, in light, in dark and on a phone, while a made-up shop works its queues.
import { mkdirSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { launchBrowser, startServer } from "./support.js";

const directory = process.argv[2];
const WARM_UP_MS = Number(process.env.WARM_UP_MS ?? 62_000);
const TOKEN = "a-token-for-the-screenshots";

/** Tubes, with the jobs put and done in a second. */
const LOADS = [
  ["emails", 130, 135],
  ["images/resize", 60, 56],
  ["search-index", 220, 400],
  ["webhooks", 45, 50],
];
const SCREENS = {
  light: { viewport: { width: 1280, height: 860 }, colorScheme: "light" },
  dark: { viewport: { width: 1280, height: 860 }, colorScheme: "dark" },
  phone: { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true },
};

function order(number) {
  return JSON.stringify({
    event: ["order.paid", "order.shipped", "refund.issued"][number % 3],
    url: "https://example.com/hooks/orders",
    order: { id: 48210 + number, total: 19.5 + number, items: ["tea", "mug"], gift: false },
  });
}

async function stock(server) {
  const client = server.dial();
  const backlog = { emails: 420, "images/resize": 310, reports: 38, "webhooks.failed": 7 };
  for (let i = 0; i < 26; i++) await client.bury(await client.put("webhooks", order(i)));
  const binary = await client.put(
    "reports",
    Buffer.from(order(1)).map((byte, i) => byte ^ i),
  );
  for (const [tube, jobs] of Object.entries(backlog)) {
    for (let i = 0; i < jobs; i++) client.put(tube, order(i), { priority: 1024 });
  }
  for (let i = 0; i < 184; i++) client.put("billing", order(i), { delay: 900 + 60 * i });
  for (const policy of ["max-attempts 5", "backoff 30", "dead-letter webhooks.failed"]) {
    await client.ask(`set-policy webhooks ${policy}`);
  }
  await client.ask("watch reports");
  await client.ask("pause-tube reports 3600");
  return binary;
}

async function produce(client, tube, rate, phase) {
  for (let tick = 0; ; tick++) {
    const swell = 1 + 0.45 * Math.sin(tick / 60 + phase) + 0.15 * Math.sin(tick / 13 + 2 * phase);
    for (let i = Math.random(); i < (rate * swell) / 10; i++) {
      client.put(tube, order(tick), { priority: 1024 });
    }
    await sleep(100, null, { ref: false });
  }
}

async function work(client, tube, rate) {
  await client.ask(`watch ${tube}`);
  await client.ask("ignore default");
  for (;;) {
    const id = (await client.ask("reserve")).split(" ")[1];
    await sleep(1000 / rate - 1, null, { ref: false });
    client.ask(`delete ${id}`);
  }
}

async function picture(page, screen, views) {
  const shoot = async (name, fullPage) => {
    await sleep(name === "tube" ? 15_000 : 700);
    await page.screenshot({ path: `${directory}/${name}-${screen}.png`, fullPage });
  };
  for (const [name, hash, button] of views) {
    if (!page.url().endsWith(hash)) await page.goto(page.url().replace(/#.*/, hash));
    if (button) await page.getByRole("button", { name: button }).click();
    await shoot(name, !button);
    if (button) await page.keyboard.press("Escape");
  }
}

mkdirSync(directory, { recursive: true });
writeFileSync(`${directory}/tokens`, `admin ${TOKEN}\n`, { mode: 0o600 });
const server = await startServer([
  ...["--token-file", `${directory}/tokens`, "--trust", "127.0.0.1=admin"],
  ...["--max-memory", "512M"],
]);
const browser = await launchBrowser();
try {
  const binary = await stock(server);
  LOADS.forEach(([tube, put, done], index) => {
    produce(server.dial(), tube, put, index);
    for (let i = 0; i < 4; i++) work(server.dial(), tube, done / 4);
  });

  const pages = {};
  for (const [screen, options] of Object.entries(SCREENS)) {
    pages[screen] = await browser.newPage(options);
    await pages[screen].goto(`${server.url}#/`);
  }
  await sleep(WARM_UP_MS);
  const views = [
    ["tubes", "#/"],
    ["put", "#/", "Put job"],
    ["tube", "#/tubes/webhooks/buried"],
    ["policies", "#/tubes/webhooks/buried", "Edit"],
    ["flush", "#/tubes/webhooks/buried", "Flush"],
    ["empty-tube", "#/tubes/default"],
    ["job", "#/jobs/1"],
    ["binary-job", `#/jobs/${binary}`],
    ["connections", "#/connections"],
    ["server", "#/server"],
    ["sign-in", "#/sign-in"],
  ];
  await Promise.all(Object.entries(pages).map(([screen, page]) => picture(page, screen, views)));
} finally {
  await browser.close();
  await server.stop();
}
