// Pictures every view, on a desktop and a phone and in both themes, while a made-up shop works its queues.
import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { launchBrowser, startServer } from "./support.js";

const directory = process.argv[2];
const WARM_UP_MS = Number(process.env.WARM_UP_MS ?? 62_000);
const TOKEN = "a-token-for-the-screenshots";

/** Tubes, with the jobs put and done in a second. */
const LOADS = [
  ["emails/acme", 110, 100],
  ["emails/globex", 25, 35],
  ["images/resize", 60, 56],
  ["search-index", 220, 400],
  ["webhooks", 45, 50],
];
const PHONE = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };
const SCREENS = {
  light: { viewport: { width: 1280, height: 860 }, colorScheme: "light" },
  dark: { viewport: { width: 1280, height: 860 }, colorScheme: "dark" },
  "phone-light": { ...PHONE, colorScheme: "light" },
  "phone-dark": { ...PHONE, colorScheme: "dark" },
};

function order(number) {
  return JSON.stringify({
    event: ["order.paid", "order.shipped", "refund.issued"][number % 3],
    url: "https://example.com/hooks/orders",
    order: { id: 48210 + number, total: 19.5 + number, items: ["tea", "mug"], gift: false },
  });
}

function invoice(number) {
  const displayName = String.raw`App\Jobs\SendInvoice`;
  return JSON.stringify({ uuid: randomUUID(), displayName, data: { invoice: 7300 + number } });
}

async function stockFailures(client) {
  for (let i = 0; i < 26; i++) {
    await client.bury(await client.put("webhooks", order(i)), "HTTP 410 Gone\n  from example.com");
  }
  await client.ask("set-policy billing max-attempts 1 dead-letter failed");
  for (let i = 0; i < 7; i++) {
    const id = await client.put("billing", invoice(i));
    const note = "PDOException: SQLSTATE[40001] Deadlock found when trying to get lock";
    client.ask(`reserve-job ${id}`);
    client.ask(`annotate-job ${id} ${note.length}`, note);
    await client.ask(`release ${id} 0 0`);
  }
}

async function stock(server) {
  const client = server.dial();
  const backlog = { "emails/acme": 420, "images/resize": 310, reports: 38 };
  await stockFailures(client);
  const binary = await client.put(
    "reports",
    Buffer.from(order(1)).map((byte, i) => byte ^ i),
  );
  for (const [tube, jobs] of Object.entries(backlog)) {
    for (let i = 0; i < jobs; i++) client.put(tube, order(i), { priority: 1024 });
  }
  for (let i = 0; i < 184; i++) client.put("billing", invoice(i), { delay: 900 + 60 * i });
  for (let i = 0; i < 12; i++) client.put("reports", order(i), { tags: ["grp:month-end"] });
  client.put("reports", order(0), { tags: ["aft:month-end"] });
  for (const policy of [
    "webhooks max-attempts 5 backoff 30 dead-letter failed",
    "emails lanes on",
    "emails/* max-reserved 3",
    "emails/globex weight 2",
  ]) {
    await client.ask(`set-policy ${policy}`);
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
    await sleep(2500); // rates take two looks
    await page.screenshot({ path: `${directory}/${name}-${screen}.png`, fullPage });
  };
  for (const [name, hash, button] of views) {
    if (!page.url().endsWith(hash)) await page.goto(page.url().replace(/#.*/, hash));
    if (button) await page.getByRole("button", { name: button, exact: true }).click();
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
    for (let i = 0; i < 4; i++) work(server.dial(), tube.replace(/(?<=emails).*/, ""), done / 4);
  });

  await sleep(WARM_UP_MS);
  const views = [
    ["tubes", "#/"],
    ["put", "#/", "Put job"],
    ["tube", "#/tubes/webhooks/buried"],
    ["policies", "#/tubes/webhooks/buried", "Edit"],
    ["flush", "#/tubes/webhooks/buried", "Flush"],
    ["empty-tube", "#/tubes/default"],
    ["lanes", "#/tubes/emails"],
    ["held", "#/tubes/search-index/reserved"],
    ["dead-letters", "#/tubes/failed"],
    ["failed", "#/failed"],
    ["retry", "#/failed", "Retry all…"],
    ["search", "#/jobs?match=48213"],
    ["groups", "#/groups"],
    ["all-policies", "#/policies"],
    ["job", "#/jobs/1"],
    ["binary-job", `#/jobs/${binary}`],
    ["connections", "#/connections"],
    ["server", "#/server"],
    ["sign-in", "#/sign-in"],
  ];
  const pictures = Object.entries(SCREENS).map(async ([screen, options]) => {
    const page = await browser.newPage(options);
    await page.goto(`${server.url}#/`);
    await picture(page, screen, views);
  });
  await Promise.all(pictures);
} finally {
  await browser.close();
  await server.stop();
}
