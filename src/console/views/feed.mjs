// A window on the events that match a query: always a run of them with no gap,
// newest first, and of a bounded size however fast they come.

import { list } from "../lib/api.mjs";
import { eventKey } from "../lib/event.mjs";
import { poll } from "../lib/poll.mjs";
import { loadStatus, status } from "../lib/status.mjs";
import { stream } from "../lib/stream.mjs";

const PAGE = 100;
const LIVE_ROWS = 200;
const MAX_ROWS = 1000;
const POLL_MS = 2000;
const POLL_PAGES = 5;

// When every row is new at every turn, a screenful is all that is worth building.
const FLOOD_ROWS = 40;

export class Feed {
  /** @type {any[]} */
  events = [];

  /**
   * Where older events go on; null if there are none.
   * @type {string | null}
   */
  older = null;

  /** How many have arrived that are not in the window yet. */
  waiting = 0;

  /** How many arrived and were never in it. */
  skipped = 0;

  /** It has paged so far back that it has let its newest events go. */
  adrift = false;

  /** The stream could not go on from where it was. */
  broken = false;

  /** @type {import("../lib/stream.mjs").State | "connecting"} */
  state = "connecting";

  /** @type {unknown} */
  error;

  /**
   * The last of those that wait, oldest first.
   * @type {any[]}
   */
  #arrived = [];

  /**
   * @param {import("../lib/url.mjs").Query} query
   * @param {AbortSignal} signal
   */
  constructor(query, signal) {
    this.query = query;
    this.signal = signal;
  }

  /** Reads the newest page, and follows the stream from there. */
  async start() {
    // The page then covers all events up to the last that the status names.
    await loadStatus(this.signal);

    const known = status.store.last_event ?? 0;

    await this.loadOlder();

    stream({
      query: this.query,
      signal: this.signal,
      after: Math.max(known, this.events[0]?.id ?? 0),
      onEvents: (events) => {
        this.waiting += events.length;
        this.#arrived = this.#arrived.concat(events).slice(-LIVE_ROWS);
      },
      onGap: () => (this.broken = true),
      onState: (state, error) => Object.assign(this, { state, error }),
    });
  }

  async loadOlder() {
    const { items, next } = await list("events", {
      query: { ...this.query, order: "desc", after: this.older },
      limit: PAGE,
      signal: this.signal,
    });
    const all = this.events.concat(items);

    this.events = all.slice(-MAX_ROWS);
    this.adrift ||= all.length > MAX_ROWS;
    this.older = next;
  }

  /** Moves the window up to the newest event. */
  advance() {
    if (this.waiting === 0) {
      return;
    }

    const all = this.#arrived.reverse().concat(this.events);
    const room = this.waiting > LIVE_ROWS ? FLOOD_ROWS : LIVE_ROWS;

    this.events = all.slice(0, room);

    if (all.length > room) {
      this.older = String(all[room - 1].id);
    }

    this.skipped += Math.max(this.waiting - room, 0);
    this.waiting = 0;
    this.#arrived = [];
  }
}

/** The stream has only this gateway's events, so this asks for the others'. */
class PolledFeed extends Feed {
  /** @type {Set<string>} The newest page, when the window was last moved. */
  #known = new Set();

  /** @type {{ items: any[], next: string | null }} */
  #page = { items: [], next: null };

  async start() {
    await this.loadOlder();

    this.#known = new Set(this.events.map(eventKey));
    this.state = "live";
    poll(this.signal, POLL_MS, () => this.#look());
  }

  async #look() {
    try {
      this.#page = await list("events", {
        query: { ...this.query, order: "desc" },
        limit: PAGE,
        pages: POLL_PAGES,
        signal: this.signal,
      });
      this.waiting = this.#page.items.filter(
        (event) => !this.#known.has(eventKey(event)),
      ).length;
      this.state = "live";
    } catch (error) {
      Object.assign(this, { state: "reconnecting", error });
    }
  }

  advance() {
    if (this.waiting > 0) {
      this.events = this.#page.items;
      this.older = this.#page.next;
      this.#known = new Set(this.events.map(eventKey));
      this.waiting = 0;
    }
  }
}

/**
 * The one gateway whose events a query gives; null if it gives those of all.
 * @param {import("../lib/url.mjs").Query} query
 */
export function sourceOf({ gateway, session, correlation_id }) {
  return gateway || (session || correlation_id ? null : status.cluster.name);
}

/**
 * @param {import("../lib/url.mjs").Query} query
 * @param {AbortSignal} signal
 * @returns {Feed}
 */
export function feedOf({ gateway, ...filters }, signal) {
  return status.cluster && (gateway || !sourceOf(filters))
    ? new PolledFeed({ ...filters, gateway }, signal)
    : new Feed(filters, signal);
}
