// A session's first events, of which only the new ones are asked for.

import { ApiError, list } from "../lib/api.mjs";
import { status } from "../lib/status.mjs";

const MAX_EVENTS = 20_000;

/**
 * Those to ask; the one without a name if there is no cluster. Each is asked by
 * itself, since a merged list leaves no cursor at its end.
 * @returns {string[]}
 */
function gateways() {
  const { name = "", gateways: all = [] } = status.cluster ?? {};
  const up = /** @type {any[]} */ (all).filter((g) => g.up).map((g) => g.name);

  return [...new Set([name, ...up])];
}

export class SessionLog {
  /** @type {any[]} */
  events = [];

  /** @type {Map<string, number>} Each gateway's newest event, kept or not. */
  #newest = new Map();

  /** @type {string | undefined} The gateways that answered last time. */
  #heard;

  /**
   * @param {string} session
   * @param {string} gateway
   * @param {AbortSignal} signal
   * @returns {Promise<any[] | null>} Null if another gateway gave no answer.
   */
  async #ask(session, gateway, signal) {
    const from = this.full
      ? { order: "desc" }
      : { after: this.#newest.get(gateway) };

    try {
      const { items } = await list("events", {
        query: { session, gateway, ...from },
        limit: this.full ? 1 : MAX_EVENTS - this.events.length,
        signal,
      });

      return items;
    } catch (error) {
      if (error instanceof ApiError && gateway !== gateways()[0]) {
        return null;
      }

      throw error;
    }
  }

  /**
   * @param {string} session
   * @param {AbortSignal} signal
   * @returns {Promise<boolean>} Whether anything has happened since, or a
   *   gateway has come or gone.
   */
  async follow(session, signal) {
    const names = gateways();
    const replies = await Promise.all(
      names.map((name) => this.#ask(session, name, signal)),
    );
    const heard = String(names.filter((_, at) => replies[at]));
    const fresh = replies.flatMap((events) => events ?? []);
    let changed = heard !== (this.#heard ?? heard);

    for (const { id, gateway = "" } of fresh) {
      changed ||= id !== this.#newest.get(gateway);
      this.#newest.set(gateway, id);
    }

    if (fresh.length > 0 && !this.full) {
      const all = this.events.concat(fresh);

      if (status.cluster) {
        all.sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
      }

      this.events = all.slice(0, MAX_EVENTS);
    }

    this.#heard = heard;

    return changed;
  }

  get full() {
    return this.events.length >= MAX_EVENTS;
  }
}
