// Every agent, with its breaker, its health and its calls.

import { list } from "../lib/api.mjs";
import { h } from "../lib/dom.mjs";
import { count } from "../lib/format.mjs";
import { may } from "../lib/status.mjs";
import { href } from "../lib/url.mjs";
import { ownOnly } from "../parts/cluster.mjs";
import { filters } from "../parts/form.mjs";
import { agentLink } from "../parts/links.mjs";
import { card, pageHeader, stats } from "../parts/page.mjs";
import { empty, live } from "../parts/states.mjs";
import { table } from "../parts/table.mjs";
import { breakerControls, breakerState, healthState } from "./breaker.mjs";

/** @type {Record<string, (agent: any) => boolean>} */
const STATES = {
  open: ({ breaker }) => breaker.state !== "closed",
  unhealthy: ({ health }) =>
    health.state === "unhealthy" || health.healing !== "ok",
  busy: ({ in_flight }) => in_flight > 0,
};

/** @type {import("../parts/form.mjs").Field[]} */
const FILTERS = [
  { name: "name", label: "Name", placeholder: "Any" },
  {
    name: "state",
    label: "State",
    options: [
      ["", "Any"],
      ["open", "Breaker not closed"],
      ["unhealthy", "Unhealthy or slow"],
      ["busy", "Calls in flight"],
    ],
  },
];

/** @param {any} agent */
const admitted = ({ calls }) => calls.with_context + calls.without_context;

/**
 * @param {string} label
 * @param {(agent: any) => number} value
 * @returns {import("../parts/table.mjs").Column<any>}
 */
function figure(label, value) {
  return {
    label,
    class: "number",
    cell: (a) => value(a) > 0 && count(value(a)),
  };
}

/** @param {any[]} agents */
function summary(agents) {
  const open = agents.filter(STATES.open).length;
  const unhealthy = agents.filter(STATES.unhealthy).length;

  /** @param {(agent: any) => number} value */
  const total = (value) => count(agents.reduce((n, a) => n + value(a), 0));

  return stats([
    { label: "Agents", value: count(agents.length) },
    { label: "Breakers not closed", value: open, tone: open > 0 && "bad" },
    {
      label: "Unhealthy or slow",
      value: unhealthy,
      tone: unhealthy > 0 && "bad",
    },
    { label: "Calls in flight", value: total((a) => a.in_flight) },
  ]);
}

/**
 * @param {any[]} rows
 * @param {() => unknown} refresh
 */
function listing(rows, refresh) {
  /** @type {import("../parts/table.mjs").Column<any>[]} */
  const columns = [
    { label: "Agent", cell: (a) => agentLink(a.name) },
    { label: "Breaker", cell: (a) => breakerState(a.breaker) },
    { label: "Health", cell: (a) => healthState(a.health) },
    figure("In flight", (a) => a.in_flight),
    figure("Calls", admitted),
    figure("No context", (a) => a.calls.without_context),
    figure("Refused", (a) => a.calls.refused),
    figure("Failed", (a) => a.calls.failed),
  ];

  if (may("act")) {
    columns.push({
      label: "Actions",
      class: "tight number",
      cell: (a) =>
        h(
          "div",
          { class: "agents-actions" },
          breakerControls(a, refresh, true),
        ),
    });
  }

  return table({
    label: "Agents",
    columns,
    rows,
    key: (a) => a.name,
    href: (a) => href(["agents", a.name]),
  });
}

/** @type {import("../routes.mjs").View["mount"]} */
export function mount(root, route, signal) {
  const body = h("div", { class: "stack" });

  /** @param {any} agent */
  function wanted(agent) {
    const { name = "", state } = route.query;

    return (
      agent.name.toLowerCase().includes(name.toLowerCase()) &&
      (!Object.hasOwn(STATES, state) || STATES[state](agent))
    );
  }

  /** @param {{ items: any[] }} agents */
  function render({ items }) {
    const rows = items.filter(wanted);
    const none = items.length
      ? empty("No agent matches", "Clear the filters to see them all.")
      : empty("No agents", "List them in the mesh file, and reload nginx.");

    return [
      summary(items),
      card({ flush: true }, rows.length ? listing(rows, refresh) : none),
    ];
  }

  const refresh = live(body, signal, {
    load: () => list("agents", { signal, limit: 10_000 }),
    render,
    every: 2000,
  });

  root.append(
    pageHeader({
      title: "Agents",
      text: [
        "Calls are counted since nginx started. ",
        ownOnly("All figures but the breakers"),
      ],
    }),
    filters(route, FILTERS, refresh),
    body,
  );
}
