// Calls on a time axis. Only the rows that are in sight are in the page.

import { h, update } from "../lib/dom.mjs";
import { count, duration } from "../lib/format.mjs";
import { button } from "../parts/page.mjs";
import { lineage, spanOf, ticks, unfolded } from "./calls.mjs";
import { callRow, offset } from "./waterfall-row.mjs";

/** @typedef {import("./calls.mjs").Call} Call */

const ROW_PX = 28;
const TICK_PX = 70;
const LABEL_PX = 32;
const SPARE_ROWS = 8;

export class Waterfall {
  /** @type {Call[]} */
  #calls = [];

  /** @type {Call[]} */
  #rows = [];

  /** @type {Set<string>} */
  #collapsed = new Set();

  /** @type {string | undefined} */
  #selected;

  /** @type {string | undefined} The call whose time fills the axis. */
  #zoomed;

  /** @type {Map<Call, HTMLElement>} The rows in the page, which scrolling keeps. */
  #drawn = new Map();

  #span = { from: 0, to: 1 };
  #roots = 0;
  #listener;

  #tools = h("div", { class: "row" });
  #title = h("h2");
  #axis = h("div", { class: "waterfall-axis", "aria-hidden": true });
  #grid = h("div", { class: "waterfall-grid", "aria-hidden": true });
  #list = h("div", { class: "waterfall-rows" });
  #port = h(
    "div",
    {
      class: "waterfall-port",
      role: "tree",
      "aria-label": "Calls",
      tabindex: 0,
      onscroll: () => this.#drawRows(),
      onkeydown: (/** @type {KeyboardEvent} */ event) => this.#press(event),
    },
    h("div", { class: "waterfall-sheet" }, this.#grid, this.#list),
  );

  element = h(
    "section",
    {
      class: "card waterfall",
      hidden: true,
      style: { "--row": `${ROW_PX}px` },
    },
    h("header", {}, this.#title, this.#tools),
    h("div", { class: "card-body flush" }, this.#axis, this.#port),
  );

  /**
   * @param {AbortSignal} signal
   * @param {object} listener
   * @param {(call: Call) => void} [listener.onSelect] The user moved to a call.
   * @param {(call: Call) => void} [listener.onOpen] By a click, or Enter.
   */
  constructor(signal, listener) {
    const observer = new ResizeObserver(() => this.#draw());

    this.#listener = listener;
    observer.observe(this.#axis);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  /** @param {Call[]} calls */
  show(calls) {
    if (calls !== this.#calls) {
      this.#calls = calls;
      this.#draw();
    }
  }

  /**
   * Selects a call, and brings it into sight.
   * @param {Call} call
   */
  reveal(call) {
    const opened = lineage(call.parent).filter(({ id }) =>
      this.#collapsed.delete(id),
    );

    this.#selected = call.id;

    if (opened.length > 0) {
      this.#draw();
    }

    const { scrollTop, clientHeight } = this.#port;
    const top = this.#rows.indexOf(call) * ROW_PX;
    const lowest = top + 2 * ROW_PX - clientHeight;

    this.#port.scrollTop = Math.max(Math.min(scrollTop, top - ROW_PX), lowest);
    this.#drawTools();
    this.#drawRows();
  }

  /** @param {Call | null | undefined} call */
  #choose(call) {
    if (call) {
      this.reveal(call);
      this.#listener.onSelect?.(call);
    }
  }

  /** @param {Call} call */
  #toggle({ id }) {
    if (!this.#collapsed.delete(id)) {
      this.#collapsed.add(id);
    }

    this.#draw();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const rows = this.#rows;
    const at = rows.findIndex(({ id }) => id === this.#selected);
    const page = Math.floor(this.#port.clientHeight / ROW_PX);
    const call = rows[at];
    const shut = this.#collapsed.has(call?.id);

    /** @param {number} to */
    const move = (to) =>
      this.#choose(rows[Math.max(0, Math.min(to, rows.length - 1))]);

    /** @type {Record<string, () => void>} */
    const keys = {
      ArrowDown: () => move(at + 1),
      ArrowUp: () => move(at - 1),
      PageDown: () => move(at + page),
      PageUp: () => move(at - page),
      Enter: () => call && this.#listener.onOpen?.(call),
      Home: () => move(0),
      End: () => move(rows.length),
      ArrowRight: () =>
        shut ? this.#toggle(call) : this.#choose(call?.children[0]),
      ArrowLeft: () =>
        call?.below && !shut ? this.#toggle(call) : this.#choose(call?.parent),
    };

    if (keys[event.key] && !event.altKey && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      keys[event.key]();
    }
  }

  #drawTools() {
    const parents = this.#calls.filter(({ below }) => below > 0);
    const folded = this.#collapsed.size > 0;

    const fold = () => {
      this.#collapsed = new Set(folded ? [] : parents.map(({ id }) => id));
      this.#draw();
    };

    const zoom = () => {
      this.#zoomed = this.#zoomed ? undefined : this.#selected;
      this.#draw();
    };

    update(
      this.#title,
      "Calls ",
      h("span", { class: "muted" }, count(this.#calls.length)),
    );
    update(
      this.#tools,
      button(this.#zoomed ? "Zoom out" : "Zoom to call", zoom, {
        small: true,
        icon: "search",
        disabled: !this.#selected,
      }),
      button(folded ? "Expand all" : "Collapse all", fold, {
        small: true,
        disabled: parents.length === 0,
      }),
    );
  }

  #drawAxis() {
    const width = this.#axis.lastElementChild?.clientWidth || 4 * TICK_PX;
    const { from, to } = this.#span;
    const most = Math.max(3, Math.floor(width / TICK_PX));
    const marks = ticks(to - from, most).map((ms) => ({
      ms,
      style: { left: offset(this.#span, from + ms) },
    }));

    /** @param {number} ms */
    const fits = (ms) => (to - from - ms) / (to - from) > LABEL_PX / width;

    update(
      this.#axis,
      h("div", {}, "Agent"),
      h(
        "div",
        { class: "waterfall-track" },
        marks.map(({ ms, style }) =>
          h("span", { style }, fits(ms) && ms && duration(ms)),
        ),
      ),
    );
    update(
      this.#grid,
      h("div"),
      h(
        "div",
        { class: "waterfall-track" },
        marks.map(({ style }) => h("span", { style })),
      ),
    );
  }

  /**
   * @param {Call} call
   * @param {number} at
   */
  #row(call, at) {
    const open = () => {
      this.#choose(call);
      this.#listener.onOpen?.(call);
    };

    return callRow(call, this.#span, {
      collapsed: this.#collapsed.has(call.id),
      onToggle: () => this.#toggle(call),
      id: `call-${at}`,
      "aria-setsize": call.parent?.children.length ?? this.#roots,
      style: { top: `${at * ROW_PX}px` },
      onclick: open,
    });
  }

  #drawRows() {
    const { scrollTop, clientHeight } = this.#port;
    const top = Math.floor(scrollTop / ROW_PX);
    const first = Math.max(0, top - SPARE_ROWS);
    const last = top + Math.ceil(clientHeight / ROW_PX) + SPARE_ROWS;
    const calls = this.#rows.slice(first, last);
    const selected = calls.findIndex(({ id }) => id === this.#selected);

    update(
      this.#list,
      calls.map(
        (call, at) => this.#drawn.get(call) ?? this.#row(call, first + at),
      ),
    );

    const rows = /** @type {HTMLElement[]} */ ([...this.#list.children]);

    this.#drawn = new Map(calls.map((call, at) => [call, rows[at]]));
    rows.forEach((row, at) => (row.ariaSelected = String(at === selected)));

    if (selected < 0) {
      this.#port.removeAttribute("aria-activedescendant");
    } else {
      this.#port.setAttribute("aria-activedescendant", rows[selected].id);
    }
  }

  #draw() {
    const calls = this.#calls;
    const at = calls.findIndex(({ id }) => id === this.#zoomed);

    this.element.hidden = calls.length === 0;

    if (calls.length > 0) {
      this.#rows = unfolded(calls, this.#collapsed);
      this.#roots = calls.filter(({ parent }) => !parent).length;
      this.#span = spanOf(
        at < 0 ? calls : calls.slice(at, at + calls[at].below + 1),
      );
      this.#list.style.height = `${this.#rows.length * ROW_PX}px`;
      this.#drawn.clear();

      this.#drawTools();
      this.#drawAxis();
      this.#drawRows();
    }
  }
}
