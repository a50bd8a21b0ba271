// A state, a decision or a priority, as its word on a tone.

import { h } from "../lib/dom.mjs";

/** @typedef {"good" | "warn" | "bad" | "wait" | "info" | "plain"} Tone */

/** @type {[Tone, string][]} */
const WORDS = [
  ["good", "ok healthy closed completed continue approved done replayed live"],
  ["good", "answered resolved undone joined up"],
  ["warn", "degraded degrade retry half_open slow unknown escalate P2 lapsed"],
  ["warn", "timed_out reconnecting partial compensating doubted dropped"],
  ["warn", "opening alone"],
  ["bad", "halted halt failed refused refuse rejected unhealthy critical P1"],
  ["bad", "overdue full unavailable lost down"],
  ["wait", "paused pause waiting queued joining"],
  ["info", "active running open ready replaying sent pending"],
];

const TONES = new Map(
  WORDS.flatMap(([tone, words]) => words.split(" ").map((w) => [w, tone])),
);

/**
 * @param {string} word
 * @returns {Tone}
 */
export function toneOf(word) {
  return TONES.get(word) ?? "plain";
}

/**
 * @param {string | null | undefined} word
 * @param {Tone} [tone] If not the word's own.
 */
export function badge(word, tone) {
  return word
    ? h(
        "span",
        { class: ["badge", tone ?? toneOf(word)] },
        word.replaceAll("_", " "),
      )
    : null;
}

/**
 * An open item is ordinary; an open breaker is not.
 * @param {{ state: string, forced: boolean }} breaker
 */
export function breakerBadge({ state, forced }) {
  return state === "open"
    ? badge(forced ? "forced open" : state, "bad")
    : badge(state);
}
