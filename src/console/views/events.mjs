// A list of events, each a line that opens to all its fields.

import { h, update } from "../lib/dom.mjs";
import { eventKey } from "../lib/event.mjs";
import { clock, count, duration, exact, plural } from "../lib/format.mjs";
import { href } from "../lib/url.mjs";
import { badge, toneOf } from "../parts/badge.mjs";
import { jsonView } from "../parts/code.mjs";
import { icon } from "../parts/icon.mjs";
import {
  correlationLink,
  hop,
  itemLink,
  letterLink,
  runLink,
  sessionLink,
} from "../parts/links.mjs";
import { facts } from "../parts/page.mjs";

/**
 * The first that matches a type gives its tone.
 * @type {[RegExp, import("../parts/badge.mjs").Tone][]}
 */
const TONES = [
  [/^admin\./, "info"],
  [/\.(uncompensated|incomplete)$/, "bad"],
  [/\.(compensated|restored)$/, "good"],
  [/^workflow\.paused$/, "wait"],
  [
    /\.(refused|failed|halted|opened|dropped|unhealthy|abandoned|undelivered|gap)$/,
    "bad",
  ],
  [
    /\.(completed|closed|resumed|replayed|recovered|delivered|received)$/,
    "good",
  ],
  [/\.requested$/, "wait"],
  [/^(manager|deadletter|healing|store|human)\./, "warn"],
];

/** @param {any} event */
function typeBadge({ type, decision, enforced }) {
  const own = TONES.find(([pattern]) => pattern.test(type))?.[1] ?? "plain";
  const tone =
    enforced === false && type === "mesh.call.refused" ? "warn" : own;

  return badge(type, decision === "pause" ? toneOf(decision) : tone);
}

/** @param {any} event */
function ruleOf({ rule, limit }) {
  return rule && (limit == null ? rule : `${rule} (${count(limit)})`);
}

/**
 * What is worth knowing without opening it.
 * @param {any} event
 */
function gist(event) {
  const parts = [
    event.code && h("strong", {}, event.code),
    event.enforced === false && "not enforced",
    event.alone && h("strong", {}, "alone"),
    event.count > 1 && `×${count(event.count)}`,
    event.status,
    event.duration_ms != null && duration(event.duration_ms),
    event.attempts > 1 && plural(event.attempts, "attempt"),
    event.tokens && plural(event.tokens, "token"),
    event.rule && event.rule !== event.agent && `rule ${ruleOf(event)}`,
    event.actor && `by ${event.actor}`,
    event.gateway && `on ${event.gateway}`,
    itemLink(event.item),
    letterLink(event.dead_letter),
    runLink(event.run),
    event.detail,
  ];

  return parts
    .filter(Boolean)
    .map((part, at) => [at > 0 && " · ", h("bdi", {}, part)]);
}

/** @param {any} event */
function details(event) {
  const { session, call } = event;

  return h(
    "div",
    { class: "event-details columns" },
    facts([
      ["Time", exact(event.time)],
      [
        "Gateway",
        event.alone
          ? `${event.gateway}, alone: by its own counters, without the cluster`
          : event.gateway,
      ],
      ["Call", hop(event)],
      ["Decision", badge(event.decision)],
      ["Code", event.code],
      ["Rule", ruleOf(event)],
      ["Detail", event.detail],
      ["Actor", event.actor],
      ["Inbox", itemLink(event.item)],
      ["Dead letter", letterLink(event.dead_letter)],
      ["Run", runLink(event.run)],
      [
        "Session",
        session && [
          sessionLink(session, call),
          " · ",
          h("a", { href: href(["activity"], { session }) }, "its events"),
        ],
      ],
      ["Correlation id", correlationLink(event.correlation_id)],
    ]),
    jsonView(event, `Event ${eventKey(event)}`),
  );
}

/** @param {any} event */
function row(event) {
  const toggle = h(
    "button",
    {
      class: "event-toggle",
      "aria-expanded": false,
      "aria-label": `${clock(event.time)}: details of event ${eventKey(event)}`,
    },
    icon("right"),
    h(
      "time",
      { datetime: event.time, title: exact(event.time) },
      clock(event.time),
    ),
  );
  const line = h(
    "div",
    { class: "event-line", onclick },
    toggle,
    h("span", { class: "event-type" }, typeBadge(event)),
    h("span", { class: "event-hop" }, hop(event)),
    h("span", { class: "event-gist" }, gist(event)),
    h(
      "span",
      { class: "event-session" },
      sessionLink(event.session, event.call),
    ),
  );
  const element = h("li", { class: "event" }, line);

  /** @param {MouseEvent & { target: Element }} click */
  function onclick({ target }) {
    const selecting = !toggle.contains(target) && getSelection()?.toString();

    if (!target.closest("a") && !selecting) {
      const open = toggle.ariaExpanded !== "true";

      toggle.ariaExpanded = String(open);
      update(element, line, open && details(event));
    }
  }

  return element;
}

export function eventList() {
  const list = h("ol", { "aria-label": "Events, newest first" });
  const heads = ["Time", "Event", "Call", "What happened", "Session"];
  const element = h(
    "div",
    { class: "events" },
    h(
      "div",
      { class: "event-line event-heads", "aria-hidden": true },
      heads.map((head) => h("span", {}, head)),
    ),
    list,
  );

  /** @type {Map<string, HTMLElement>} */
  let rows = new Map();

  return {
    element,

    /**
     * An event never changes, so its row is built once.
     * @param {any[]} events
     */
    show(events) {
      rows = new Map(
        events.map((e) => [eventKey(e), rows.get(eventKey(e)) ?? row(e)]),
      );

      const wanted = new Set(rows.values());

      for (const old of [...list.children]) {
        if (!wanted.has(/** @type {HTMLElement} */ (old))) {
          old.remove();
        }
      }

      update(list, [...wanted]);
    },

    /** Whether someone is reading it, so that it should hold still. */
    inUse() {
      const selection = getSelection();

      return Boolean(
        list.querySelector('[aria-expanded="true"], :focus-visible, :active') ||
        (selection?.toString() && list.contains(selection.anchorNode)),
      );
    },
  };
}
