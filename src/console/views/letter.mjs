// One dead letter: what went wrong, each attempt, and the request.

import { get } from "../lib/api.mjs";
import { h } from "../lib/dom.mjs";
import { bytes, count, duration, exact } from "../lib/format.mjs";
import { href } from "../lib/url.mjs";
import { badge } from "../parts/badge.mjs";
import { bodyView, textView } from "../parts/code.mjs";
import {
  agentLink,
  correlationLink,
  hop,
  sessionLink,
} from "../parts/links.mjs";
import { card, facts, notice, pageHeader } from "../parts/page.mjs";
import { live } from "../parts/states.mjs";
import { table } from "../parts/table.mjs";
import { ago } from "../parts/time.mjs";
import { letterControls, risk } from "./letter-actions.mjs";

const MAX_CHAIN = 8;

/** @type {Record<string, [import("../parts/badge.mjs").Tone, string]>} */
const STATES = {
  open: [
    "info",
    "A replay is safe: nothing was done, or the agent is idempotent.",
  ],
  queued: ["wait", "It waits for its turn to be replayed."],
  replaying: ["wait", "It is being replayed."],
  replayed: ["good", "It was replayed, and the agent took it."],
  discarded: ["plain", "It was discarded, and its request is gone."],
};

/** @param {any} letter */
function standing(letter) {
  if (letter.state === "open" && !letter.replayable) {
    return notice(
      "warn",
      "It cannot be replayed: its body was not kept, or its agent has left the mesh file.",
    );
  }

  return letter.state === "open" && risk(letter)
    ? notice("warn", risk(letter))
    : notice(...STATES[letter.state]);
}

/** @param {any} letter */
function failure(letter) {
  const { last_error: error, agent_chain: chain } = letter;

  return card(
    { title: "What went wrong" },
    facts([
      ["Error", error.code],
      ["Status", error.status],
      ["Detail", error.detail],
      ["Outcome", badge(letter.outcome)],
      ["Fallback", agentLink(letter.fallback)],
      ["Call", hop(letter)],
      [
        "Chain",
        chain.length > 2 &&
          (chain.length > MAX_CHAIN ? "… → " : "") +
            chain.slice(-MAX_CHAIN).join(" → "),
      ],
      ["Gateway", letter.gateway],
      ["Session", sessionLink(letter.session, letter.call)],
      ["Correlation", correlationLink(letter.correlation_id)],
    ]),
    error.body && [
      h("h3", {}, "The last reply"),
      bodyView(error.body, "Last reply"),
    ],
  );
}

/** @param {any} letter */
function lastReplay({ last_replay: replay, replays }) {
  return (
    replay &&
    card(
      { title: "Last replay" },
      facts([
        ["When", ago(replay.time)],
        ["By", replay.actor],
        ["Status", replay.status],
        ["Error", replay.code],
        ["Replays", replays > 1 && count(replays)],
      ]),
      replay.body && bodyView(replay.body, "Reply to the replay"),
    )
  );
}

/** @param {any[]} history */
function attempts(history) {
  return (
    history.length > 0 &&
    card(
      { title: "Attempts", flush: true },
      table({
        label: "Attempts",
        rows: history,
        key: (attempt) => history.indexOf(attempt),
        columns: [
          { label: "Time", cell: (a) => exact(a.time) },
          { label: "Error", cell: (a) => a.code },
          { label: "Status", class: "number", cell: (a) => a.status },
          {
            label: "Took",
            class: "number",
            cell: (a) => duration(a.duration_ms),
          },
        ],
      }),
    )
  );
}

/** @param {any} request */
function original(request) {
  const { method, path, headers, body, body_base64: base64 } = request;
  const lines = Object.entries(headers).map((pair) => pair.join(": "));

  return card(
    { title: "Request" },
    textView([`${method} ${path}`, ...lines].join("\n"), "Request headers"),
    facts([
      [
        "Idempotency key",
        request.idempotency_key && h("code", {}, request.idempotency_key),
      ],
      [
        "Body",
        body == null && !base64
          ? "Not kept"
          : [bytes(request.body_bytes), base64 && ", in Base64"],
      ],
    ]),
    base64
      ? textView(base64, "Request body")
      : body && bodyView(body, "Request body"),
  );
}

/** @type {import("../routes.mjs").View["mount"]} */
export function mount(root, route, signal) {
  /** @param {any} letter */
  const render = (letter) => [
    pageHeader({
      title: `Letter ${letter.id}`,
      back: ["Dead letters", href(["dead-letters"])],
      badges: badge(letter.state),
      text: [`A call to ${letter.agent} was given up `, ago(letter.time), "."],
      actions: letterControls(letter, refresh),
    }),
    h("div", { key: "standing", role: "status" }, standing(letter)),
    h(
      "div",
      { class: "columns" },
      h(
        "div",
        { class: "stack" },
        lastReplay(letter),
        failure(letter),
        attempts(letter.history ?? []),
      ),
      letter.request && original(letter.request),
    ),
  ];

  /** @type {() => Promise<void>} */
  const refresh = live(root, signal, {
    load: () => get(["dead-letters", route.params.id], { signal }),
    render,
    every: 2000,
  });
}
