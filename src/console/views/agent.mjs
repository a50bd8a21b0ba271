// One agent: how it is, what the mesh file says of it, and its last events.

import { get, list } from "../lib/api.mjs";
import { h, update } from "../lib/dom.mjs";
import { count, duration, percent, plural } from "../lib/format.mjs";
import { print } from "../lib/json.mjs";
import { href } from "../lib/url.mjs";
import { badge } from "../parts/badge.mjs";
import { ownOnly } from "../parts/cluster.mjs";
import { agentLink } from "../parts/links.mjs";
import { card, facts, notice, pageHeader, stats } from "../parts/page.mjs";
import { empty, live } from "../parts/states.mjs";
import { table } from "../parts/table.mjs";
import { ago } from "../parts/time.mjs";
import { breakerControls, breakerState, healthState } from "./breaker.mjs";
import { eventList } from "./events.mjs";
import { learned, ratesCard } from "./rates.mjs";

/** @typedef {import("../lib/dom.mjs").Child} Child */

const RECENT_EVENTS = 20;

/** @param {number | null | undefined} n */
const seconds = (n) => n != null && duration(n * 1000);

/** @param {string | null | undefined} text */
const code = (text) => text && h("code", {}, text);

/** @param {Child[]} items */
const lines = (items) => items.length > 0 && items.map((i) => h("div", {}, i));

/**
 * @param {any} agent
 * @param {any} policy
 */
function figures({ in_flight, calls }, { max_in_flight }) {
  return stats([
    {
      label: "In flight",
      value: count(in_flight),
      note: max_in_flight && `of at most ${count(max_in_flight)}`,
    },
    { label: "Calls with a context", value: count(calls.with_context) },
    { label: "Calls without one", value: count(calls.without_context) },
    { label: "Refused", value: count(calls.refused) },
    { label: "Failed", value: count(calls.failed) },
  ]);
}

/**
 * @param {any} agent
 * @param {any} policy
 */
function condition({ name, breaker, health }, policy) {
  const opens = `${plural(breaker.failure_threshold, "failure")}, for ${seconds(breaker.cooldown)}`;

  return card(
    { title: "Breaker and health" },
    facts([
      ["Breaker", breakerState(breaker)],
      ["Shared as", breaker.name !== name && breaker.name],
      ["Opens after", opens],
      ["Health", healthState(health)],
      ["Last seen", ago(health.last_seen)],
      ["Probe", code(policy.probe)],
      ["Heartbeats", policy.heartbeat && "Expected"],
      ["Backup", agentLink(policy.backup)],
      ["Restart through", code(policy.restart)],
      [
        "See also",
        [
          h(
            "a",
            { href: href(["dead-letters"], { agent: name }) },
            "Its dead letters",
          ),
          " · ",
          h("a", { href: href(["inbox"], { agent: name }) }, "Its inbox items"),
        ],
      ],
    ]),
  );
}

/** @param {any} step */
function fallback(step) {
  return (
    agentLink(step.agent) ??
    (step.defer ? "Defer the call" : "A fixed response")
  );
}

/** @param {Record<string, unknown> | null} settings */
function pairs(settings) {
  return lines(
    Object.entries(settings ?? {})
      .filter(
        ([, value]) => value != null && value !== false && String(value) !== "",
      )
      .map(([name, value]) =>
        code(`${name}: ${typeof value === "string" ? value : print(value)}`),
      ),
  );
}

/** @param {any} policy */
function settings(policy) {
  const { seat } = policy;

  return card(
    { title: "Policy" },
    facts([
      ["Type", policy.type],
      ["Skill", seat?.skill],
      ["Time to answer", seconds(seat?.timeout)],
      ["Path", code(policy.path)],
      ["Starts sessions", policy.originates && "Yes"],
      ["Idempotent", policy.idempotent ? "Yes" : "No"],
      ["Call timeout", seconds(policy.call_timeout) || "None"],
      ["Persistent errors", policy.persistent_statuses.join(", ")],
      ["Fallbacks", lines(policy.fallback.map(fallback))],
      ["Waits for", code(policy.wait_for)],
      ["Undone by", agentLink(policy.compensate)],
      ["Narration", policy.narration],
      ["Dead letters", policy.dead_letters ? "Kept" : "Not kept"],
      ["Inputs", policy.keep_inputs ? "Kept for reruns" : "Not kept"],
      ["Must yield", pairs(policy.yields)],
      ["Rules", pairs(policy.rules)],
      ["Free requests", lines(policy.free.map(code))],
    ]),
  );
}

/**
 * @param {string} name
 * @param {any} mesh
 */
function edges(name, mesh) {
  const entries = mesh.open ? [{ target: name }] : mesh.entry_points;
  const all = [...entries, ...mesh.edges];
  const rows = all.filter((e) => [e.from, e.to, e.target].includes(name));

  /** @param {string} end */
  const agent = (end) =>
    end === name ? h("span", { class: "name" }, end) : agentLink(end);

  /** @param {any} entry */
  const outside = (entry) =>
    h(
      "span",
      { class: "muted" },
      entry.name ? `entry point ${entry.name}` : "anyone outside",
    );

  return card(
    { title: "Edges", flush: true },
    rows.length === 0
      ? empty(
          "No edges",
          "No entry point or can_call names it, and it calls nobody.",
        )
      : table({
          label: "Edges",
          rows,
          key: (e) => all.indexOf(e),
          columns: [
            {
              label: "From",
              cell: (e) => (e.from ? agent(e.from) : outside(e)),
            },
            { label: "To", cell: (e) => agent(e.to ?? e.target) },
            { label: "Condition", cell: (e) => code(e.condition) },
            {
              label: "At most",
              cell: (e) => e.max_traversals && plural(e.max_traversals, "time"),
            },
            { label: "Then", cell: (e) => agentLink(e.on_exhausted) },
          ],
        }),
  );
}

/** @param {any[]} rows */
function reviews(rows) {
  return card(
    { title: "Reviews", flush: true },
    table({
      label: "Reviews",
      rows,
      key: (r) => rows.indexOf(r),
      columns: [
        {
          label: "Name",
          cell: (r) =>
            r.name && [r.name, r.implied && h("small", {}, " implied")],
        },
        { label: "When", cell: (r) => code(r.when) || "Always" },
        { label: "Pattern", cell: (r) => r.pattern },
        { label: "Priority", cell: (r) => badge(r.priority) },
        { label: "Skill", cell: (r) => r.skill },
        { label: "Hold", class: "number", cell: (r) => seconds(r.hold) },
        { label: "Sample", class: "number", cell: (r) => percent(r.sample) },
      ],
    }),
  );
}

/**
 * @param {string} name
 * @param {AbortSignal} signal
 */
function recent(name, signal) {
  const [rows, body] = [eventList(), h("div")];
  const query = { agent: name, order: "desc" };
  const all = h(
    "a",
    { href: href(["activity"], { agent: name }) },
    "Follow in Activity",
  );

  live(body, signal, {
    load: () =>
      list("events", { query, signal, limit: RECENT_EVENTS, pages: 5 }),
    render({ items }) {
      if (!rows.inUse()) {
        rows.show(items);
      }

      return items.length
        ? rows.element
        : empty("No recent events", "Calls to it appear here.");
    },
  });

  return card({ title: "Recent events", actions: all, flush: true }, body);
}

/** @type {import("../routes.mjs").View["mount"]} */
export function mount(root, { params: { name } }, signal) {
  const [head, body, tail] = [h("div"), h("div", { class: "stack" }), h("div")];

  /** @param {{ badges?: Child, text?: Child, actions?: Child }} more */
  function title(more) {
    update(
      head,
      pageHeader({ title: name, back: ["Agents", href(["agents"])], ...more }),
    );
  }

  /** @param {any[]} replies */
  function render([agent, mesh, routes]) {
    const policy = mesh.agents.find((/** @type {any} */ a) => a.name === name);

    title({
      badges: policy.human && badge("human"),
      text: ownOnly("The figures and events, but for the breaker,"),
      actions: breakerControls(agent, refresh),
    });

    if (!tail.hasChildNodes()) {
      tail.append(recent(name, signal));
    }

    return [
      agent.context_missing > 0 &&
        notice(
          "warn",
          `It has sent ${plural(agent.context_missing, "call")} without a context. It must pass Mesh-Context on.`,
        ),
      figures(agent, policy),
      h(
        "div",
        { class: "columns agents-columns" },
        condition(agent, policy),
        settings(policy),
      ),
      edges(name, mesh),
      ratesCard(name, routes, refresh),
      policy.review.length > 0 && reviews(policy.review),
    ];
  }

  /** @type {() => Promise<void>} */
  const refresh = live(body, signal, {
    load: () =>
      Promise.all([
        get(["agents", name], { signal }),
        get("mesh", { signal }),
        learned(signal),
      ]),
    render,
  });

  title({});
  root.append(head, body, tail);
}
