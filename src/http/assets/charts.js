// The throughput and depth charts, drawn by uPlot.
import { h, render } from "./dom.js";
import { brief, capitalized, compact } from "./format.js";
import { History } from "./history.js";
import { STATES, card } from "./widgets.js";

/** @import { Overview } from "./api.js" */
/** @import { Sample } from "./history.js" */

const SHORTEST_SPAN = 60;
const FONT = "11px Inter, system-ui, sans-serif";

/**
 * A canvas needs plain colours, and these depend on the theme.
 * @param {HTMLElement} element
 * @param {string} name of a CSS variable
 * @param {number} opacity
 */
function colour(element, name, opacity = 1) {
  element.style.color = `var(--${name})`;
  return getComputedStyle(element).color.replace(")", `, ${opacity})`);
}

/**
 * @param {HTMLElement} element
 * @returns {uPlot.Axis[]}
 */
function axes(element) {
  const common = { font: FONT, stroke: () => colour(element, "muted"), ticks: { show: false } };
  /** @param {number} time */
  const clock = (time) => new Date(time * 1000).toLocaleTimeString("en-GB");
  return [
    { ...common, size: 26, space: 90, grid: { show: false }, values: (_, at) => at.map(clock) },
    {
      ...common,
      size: 46,
      grid: { width: 1, stroke: () => colour(element, "line") },
      incrs: Array.from({ length: 36 }, (_, i) => [1, 2, 5][i % 3] * 10 ** Math.floor(i / 3)),
      values: (_, at) => at.map(compact),
    },
  ];
}

class Chart {
  /** @type {Sample[]} */
  #samples = [];
  #legend = h("div", { class: "legend" });
  #names;
  #plot;

  /**
   * @param {string} title
   * @param {string[]} names of the series, which are also those of their colours
   */
  constructor(title, names) {
    const area = h("div", { class: "plot", role: "img", "aria-label": `Chart: ${title}` });
    /** @type {uPlot.Series[]} */
    const series = names.map((name) => ({
      width: 1.75,
      stroke: () => colour(area, name),
      fill: () => colour(area, name, 0.07),
      points: { show: false },
    }));
    /** @type {uPlot.Options} */
    const options = {
      width: 0,
      height: 180,
      padding: [8, 24, 0, 0],
      series: [{}, ...series],
      axes: axes(area),
      scales: {
        x: { range: () => this.#span() },
        y: { range: (_, __, top) => [0, Math.max(top * 1.1, 4)] },
      },
      legend: { show: false },
      cursor: { y: false, drag: { x: false }, points: { show: false } },
      hooks: { setCursor: [(plot) => this.#showLegend(plot.cursor.idx)] },
    };

    this.#names = names;
    this.#plot = new uPlot(options, [[], ...names.map(() => [])], area);
    this.element = card(title, this.#legend, area);
    this.resizer = new ResizeObserver(() =>
      this.#plot.setSize({ width: area.clientWidth, height: area.clientHeight }),
    );
    this.resizer.observe(area);
  }

  /** @returns {[number, number]} */
  #span() {
    const end = this.#samples.at(-1)?.time ?? Date.now() / 1000;
    return [Math.min(this.#samples[0]?.time ?? end, end - SHORTEST_SPAN), end];
  }

  /** @param {number | null} [index] of the sample under the pointer */
  #showLegend(index) {
    const values = this.#samples.at(index ?? -1)?.values ?? {};
    const items = this.#names.map((name) => {
      const value = values[name] ?? null;
      const dot = h("span", { class: `dot ${name}` });
      return h("span", {}, dot, capitalized(name), h("b", {}, value === null ? "–" : brief(value)));
    });
    render(this.#legend, items);
  }

  /** @param {Sample[]} samples */
  show(samples) {
    const lines = this.#names.map((name) => samples.map(({ values }) => values[name] ?? null));
    this.#samples = samples;
    this.#plot.setData([samples.map(({ time }) => time), ...lines]);
    this.#showLegend(this.#plot.cursor.idx);
  }

  close() {
    this.resizer.disconnect();
    this.#plot.destroy();
  }
}

/** @param {string} [tube] or else the whole server */
export function charts(tube) {
  const history = new History(tube);
  const pair = [new Chart("Jobs per second", ["put", "deleted"]), new Chart("Depth", STATES)];
  return {
    cards: pair.map(({ element }) => element),
    /** @param {Overview} overview */
    async refresh(overview) {
      await history.update(overview);
      pair.forEach((chart) => chart.show(history.samples));
    },
    close: () => pair.forEach((chart) => chart.close()),
  };
}
