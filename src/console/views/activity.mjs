// The events, as they happen.

import { list } from "../lib/api.mjs";
import { h, update } from "../lib/dom.mjs";
import { plural } from "../lib/format.mjs";
import { poll } from "../lib/poll.mjs";
import { status } from "../lib/status.mjs";
import { badge } from "../parts/badge.mjs";
import { filters } from "../parts/form.mjs";
import { button, pageHeader } from "../parts/page.mjs";
import { empty, explain, failed, loading } from "../parts/states.mjs";
import { toast } from "../parts/toast.mjs";
import { eventList } from "./events.mjs";
import { feedOf, sourceOf } from "./feed.mjs";

/** @typedef {import("./feed.mjs").Feed} Feed */

const PAINT_MS = 400;

/** @type {[string, string][]} */
const TYPES = [
  ["", "Any"],
  ["mesh.call.*", "Calls"],
  ["mesh.call.refused", "Refused calls"],
  ["mesh.call.failed", "Failed calls"],
  ["manager.retry", "Retries"],
  ["manager.degradation", "Fallbacks"],
  ["manager.escalated", "Escalations"],
  ["manager.escalation.*", "Deliveries"],
  ["session.*", "Sessions"],
  ["workflow.*", "Runs and rollbacks"],
  ["manager.route.*", "Learned routes"],
  ["manager.advice.*", "The model"],
  ["human.*", "People"],
  ["breaker.*", "Breakers"],
  ["healing.*", "Health"],
  ["deadletter.*", "Dead letters"],
  ["admin.*", "Operators"],
  ["store.*", "The store"],
];

class Activity {
  rows = eventList();
  bar = h("header", { class: "activity-bar" });
  body = h("div", { class: "card-body flush" });
  foot = h("div", { class: "activity-foot" });
  run = new AbortController();
  paused = false;

  /** @type {Feed | null} */
  feed = null;

  /**
   * @param {import("../lib/url.mjs").Route} route
   * @param {AbortSignal} signal
   */
  constructor(route, signal) {
    this.route = route;
    this.signal = signal;
  }

  async restart() {
    const { type, agent, session, correlation_id, gateway } = this.route.query;
    const query = { type, agent, session, correlation_id, gateway };

    this.run.abort();
    this.run = new AbortController();

    const signal = AbortSignal.any([this.signal, this.run.signal]);
    const feed = feedOf(query, signal);

    this.feed = null;
    this.paused = false;
    this.rows.show([]);
    update(this.body, loading());
    this.paint();

    try {
      await feed.start();
      signal.throwIfAborted();
      this.feed = feed;
      this.paint();
    } catch (error) {
      if (!signal.aborted) {
        update(
          this.body,
          failed(error, () => this.restart()),
        );
      }
    }
  }

  /** Rows must not move under someone who reads them. */
  held() {
    const scrolled =
      this.bar.getBoundingClientRect().bottom >
      this.body.getBoundingClientRect().top + 1;

    return this.paused || scrolled || this.rows.inUse();
  }

  tick() {
    if (!this.feed) {
      return;
    }

    if (!this.held()) {
      if (this.feed.broken) {
        this.restart();
        return;
      }

      this.feed.advance();
    }

    this.paint();
  }

  async resume() {
    this.paused = false;
    scrollTo(0, 0);

    if (this.feed?.adrift) {
      await this.restart();
    } else {
      this.rows.show([]);
      this.feed?.advance();
      this.paint();
    }
  }

  pause() {
    this.paused = true;
    this.paint();
  }

  /** @param {Feed} feed */
  async loadOlder(feed) {
    this.pause();

    try {
      await feed.loadOlder();
      this.paint();
    } catch (error) {
      if (!feed.signal.aborted) {
        toast(explain(error), "bad");
      }
    }
  }

  /** @param {Feed} feed */
  status({ query, state, error, waiting, skipped }) {
    const held = this.held();
    const notes = [
      status.cluster &&
        (sourceOf(query)
          ? `The events of gateway ${sourceOf(query)} alone.`
          : "The events of every gateway."),
      state !== "live" &&
        error instanceof Error &&
        error.name !== "AbortError" &&
        error.message,
      held && waiting > 0 && `${plural(waiting, "newer event")}.`,
      skipped > 0 &&
        `Skipped ${plural(skipped, "event")} to keep up; “Load older” has them.`,
    ];

    return [
      h(
        "div",
        { class: "activity-status" },
        h(
          "span",
          { role: "status" },
          badge(held && state === "live" ? "paused" : state),
        ),
        h("small", {}, notes.filter(Boolean).join(" ")),
      ),
      held
        ? button("Resume", () => this.resume(), { icon: "play", small: true })
        : button("Pause", () => this.pause(), { icon: "pause", small: true }),
    ];
  }

  /** @param {Feed} feed */
  nothing({ query, older }) {
    if (older) {
      return empty(
        "No recent event matches",
        "“Load older” looks further back.",
      );
    }

    return Object.values(query).some(Boolean)
      ? empty(
          "No event matches",
          "Ids must match in full. Clear the filters, or wait: new matches appear here.",
        )
      : empty(
          "No events yet",
          "Call an agent through the gateway, and each decision appears here.",
        );
  }

  paint() {
    const { feed } = this;

    if (!feed) {
      update(this.bar);
      update(this.foot);
      return;
    }

    const shown = feed.events.length;

    this.rows.show(feed.events);
    update(this.body, shown ? this.rows.element : this.nothing(feed));
    update(this.bar, this.status(feed));
    update(
      this.foot,
      feed.older
        ? button("Load older", () => this.loadOlder(feed))
        : shown > 0 && h("small", {}, "The store has no older ones."),
    );
  }
}

/** @returns {import("../parts/form.mjs").Field[]} */
function clusterFields() {
  const names = status.cluster.gateways.map((/** @type {any} */ g) => g.name);

  return [
    {
      name: "gateway",
      label: "Gateway",
      options: [["", "This one; all for an id"], ...names],
    },
  ];
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<import("../parts/form.mjs").Field[]>}
 */
async function fields(signal) {
  const agents = await list("agents", { signal }).catch(() => null);
  const names = agents?.items.map((agent) => agent.name).sort();

  return [
    {
      name: "type",
      label: "Type",
      options: status.cluster ? [...TYPES, ["cluster.*", "The cluster"]] : TYPES,
    },
    {
      name: "agent",
      label: "Agent",
      options: names && [["", "Any"], ...names],
    },
    { name: "session", label: "Session", placeholder: "Any" },
    { name: "correlation_id", label: "Correlation id", placeholder: "Any" },
    ...(status.cluster ? clusterFields() : []),
  ];
}

/** @type {import("../routes.mjs").View["mount"]} */
export async function mount(root, route, signal) {
  const view = new Activity(route, signal);
  const form = filters(route, await fields(signal), () => view.restart());

  // To start afresh is quicker than to read all that a hidden tab has missed.
  function wake() {
    if (!document.hidden && !view.held()) {
      view.restart();
    }
  }

  signal.throwIfAborted();

  root.append(
    pageHeader({
      title: "Activity",
      text: "Every decision of the gateway, newest first.",
    }),
    form,
    h("section", { class: "card activity" }, view.bar, view.body, view.foot),
  );

  document.addEventListener("visibilitychange", wake, { signal });
  view.restart();
  poll(signal, PAINT_MS, () => view.tick());
}
