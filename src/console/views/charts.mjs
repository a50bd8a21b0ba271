// The overview's charts of "history", which share one cursor.

import { h, svg, update } from "../lib/dom.mjs";
import { clock, compact, count, duration } from "../lib/format.mjs";
import { card } from "../parts/page.mjs";

/**
 * @typedef {Record<string, number>} Figures A percentile may be null.
 *
 * @typedef {object} Series
 * @property {string} label
 * @property {string} tone
 * @property {(figures: Figures) => number} value
 * @property {boolean} [rare] It is left out while it is all zero.
 *
 * @typedef {object} Chart
 * @property {string} title
 * @property {string} nothing What to say when it has no data.
 * @property {boolean} [lines] Of durations; else it stacks counts in bars.
 * @property {Series[]} series
 *
 * @typedef {object} Plot
 * @property {Series[]} series
 * @property {Figures[]} steps
 * @property {(step: number) => number} x Of its start.
 * @property {(value: number) => number} y
 */

const HEIGHT = 132;
const [TOP, RIGHT, BOTTOM, LEFT] = [8, 4, 20, 46];
const TICK_MINUTES = [1, 2, 5, 10, 15, 30];
const TICK_ROOM = 56;
const FEWEST_STEPS = 24;

/** @param {Figures} figures */
const stopped = (figures) => figures.refused + figures.waiting;

/** @type {Chart[]} */
const CHARTS = [
  {
    title: "Calls",
    nothing: "No calls",
    series: [
      {
        label: "Passed",
        tone: "info",
        value: (f) => Math.max(f.calls - stopped(f), 0),
      },
      {
        label: "To a person",
        tone: "wait",
        value: (f) => f.waiting,
        rare: true,
      },
      { label: "Refused", tone: "bad", value: (f) => f.refused },
    ],
  },
  {
    title: "Refusals and failures",
    nothing: "Nothing was refused, and nothing failed",
    series: [
      { label: "Refused", tone: "bad", value: (f) => f.refused },
      {
        label: "Would refuse",
        tone: "plain",
        value: (f) => f.would_refuse,
        rare: true,
      },
      { label: "Failed", tone: "warn", value: (f) => f.failed },
    ],
  },
  {
    title: "Latency",
    nothing: "No call ended",
    lines: true,
    series: [
      { label: "p50", tone: "info", value: (f) => f.p50_ms },
      { label: "p95", tone: "wait", value: (f) => f.p95_ms },
      { label: "p99", tone: "plain", value: (f) => f.p99_ms },
    ],
  },
];

/**
 * The top of an axis: a round number, whose half is round and whole too.
 * @param {number} most
 */
function ceiling(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  const tops = [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].map((n) => n * power);

  return tops.find((top) => top >= most && top % 2 === 0) ?? most;
}

/** @param {Plot} plot */
function bars({ series, steps, x, y }) {
  const floors = steps.map(() => 0);
  const width = (x(1) - x(0)) * 0.74;

  return series.map(({ tone, value }) => {
    const boxes = steps.map((figures, i) => {
      const floor = floors[i];

      // However few they are beside the rest, they can be seen.
      const height = value(figures) && Math.max(y(0) - y(value(figures)), 1.5);

      floors[i] += height;

      return height
        ? `M${x(i + 0.13)} ${y(0) - floor}v${-height}h${width}v${height}z`
        : "";
    });

    return svg("path", { class: ["bars", tone], d: boxes.join("") });
  });
}

/**
 * A step with no value breaks the line, and one on its own is a dot.
 * @param {Plot} plot
 */
function lines({ series, steps, x, y }) {
  const drawn = series.map(({ tone, value }) => {
    const known = steps.map((figures) => value(figures) !== null);
    const parts = steps.map((figures, i) => {
      const point = `${x(i + 0.5)} ${y(value(figures))}`;
      const alone = known[i + 1] ? "" : "m-2 0h4";

      return known[i] ? (known[i - 1] ? `L${point}` : `M${point}${alone}`) : "";
    });

    return svg("path", { class: ["curve", tone], d: parts.join("") });
  });

  return drawn.reverse();
}

/**
 * @param {Plot} plot
 * @param {number} top
 * @param {(value: number) => string} format
 */
function valueAxis({ steps, x, y }, top, format) {
  return [0, top / 2, top].map((value) => [
    svg("path", {
      class: value ? "grid" : "base",
      d: `M${x(0)} ${Math.round(y(value)) + 0.5}H${x(steps.length)}`,
    }),
    svg(
      "text",
      { class: "value", x: LEFT - 6, y: y(value) + 4 },
      value ? format(value) : 0,
    ),
  ]);
}

/**
 * Whole minutes, as many as have room.
 * @param {Plot} plot
 * @param {number} start In ms, as is the step.
 * @param {number} step
 */
function timeAxis({ steps, x }, start, step) {
  const minute = x(60_000 / step) - x(0);
  const every =
    60_000 * (TICK_MINUTES.find((n) => n * minute >= TICK_ROOM) ?? 30);
  const ticks = [];

  for (let time = Math.ceil(start / every) * every; ; time += every) {
    const at = x((time - start) / step);

    if (at > x(steps.length) - 12) {
      return ticks;
    }

    ticks.push(
      svg("path", {
        class: "base",
        d: `M${Math.round(at) + 0.5} ${HEIGHT - BOTTOM}v4`,
      }),
      svg(
        "text",
        { class: "time", x: at, y: HEIGHT - 3 },
        clock(time).slice(0, 5),
      ),
    );
  }
}

export class Charts {
  element = h("div", { class: "charts", key: "charts" });

  /** Its times are in ms. @type {any} */
  #history;

  /** @type {Figures[]} */
  #steps = [];

  /** The step that is read out, or -1 for them all. */
  #cursor = -1;
  #width = 0;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    const observer = new ResizeObserver(() =>
      requestAnimationFrame(() => this.#draw()),
    );

    observer.observe(this.element);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  /**
   * Nothing is known of the time before nginx started, so that is left out.
   * @param {any} traffic
   */
  show({ history, started }) {
    const columns = Object.entries(history.series);
    const all = [...history.series.calls.keys()];
    const [start, step] = [Date.parse(history.start), history.step * 1000];
    const before = Math.floor((Date.parse(started) - start) / step);
    const first = Math.max(Math.min(before, all.length - FEWEST_STEPS), 0);

    this.#history = {
      summary: history.summary,
      start: start + first * step,
      step,
    };
    this.#steps = all
      .slice(first)
      .map((i) =>
        Object.fromEntries(columns.map(([name, values]) => [name, values[i]])),
      );
    this.#draw();
  }

  #draw() {
    const measure = () =>
      this.element.querySelector(".chart")?.clientWidth ?? 0;
    const cards = () => CHARTS.map((chart) => this.#card(chart));

    if (this.#history) {
      update(this.element, cards());

      if (measure() !== this.#width) {
        this.#width = measure();
        update(this.element, cards());
      }
    }
  }

  /** @param {number} step */
  #point(step) {
    if (step !== this.#cursor) {
      this.#cursor = step;
      this.#draw();
    }
  }

  /** @param {number} step */
  #within(step) {
    return Math.max(Math.min(Math.floor(step), this.#steps.length - 1), 0);
  }

  /** @param {PointerEvent & { currentTarget: Element }} event */
  #hover({ currentTarget, clientX }) {
    const x = clientX - currentTarget.getBoundingClientRect().left - LEFT;

    this.#point(
      this.#within((x / (this.#width - LEFT - RIGHT)) * this.#steps.length),
    );
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const end = this.#steps.length;
    const at = this.#cursor < 0 ? end : this.#cursor;
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: end }[
      event.key
    ];

    if (to !== undefined && !event.altKey && !event.metaKey) {
      event.preventDefault();
      this.#point(this.#within(to));
    }
  }

  /**
   * @param {Chart} chart
   * @param {Series[]} series
   */
  #picture(chart, series) {
    const steps = this.#steps;
    const width = Math.max(this.#width, 2 * LEFT);
    const heights = steps.map((figures) =>
      series
        .map(({ value }) => value(figures) ?? 0)
        .reduce((a, b) => (chart.lines ? Math.max(a, b) : a + b)),
    );
    const top = ceiling(Math.max(...heights));

    /** @type {Plot} */
    const plot = {
      series,
      steps,
      x: (step) => LEFT + ((width - LEFT - RIGHT) * step) / steps.length,
      y: (value) => TOP + (HEIGHT - TOP - BOTTOM) * (1 - value / top),
    };

    return svg(
      "svg",
      { height: HEIGHT, "aria-hidden": true },
      this.#cursor >= 0 &&
        svg("rect", {
          class: "cursor",
          x: plot.x(this.#cursor),
          y: TOP,
          width: plot.x(1) - plot.x(0),
          height: HEIGHT - TOP - BOTTOM,
        }),
      valueAxis(plot, top, chart.lines ? duration : compact),
      timeAxis(plot, this.#history.start, this.#history.step),
      chart.lines ? lines(plot) : bars(plot),
      !heights.some(Boolean) &&
        svg(
          "text",
          { class: "time", x: plot.x(steps.length / 2), y: 40 },
          chart.nothing,
        ),
    );
  }

  /** @param {Chart} chart */
  #card(chart) {
    const { start, step, summary } = this.#history;
    const series = chart.series.filter(
      ({ rare, value }) => !rare || value(summary),
    );
    const pointed = this.#steps[this.#cursor];
    const time = pointed && clock(start + this.#cursor * step).slice(0, 8);
    const readings = series.map(({ label, tone, value }) => ({
      label,
      tone,
      text: (chart.lines ? duration : count)(value(pointed ?? summary)),
    }));
    const spoken = readings.map(({ label, text }) => `${label} ${text}`);

    return card(
      {
        title: chart.title,
        actions: h(
          "small",
          {},
          time ? `at ${time}` : `in steps of ${duration(step)}`,
        ),
      },
      h(
        "div",
        {
          class: "chart",
          role: "slider",
          tabindex: 0,
          "aria-label": `${chart.title}, step by step`,
          "aria-valuemin": 0,
          "aria-valuemax": this.#steps.length,
          "aria-valuenow": pointed ? this.#cursor : this.#steps.length,
          "aria-valuetext": `${time || "In all"}: ${spoken.join(", ")}`,
          onpointermove: this.#hover.bind(this),
          onpointerdown: this.#hover.bind(this),
          onpointerleave: (/** @type {PointerEvent} */ event) =>
            event.pointerType !== "touch" && void this.#point(-1),
          onblur: () => this.#point(-1),
          onkeydown: this.#key.bind(this),
        },
        h(
          "div",
          { class: ["chart-readout", chart.lines && "lines"] },
          readings.map(({ label, tone, text }) =>
            h("span", { class: tone, key: label }, label, h("b", {}, text)),
          ),
        ),
        this.#picture(chart, series),
      ),
    );
  }
}
