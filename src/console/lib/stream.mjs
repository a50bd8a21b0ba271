// The event stream. EventSource cannot send a token, so this reads a fetch.

import { ApiError, request } from "./api.mjs";
import { sleep } from "./poll.mjs";

/**
 * @typedef {object} Listener
 * @property {AbortSignal} signal
 * @property {import("./url.mjs").Query} [query] The API's filters.
 * @property {number | string} [after] An event's id; else it starts now.
 * @property {(events: any[]) => void} onEvents Oldest first.
 * @property {(notice: any) => void} [onGap] Events were pruned, or the store
 *   is another.
 * @property {(state: State, error?: unknown) => void} [onState]
 *
 * @typedef {"live" | "reconnecting" | "failed"} State
 * @typedef {{ after: string | undefined, failures: number }} Place
 */

// The gateway says something every 10 seconds.
const SILENCE_MS = 30_000;
const BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 10_000;

/**
 * @param {string[]} lines
 * @param {Place} place
 * @param {Listener} listener
 */
function deliver(lines, place, listener) {
  const events = [];

  for (const line of lines) {
    if (line.startsWith("data: ")) {
      const event = JSON.parse(line.slice("data: ".length));

      if (event.type.startsWith("stream.")) {
        listener.onGap?.(event);
      } else {
        events.push(event);
      }
    }

    place.after = /^(?:id:|: after) (\d+)$/.exec(line)?.[1] ?? place.after;
  }

  if (events.length > 0) {
    listener.onEvents(events);
  }
}

/**
 * Reads one connection to its end. A hidden tab gives its connection up, as a
 * browser has only six for all its tabs.
 * @param {Place} place
 * @param {Listener} listener
 */
async function connect(place, listener) {
  const own = new AbortController();
  const signal = AbortSignal.any([own.signal, listener.signal]);
  const hangUp = () => own.abort();
  let watchdog = setTimeout(hangUp, SILENCE_MS);
  let rest = "";

  document.addEventListener("visibilitychange", hangUp, { signal });

  try {
    const { body } = await request("events/stream", {
      query: listener.query,
      headers: place.after ? { "Last-Event-ID": place.after } : {},
      signal,
    });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();

    listener.onState?.("live");

    for (let text; (text = (await reader?.read())?.value) !== undefined;) {
      const frames = (rest + text).split("\n\n");

      signal.throwIfAborted();
      clearTimeout(watchdog);
      watchdog = setTimeout(hangUp, SILENCE_MS);

      rest = frames.pop() ?? "";
      place.failures = 0;
      deliver(frames.join("\n").split("\n"), place, listener);
    }
  } finally {
    clearTimeout(watchdog);
    hangUp();
  }
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<unknown>}
 */
function shownAgain(signal) {
  return new Promise((resolve) => {
    const options = { once: true, signal };

    document.addEventListener("visibilitychange", resolve, options);
  });
}

/**
 * Follows the stream until the signal aborts, and resumes it where it broke.
 * @param {Listener} listener
 */
export async function stream(listener) {
  const { signal, onState } = listener;
  const place = { after: listener.after?.toString(), failures: 0 };

  while (!signal.aborted) {
    if (document.hidden) {
      await shownAgain(signal);
    }

    const error = await connect(place, listener).catch((thrown) => thrown);

    if (signal.aborted || document.hidden) {
      continue;
    }

    if (error instanceof ApiError && [400, 403, 404].includes(error.status)) {
      onState?.("failed", error);
      return;
    }

    const delay = Math.min(BACKOFF_MS * 2 ** place.failures++, MAX_BACKOFF_MS);

    onState?.("reconnecting", error);
    await sleep(delay * (0.5 + Math.random() / 2), signal);
  }
}
