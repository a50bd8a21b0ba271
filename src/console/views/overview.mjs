// The first page: what needs attention, the mesh at work, and its recent past.

import { Graph } from "../graph/graph.mjs";
import { model } from "../graph/model.mjs";
import { edgeTable } from "../graph/words.mjs";
import { get, list } from "../lib/api.mjs";
import { h, update } from "../lib/dom.mjs";
import { count, duration, percent, plural } from "../lib/format.mjs";
import { status } from "../lib/status.mjs";
import { href, setQuery } from "../lib/url.mjs";
import { badge } from "../parts/badge.mjs";
import { ownOnly } from "../parts/cluster.mjs";
import { button, card, pageHeader, stats } from "../parts/page.mjs";
import { empty, live } from "../parts/states.mjs";
import { ago } from "../parts/time.mjs";
import { attention } from "./attention.mjs";
import { Charts } from "./charts.mjs";
import { gateways } from "./gateways.mjs";
import { learned } from "./rates.mjs";

/**
 * @typedef {import("../lib/url.mjs").Route} Route
 *
 * @typedef {object} Data
 * @property {any} mesh
 * @property {any[]} agents
 * @property {any} traffic
 * @property {any} halted
 * @property {import("./rates.mjs").Routes | null} routes
 */

/** The choices of each parameter of the URL; the first is its default. */
const CHOICES = {
  range: { "5m": "5 min", "15m": "15 min", "1h": "1 hour" },
  count: { rate: "Per minute", total: "Total" },
  show: { graph: "Graph", table: "Table" },
};

/** @type {Record<string, string>} */
const STEPS = { "5m": "5s", "15m": "15s", "1h": "1m" };

// A picture of more than this is a hairball, and slow to keep up to date.
const MOST_DRAWN = { agents: 200, edges: 600 };
const MESH_LASTS = 15_000;

const LEGEND = [
  ["info", "calls"],
  ["plain", "quiet"],
  ["warn", "failing"],
  ["bad undeclared", "refused"],
  ["plain standby", "fallback"],
  ["good", "healthy"],
];

/**
 * @param {Route} route
 * @param {keyof typeof CHOICES} name
 */
function chosen({ query }, name) {
  const values = Object.keys(CHOICES[name]);

  return values.includes(query[name]) ? query[name] : values[0];
}

/**
 * @param {Route} route
 * @param {keyof typeof CHOICES} name
 * @param {string} label
 * @param {() => unknown} changed
 */
function choice(route, name, label, changed) {
  const buttons = Object.entries(CHOICES[name]).map(([value, text], i) =>
    button(
      text,
      () => {
        setQuery(route, { [name]: i > 0 && value });
        changed();
      },
      { small: true, "aria-pressed": value === chosen(route, name) },
    ),
  );

  return h(
    "div",
    { class: "overview-switch", role: "group", "aria-label": label },
    buttons,
  );
}

/**
 * What the view shows. The policy seldom changes, so it is asked for less often.
 * @param {Route} route
 * @param {AbortSignal} signal
 * @returns {() => Promise<Data>}
 */
function loader(route, signal) {
  let kept = { mesh: null, names: "", until: 0 };

  return async () => {
    const range = chosen(route, "range");
    const query = { state: "halted", order: "desc", limit: 100 };

    const [traffic, { items: agents }, halted, routes] = await Promise.all([
      get("traffic", { query: { range, step: STEPS[range] }, signal }),
      list("agents", { signal, limit: 10_000 }),
      // A store in trouble is told of by the status, and hides nothing else.
      get("sessions", { query, signal }).catch(() => null),
      learned(signal),
    ]);
    const names = agents.map(({ name }) => name).join("\n");

    if (names !== kept.names || Date.now() > kept.until) {
      const mesh = await get("mesh", { signal });

      kept = { mesh, names, until: Date.now() + MESH_LASTS };
    }

    return { mesh: kept.mesh, agents, traffic, halted, routes };
  };
}

/** @param {Data} data */
function headline({ traffic, agents }) {
  const { step, series, summary } = traffic.history;
  const { calls, refused, would_refuse, failed, p50_ms, p95_ms } = summary;
  const { inbox } = status.store;

  /** @type {(text: string, ...to: Parameters<typeof href>) => Node} */
  const link = (text, ...to) => h("a", { href: href(...to) }, text);

  /** @param {number} n */
  const share = (n) =>
    n > 0 && calls >= n ? `${percent(n / calls)} of calls` : "in that time";

  return stats([
    {
      label: "Calls",
      value: link(count(calls), ["activity"]),
      note: `in the last ${duration(step * series.calls.length * 1000)}`,
    },
    {
      label: "Refused",
      value: link(count(refused), ["activity"], { type: "mesh.call.refused" }),
      note:
        would_refuse > 0
          ? `${count(would_refuse)} more if enforced`
          : share(refused),
    },
    {
      label: "Failed",
      value: link(count(failed), ["activity"], { type: "mesh.call.failed" }),
      note: share(failed),
    },
    {
      label: "Latency, p95",
      value: link(duration(p95_ms), ["activity"], {
        type: "mesh.call.completed",
      }),
      note:
        p50_ms === null ? "no call has ended" : `median ${duration(p50_ms)}`,
    },
    {
      label: "In flight",
      value: link(
        count(agents.reduce((n, a) => n + a.in_flight, 0)),
        ["agents"],
        { state: "busy" },
      ),
      note: "at agents now",
    },
    {
      label: "Inbox",
      value: link(count(inbox?.open), ["inbox"]),
      note: "for a person",
    },
  ]);
}

/** Whether there is no cluster, or one that lacks nothing. */
const intact = () =>
  !status.cluster ||
  (status.cluster.state === "joined" && !status.missing?.length);

/** @param {string[]} warnings */
function warningList(warnings) {
  return card(
    { title: "Warnings about the mesh file" },
    warnings.map((text) => h("p", { class: "mono" }, text)),
  );
}

/**
 * @param {Data} data
 * @param {string} measure
 */
function legend({ traffic, routes }, measure) {
  const unit =
    measure === "rate"
      ? "Figures are calls per minute."
      : "Figures are calls since nginx started.";

  return [
    LEGEND.map(([kind, text]) =>
      h("span", { class: ["graph-key", kind] }, text),
    ),
    routes && h("span", { class: "graph-key warn dropped" }, "dropped"),
    h(
      "span",
      { class: "graph-note" },
      traffic.edges.length > 0
        ? unit
        : "No calls yet. Send one to an agent's location, and it shows here.",
      traffic.edges_truncated && " Some are missing: raise mesh_zone.",
    ),
  ];
}

/**
 * The card with the mesh, as a graph or as a table.
 * @param {Route} route
 * @param {AbortSignal} signal
 */
function meshCard(route, signal) {
  const graph = new Graph(signal);
  const [switches, below] = [h("div", { class: "row" }), h("div")];
  const element = card(
    { title: "Mesh", flush: true, actions: [graph.controls, switches] },
    graph.element,
    below,
  );

  /** @param {Data} data */
  function show(data) {
    const whole = model(
      data.mesh,
      data.agents,
      data.traffic,
      data.routes?.items,
    );
    const drawable =
      data.agents.length <= MOST_DRAWN.agents &&
      whole.edges.length <= MOST_DRAWN.edges &&
      whole.nodes.length > 0;
    const drawn = drawable && chosen(route, "show") === "graph";
    const measure = chosen(route, "count") === "rate" ? "rate" : "total";
    const again = () => show(data);

    graph.element.hidden = graph.controls.hidden = !drawn;

    update(
      switches,
      h(
        "div",
        { hidden: !drawn },
        choice(route, "count", "Calls to count", again),
      ),
      drawable
        ? choice(route, "show", "Show as", again)
        : whole.nodes.length > 0 && h("small", {}, "Too large to draw"),
    );

    if (drawn) {
      graph.show(whole, measure, Date.parse(data.traffic.history.start));
      update(below, h("p", { class: "graph-legend" }, legend(data, measure)));
    } else if (whole.nodes.length > 0) {
      update(below, edgeTable(whole));
    } else {
      update(
        below,
        empty("No agents", "List them in the mesh file, and reload nginx."),
      );
    }
  }

  return { element, show };
}

/** @type {import("../routes.mjs").View["mount"]} */
export function mount(root, route, signal) {
  const [header, body] = [h("div"), h("div", { class: "stack overview" })];
  const mesh = meshCard(route, signal);
  const charts = new Charts(signal);

  /**
   * @param {Data} [data]
   * @param {boolean} [calm]
   */
  function heading(data, calm) {
    const about = data && [
      `${plural(data.agents.length, "agent")} · started `,
      ago(data.traffic.started),
      status.model?.enabled && ` · advised by ${status.model.name}`,
    ];

    update(
      header,
      pageHeader({
        title: "Overview",
        badges: calm && badge("nothing needs attention", "good"),
        text: about,
        actions: choice(route, "range", "Range", () => refresh()),
      }),
    );
  }

  /**
   * @param {Data} data
   * @param {boolean} [stale]
   */
  function render(data, stale) {
    const concerns = attention(status, data.agents, data.halted);
    const { warnings } = data.mesh;

    heading(data, !stale && !concerns && data.halted !== null && intact());
    mesh.show(data);
    charts.show(data.traffic);

    return [
      concerns,
      route.query.warnings && warnings.length > 0 && warningList(warnings),
      status.cluster && gateways(status.cluster),
      status.cluster &&
        h(
          "p",
          { class: "muted" },
          ownOnly("Below, calls, latency, health, the graph and the charts"),
          " The inbox and the breakers are the cluster's.",
        ),
      headline(data),
      mesh.element,
      charts.element,
    ];
  }

  const refresh = live(body, signal, {
    load: loader(route, signal),
    render,
    every: 2000,
  });

  heading();
  root.append(header, body);
}
