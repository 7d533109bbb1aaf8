// One job: its body and its history.
import { jobButtons } from "../actions.js";
import { ifFound, peek, read } from "../api.js";
import { asHex, asJson, asText, isJson, readable } from "../body.js";
import { perform } from "../dialog.js";
import { h, render } from "../dom.js";
import { bytes, count, duration } from "../format.js";
import { badge, card, empty, facts, heading, tabs, tubeAddress } from "../widgets.js";

/** @import { Fields } from "../api.js" */
/** @import { View } from "../main.js" */
/** @typedef {{bytes: Uint8Array, size: number}} Body */

const MOST_SHOWN = 128 * 1024;

/** @type {Record<string, typeof asText | typeof asJson>} */
const FORMATS = { Text: asText, JSON: asJson, Hex: asHex };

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
      h("button", { click: () => perform(() => download(id)) }, "Download"),
    );
    content.replaceChildren(h("pre", { class: style, tabindex: 0 }, FORMATS[format](start)));
  };
  show(hasJson ? "JSON" : readable(start) === undefined ? "Hex" : "Text");
  return card("Body", controls, content);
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
      ["Delay", duration(job.delay)],
      ["Time to run", duration(job.ttr)],
      ["Time left", hasDeadline && duration(job["time-left"])],
      ["Reserves", count(job.reserves)],
      ["Timeouts", count(job.timeouts)],
      ["Releases", count(job.releases)],
      ["Buries", count(job.buries)],
      ["Kicks", count(job.kicks)],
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
  const [top, body, details] = [h("div", { class: "stack" }), h("div"), h("div")];

  return {
    title,
    element: h("div", { class: "stack" }, top, h("div", { class: "with-aside" }, body, details)),
    async refresh(overview) {
      const job = isId && (await ifFound(read(["stats-job", id])))?.fields;
      if (!job) {
        const missing = empty("There is no such job", "It has been deleted, or was never put.");
        render(top, heading(title, ""), h("div", { class: "card" }, missing));
        render(body);
        render(details);
        return;
      }

      const start = !body.firstChild && (await ifFound(peek(id, MOST_SHOWN)));
      if (start) body.append(bodyCard(id, start));
      const place = ["In ", h("a", { href: tubeAddress(job.tube, job.state) }, job.tube)];
      render(top, heading([title, badge(job.state, job.state)], place, jobButtons(overview, job)));
      render(details, detailsCard(job));
    },
  };
}
