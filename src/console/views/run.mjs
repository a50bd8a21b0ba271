// One run: its steps, and why each of them waits or has failed.

import { get } from "../lib/api.mjs";
import { h } from "../lib/dom.mjs";
import { href } from "../lib/url.mjs";
import { badge } from "../parts/badge.mjs";
import {
  correlationLink,
  hop,
  itemLink,
  letterLink,
  sessionLink,
} from "../parts/links.mjs";
import { card, facts, notice, pageHeader } from "../parts/page.mjs";
import { empty, live } from "../parts/states.mjs";
import { table } from "../parts/table.mjs";
import { ago } from "../parts/time.mjs";
import { compensations } from "./compensations.mjs";
import { origin, runBadge, took } from "./run-parts.mjs";

const MAX_ITEMS = 5;

/** @type {Record<string, string>} */
const STATES = {
  ready: "It waits for its turn to be sent.",
  sent: "It is at its agent.",
  joining: "It waits for other agents' outputs.",
  waiting: "It waits for a person.",
  doubted: "It was cut off. A person must say whether its agent acted.",
  skipped: "Learning mode has dropped this route.",
};

/** @type {Record<string, string>} */
const VIAS = {
  narration: "Added by the model, from narration.",
  reflection: "A retry that the model asked for.",
};

/**
 * For a failure that has no detail of its own.
 * @type {Record<string, string>}
 */
const CODES = {
  FanInTimeout: "An agent that it waits for did not contribute.",
  NotDispatchable: "The gateway has no way to call the agent.",
  ReplyTooLarge: "The reply is too large to pass on.",
  OutcomeUnknown: "Nobody knows whether the agent acted.",
  ReviewRejected: "A person rejected it.",
};

/**
 * @param {any} step
 * @param {any} mesh
 */
function story({ state, agent, via, code, status, detail, last }, mesh) {
  const join =
    state === "joining" &&
    mesh?.agents.find((/** @type {any} */ a) => a.name === agent)?.wait_for;
  const parts = [
    state === "failed" && code && h("strong", {}, code),
    state === "failed" && status && `Status ${status}.`,
    join ? ["It waits for ", h("code", {}, join), "."] : STATES[state],
    state === "failed" && (detail ? h("bdi", {}, detail) : CODES[code]),
    VIAS[via],
    last && state === "done" && "Its output is a result of the run.",
  ].filter(Boolean);

  return parts.length > 0 && parts.map((part) => [part, " "]);
}

/**
 * @param {any} step
 * @param {string} session
 */
function links({ call, item, dead_letter }, session) {
  const all = [
    call && h("a", { href: href(["sessions", session], { call }) }, "call"),
    itemLink(item),
    letterLink(dead_letter),
  ].filter(Boolean);

  return all.length > 0 && h("span", { class: "runs-links" }, all);
}

/**
 * @param {any} run
 * @param {any} mesh
 */
function stepTable({ steps, session }, mesh) {
  if (steps.length === 0) {
    return empty("No steps", "No edge held for the output that was sent.");
  }

  return table({
    label: "Steps",
    rows: /** @type {any[]} */ (steps),
    key: (s) => s.step,
    columns: [
      { label: "Step", class: "tight number", cell: (s) => s.step },
      { label: "After", class: "tight number", cell: (s) => s.parent || null },
      { label: "Call", cell: (s) => hop(s) },
      { label: "State", class: "tight", cell: (s) => badge(s.state) },
      { label: "Why", class: "runs-text", cell: (s) => story(s, mesh) },
      { label: "See", class: "tight", cell: (s) => links(s, session) },
      { label: "Took", class: "number", cell: (s) => took(s) },
    ],
  });
}

/** @param {any} run */
function banner({ state, steps }) {
  const items = /** @type {any[]} */ (steps)
    .filter((step) => step.state === "waiting" || step.state === "doubted")
    .slice(0, MAX_ITEMS)
    .map(({ item }, at) => [at > 0 && ", ", itemLink(item)]);

  if (state === "compensating") {
    return notice("warn", "It has failed, and its steps are being undone.");
  }

  return (
    items.length > 0 && notice("wait", "It waits for a person: ", items, ".")
  );
}

/** @param {{ run: any, mesh: any, session: any }} data */
function render({ run, mesh, session }) {
  const events = href(["activity"], { correlation_id: run.correlation_id });

  return [
    pageHeader({
      title: `Run ${run.id}`,
      back: ["Runs", href(["runs"])],
      badges: runBadge(run),
      actions: h("a", { class: "button", href: events }, "Events"),
    }),
    banner(run),
    card({ title: "Steps", flush: true }, stepTable(run, mesh)),
    compensations(
      session?.compensations?.filter(
        (/** @type {any} */ deed) => deed.run === run.id,
      ),
    ),
    card(
      { title: "Details" },
      facts([
        ["Begun as", origin(run)],
        ["Gateway", run.gateway],
        ["Started", ago(run.started)],
        ["Took", took(run)],
        ["Session", sessionLink(run.session)],
        ["Correlation", correlationLink(run.correlation_id)],
      ]),
    ),
  ];
}

/** @type {import("../routes.mjs").View["mount"]} */
export function mount(root, { params: { id } }, signal) {
  const body = h("div", { class: "stack" });

  /** @type {any} */
  let mesh;

  async function load() {
    const run = await get(["runs", id], { signal });

    mesh ??= await get("mesh", { signal });

    // It comes with its whole tree, and may have been pruned.
    const session =
      mesh.agents.some((/** @type {any} */ a) => a.compensate) &&
      (await get(["sessions", run.session], { signal }).catch(() => null));

    return { run, mesh, session };
  }

  live(body, signal, { load, render, every: 2000 });
  root.append(body);
}
