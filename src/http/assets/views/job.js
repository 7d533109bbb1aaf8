// One job: its body, its history, and what holds it up.
import { addressOf } from "../address.js";
import { ifFound, peek, read } from "../api.js";
import { asHex, asJson, asText, isJson, isText } from "../body.js";
import { perform } from "../dialog.js";
import { h, render } from "../dom.js";
import { bytes, count, duration, exactDuration } from "../format.js";
import { jobButtons } from "../job-actions.js";
import { CAUSES, badge, card, empty, facts, heading } from "../widgets.js";
import { holderLink, tabs, tubeLink } from "../widgets.js";

/** @import { Fields } from "../api.js" */
/** @import { Content } from "../dom.js" */
/** @import { View } from "../main.js" */
/** @typedef {{bytes: Uint8Array, size: number}} Body */

const MOST_SHOWN = 128 * 1024;

/** @type {Record<string, typeof asText | typeof asJson>} */
const FORMATS = { Text: asText, JSON: asJson, Hex: asHex };

/** @type {Record<string, string>} */
const OBSTACLES = {
  pause: "Its tube is paused.",
  rate: "It is waiting for a turn under its tube's rate.",
  "max-reserved": "Workers hold as many of its tube's jobs as max-reserved allows.",
  "concurrency-key": "Workers hold as many jobs with its concurrency key as that allows.",
  group: "It is waiting until the jobs of a group are done.",
  "no-workers": "No worker is watching its tube.",
};

/** @param {string} id */
async function download(id) {
  const body = await peek(id, Infinity);
  const href = URL.createObjectURL(new Blob([body.bytes], { type: "application/octet-stream" }));
  h("a", { href, download: `job-${id}` }).click();
  URL.revokeObjectURL(href);
  return `Downloaded job ${id}.`;
}

/**
 * @param {string} id
 * @param {Body} body
 */
function bodyCard(id, { bytes: start, size }) {
  if (size === 0) return card("Body", null, empty("The body is empty", "It has no bytes at all."));

  const isWhole = start.length === size;
  const hasJson = isWhole && isJson(start);
  const choices = Object.keys(FORMATS).map((value) => ({
    value,
    label: value,
    disabled: value === "JSON" && !hasJson,
  }));
  const controls = h("div", { class: "row" });
  const content = h("div");

  /** @param {string} format */
  const show = (format) => {
    const style = `body ${format.toLowerCase()}`;
    render(
      controls,
      h(
        "span",
        { class: "muted" },
        !isWhole && `The first ${bytes(start.length)} of `,
        bytes(size),
      ),
      tabs(choices, format, show),
      h("button", { click: () => perform(`Download job ${id}`, () => download(id)) }, "Download"),
    );
    content.replaceChildren(h("pre", { class: style, tabindex: 0 }, FORMATS[format](start)));
  };
  show(hasJson ? "JSON" : isText(start) ? "Text" : "Hex");
  return card("Body", controls, content);
}

/** @param {string | undefined} name */
function groupLink(name) {
  return name && h("a", { href: addressOf(["groups"], { filter: name }) }, name);
}

/**
 * Who has the job, or why nobody does.
 * @param {Fields} job
 * @returns {Content}
 */
function situation(job) {
  const obstacle = job["blocked-by"];
  if (job.state === "reserved") {
    const holder = holderLink(job.connection, "connection ");
    const text = [`Held for ${duration(job["held-for"])} by `, holder, "."];
    return h("p", { class: "callout reserved" }, text);
  }
  return obstacle && h("p", { class: "callout delayed" }, OBSTACLES[obstacle] ?? obstacle);
}

/** @param {Fields} job */
function failureCard(job) {
  if (!job.cause && !job.note) return undefined;
  return card(
    job.cause ? "Last failure" : "Note",
    job.cause && badge(job.cause, "buried"),
    facts([
      ["Cause", CAUSES[job.cause]],
      ["When", job["failed-ago"] && `${duration(job["failed-ago"])} ago`],
      ["Worker", job["failed-by"]],
      ["Dead-lettered from", job.origin && tubeLink(job.origin)],
    ]),
    job.note && h("pre", { class: "body", tabindex: 0, "aria-label": "Note" }, job.note),
  );
}

/** @param {Fields} job */
function detailsCard(job) {
  const hasDeadline = job.state === "delayed" || job.state === "reserved";
  return card(
    "Details",
    null,
    facts([
      ["Priority", job.pri],
      ["Age", duration(job.age)],
      ["Delay", exactDuration(job.delay)],
      ["Time to run", exactDuration(job.ttr)],
      ["Time left", hasDeadline && duration(job["time-left"])],
      ["Reserves", count(job.reserves)],
      ["Timeouts", count(job.timeouts)],
      ["Releases", count(job.releases)],
      ["Buries", count(job.buries)],
      ["Kicks", count(job.kicks)],
      ["Attempts", job.attempts && count(job.attempts)],
      ["Crashes", job.crashes && count(job.crashes)],
      ["Idempotency key", job.key],
      ["Concurrency key", job["concurrency-key"]],
      ["At once, with that key", job["concurrency-limit"]],
      ["Group", groupLink(job.group)],
      ["Waits for group", groupLink(job.after)],
    ]),
  );
}

/**
 * @param {string} id
 * @returns {View}
 */
export function jobView(id) {
  const title = `Job ${id}`;
  const isId = /^\d+$/.test(id) && BigInt(id) < 2n ** 64n;
  const [failure, body, details] = [h("div"), h("div"), h("div")];
  const top = h("div", { class: "stack" });
  const columns = [h("div", { class: "stack" }, failure, body), details];

  return {
    title,
    element: h("div", { class: "stack" }, top, h("div", { class: "with-aside" }, columns)),
    async refresh(overview) {
      const job = isId && (await ifFound(read(["describe-job", id])))?.fields;
      if (!job) {
        const href = addressOf(["jobs"], { match: id });
        const advice = ["It has been deleted, or was never put. "];
        const search = h("a", { href }, `Search bodies for ${id}`);
        const missing = empty("There is no such job", [advice, search]);
        render(top, heading(title, ""), h("div", { class: "card" }, missing));
        for (const part of [failure, body, details]) render(part);
        return;
      }

      const start = !body.firstChild && (await ifFound(peek(id, MOST_SHOWN)));
      if (start) body.append(bodyCard(id, start));
      const { tube, state, origin = tube } = job;
      const buttons = jobButtons(overview, { id, tube, state }, origin !== tube);
      const place = ["In ", tubeLink(tube, state)];
      render(top, heading([title, badge(state, state)], place, buttons), situation(job));
      render(failure, failureCard(job));
      render(details, detailsCard(job));
    },
  };
}
