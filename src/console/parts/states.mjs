// Loading, empty and failed, and a region that goes through them by itself.

import { ApiError } from "../lib/api.mjs";
import { h, update } from "../lib/dom.mjs";
import { poll, sleep } from "../lib/poll.mjs";
import { icon } from "./icon.mjs";
import { button, notice } from "./page.mjs";

/** @typedef {import("../lib/dom.mjs").Child} Child */

const AIM_MS = 700;
const MAX_AIM_MS = 5000;

/** @param {unknown} error */
export function explain(error) {
  return error instanceof Error ? error.message : String(error);
}

export function loading() {
  return h(
    "div",
    { class: "state loading", key: "loading", role: "status" },
    h("span", { class: "spinner" }),
    "Loading…",
  );
}

/**
 * @param {string} title
 * @param {Child} [text] What to do next.
 * @param {Child} [action]
 */
export function empty(title, text, action) {
  return h(
    "div",
    { class: "state", key: "empty" },
    icon("inbox"),
    h("h2", {}, title),
    text && h("p", {}, text),
    action,
  );
}

/**
 * @param {unknown} error
 * @param {() => unknown} retry
 */
export function failed(error, retry) {
  const missing = error instanceof ApiError && error.status === 404;

  return h(
    "div",
    { class: ["state", !missing && "bad"], key: "failed", role: "alert" },
    icon(missing ? "search" : "alert"),
    h("h2", {}, missing ? "Not found" : "This could not be loaded"),
    h("p", {}, explain(error)),
    button("Try again", retry, { icon: "retry" }),
  );
}

/**
 * Gives a function that waits while the pointer moves over a table's rows, so
 * that they do not shift just before a click.
 * @param {Element} root
 * @param {AbortSignal} signal
 */
function steady(root, signal) {
  let moved = 0;

  root.addEventListener("pointermove", () => (moved = Date.now()), { signal });

  return async () => {
    const latest = Date.now() + MAX_AIM_MS;

    while (
      Date.now() < Math.min(moved + AIM_MS, latest) &&
      root.querySelector("tbody:hover")
    ) {
      await sleep(AIM_MS / 4, signal);
    }
  };
}

/**
 * Fills an element with render(await load()), and keeps it up to date. If a
 * later load fails, what is shown stays, under a warning.
 * @template T
 * @param {Element} root
 * @param {AbortSignal} signal
 * @param {object} source
 * @param {() => Promise<T>} source.load
 * @param {(data: T, stale?: boolean) => Child} source.render
 * @param {number} [source.every] In ms; 0 is never.
 * @returns {() => Promise<void>} Loads it again.
 */
export function live(root, signal, { load, render, every = 3000 }) {
  /** @type {{ data: T } | undefined} */
  let last;
  const aimed = steady(root, signal);

  /** @param {unknown} error */
  function stale(error) {
    return h(
      "div",
      { key: "stale", role: "alert" },
      notice(
        "warn",
        `This may be out of date. ${explain(error)} `,
        button("Try again", refresh, { small: true }),
      ),
    );
  }

  const refresh = poll(signal, every, async () => {
    try {
      const data = await load();

      await aimed();
      signal.throwIfAborted();
      update(root, render(data));
      last = { data };
    } catch (error) {
      if (!signal.aborted) {
        update(
          root,
          last
            ? [stale(error), render(last.data, true)]
            : failed(error, refresh),
        );
      }
    }
  });

  update(root, loading());

  return refresh;
}
