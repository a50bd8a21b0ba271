// One call of a waterfall: its name, what befell it, and its bar.

import { h } from "../lib/dom.mjs";
import { count, duration, plural } from "../lib/format.mjs";
import { toneOf } from "../parts/badge.mjs";
import { icon } from "../parts/icon.mjs";

/**
 * @typedef {import("./calls.mjs").Call} Call
 * @typedef {import("./calls.mjs").Span} Span
 */

// Past so many levels the indentation starts again, behind a count of them.
const LEVELS = 15;

/**
 * @param {Span} span
 * @param {number} time
 */
const share = ({ from, to }, time) =>
  Math.max(0, Math.min(1, (time - from) / (to - from)));

/**
 * Where a time lies on the axis, as a CSS length.
 * @param {Span} span
 * @param {number} time
 */
export const offset = (span, time) => `${share(span, time) * 100}%`;

/** @param {Call} call */
export function callTone({ state, node }) {
  if (node.degraded || state === "observed") {
    return "warn";
  }

  return state === "held" ? "wait" : toneOf(state);
}

/**
 * What is out of the ordinary about a call, in a few words.
 * @param {Call} call
 */
function remarks({ state, node, events, asked, start }) {
  const retries =
    events.filter(({ type }) => type === "manager.retry").length ||
    node.attempts - 1;
  const decided = events.findLast(
    ({ type }) => type === "human.input.received",
  );

  return [
    state === "held" &&
      (decided ? `held, then ${decided.detail}` : "held for a person"),
    state === "running" && "running",
    state === "failed" && `${node.code} ${node.status ?? ""}`.trim(),
    state === "observed" &&
      (node.decision === "pause"
        ? "would be held for a person"
        : `would be refused: ${node.code}`),
    state === "refused" && `refused: ${node.code}`,
    state !== "held" && asked < start && `held ${duration(start - asked)}`,
    retries > 0 && plural(retries, "retry", "retries"),
    node.degraded && `degraded: ${node.degraded}`,
    node.rule === "fallback" && !node.degraded && "fallback",
    node.gateway && `on ${node.gateway}`,
  ].filter(Boolean);
}

/**
 * @param {Call} call
 * @param {Span} span
 */
function track(call, span) {
  const { asked, start, end, node } = call;
  const [left, right] = [share(span, asked), share(span, end)];
  const timed = node.duration_ms != null || end > start;
  const text = [timed && duration(end - start), ...remarks(call)];

  /**
   * @param {string} kind
   * @param {number} from
   * @param {number} to
   */
  const mark = (kind, from, to) =>
    to >= span.from &&
    from <= span.to &&
    h("span", {
      class: kind,
      style: {
        left: offset(span, from),
        width: `${(share(span, to) - share(span, from)) * 100}%`,
      },
    });

  // The label goes where there is most room: after the bar, before it, or on it.
  const room = Math.max(1 - right, left, (right - left) / 2);
  const [side, from, to] =
    room === 1 - right
      ? ["after", right, 1]
      : room === left
        ? ["before", 0, left]
        : ["within", left, right];

  return h(
    "div",
    { class: "waterfall-track" },
    asked < start && mark("waterfall-hold wait", asked, start),
    mark(
      timed ? `waterfall-bar waterfall-${call.state}` : "waterfall-point",
      start,
      end,
    ),
    call.events
      .filter(({ type }) => type === "manager.retry")
      .map(({ time, delay_ms = 0 }) =>
        mark("waterfall-retry", Date.parse(time), Date.parse(time) + delay_ms),
      ),
    h(
      "span",
      {
        class: ["waterfall-label", `waterfall-${side}`],
        style: { left: `${from * 100}%`, width: `${(to - from) * 100}%` },
      },
      h("span", {}, text.filter(Boolean).join(" · ")),
    ),
  );
}

/**
 * @param {Call} call
 * @param {boolean} collapsed
 * @param {() => void} onToggle
 */
function twisty({ below }, collapsed, onToggle) {
  /** @param {Event} event */
  function onclick(event) {
    event.stopPropagation();
    onToggle();
  }

  return h(
    "span",
    {
      class: "waterfall-twisty",
      ...(below > 0 && { title: `${plural(below, "call")} below`, onclick }),
    },
    below > 0 && icon(collapsed ? "right" : "down"),
  );
}

/**
 * @param {Call} call
 * @param {Span} span
 * @param {import("../lib/dom.mjs").Props & {
 *   collapsed: boolean,
 *   onToggle: () => void,
 * }} options
 */
export function callRow(call, span, { collapsed, onToggle, ...props }) {
  const indent = call.level % LEVELS;
  const skipped = call.level - indent;

  return h(
    "div",
    {
      class: ["waterfall-row", callTone(call)],
      key: call.id,
      role: "treeitem",
      "aria-level": call.level + 1,
      "aria-posinset": call.place,
      "aria-expanded": call.below > 0 ? !collapsed : null,
      ...props,
    },
    h(
      "div",
      { class: "waterfall-name", style: { "--indent": indent } },
      skipped > 0 &&
        h(
          "span",
          { class: "waterfall-skipped", title: `Depth ${call.node.depth}` },
          `+${skipped}`,
        ),
      h("span", { class: "waterfall-guides" }),
      twisty(call, collapsed, onToggle),
      h("span", { class: "name" }, call.node.agent),
      collapsed &&
        call.below > 0 &&
        h("small", {}, `${count(call.below)} more`),
    ),
    track(call, span),
  );
}
