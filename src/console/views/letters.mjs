// Dead letters, grouped by their cause, and then one by one.

import { get, list } from "../lib/api.mjs";
import { h } from "../lib/dom.mjs";
import { count } from "../lib/format.mjs";
import { may } from "../lib/status.mjs";
import { href, setQuery } from "../lib/url.mjs";
import { badge } from "../parts/badge.mjs";
import { gatewayColumn } from "../parts/cluster.mjs";
import { filters } from "../parts/form.mjs";
import { agentLink, hop, letterLink, sessionLink } from "../parts/links.mjs";
import { card, pageHeader } from "../parts/page.mjs";
import { empty, live } from "../parts/states.mjs";
import { table } from "../parts/table.mjs";
import { ago } from "../parts/time.mjs";
import { groupControls, letterControls } from "./letter-actions.mjs";

/**
 * @typedef {import("../lib/url.mjs").Query} Query
 * @typedef {import("../parts/table.mjs").Column<any>} Column
 */

const PAGE = 50;
const MAX_GROUPS = 100;

/** @type {import("../parts/form.mjs").Field[]} */
const FILTERS = [
  { name: "agent", label: "Agent", placeholder: "Any" },
  { name: "code", label: "Error", placeholder: "Any" },
  { name: "session", label: "Session", placeholder: "Any" },
  {
    name: "outcome",
    label: "Outcome",
    options: [["", "Any"], "failed", "unknown", "degraded"],
  },
  {
    name: "state",
    label: "State",
    options: [
      ["", "Not finished"],
      "open",
      "queued",
      "replaying",
      "replayed",
      "discarded",
    ],
  },
];

/**
 * @param {Query} filter
 * @param {(row: any) => import("../lib/dom.mjs").Child} controls
 * @returns {Column[]}
 */
function actions({ state }, controls) {
  /** @param {any} row */
  const cell = (row) => h("div", { class: "letters-actions" }, controls(row));

  return may("act") && state !== "replayed" && state !== "discarded"
    ? [{ label: "Actions", class: "tight number", cell }]
    : [];
}

/**
 * @param {any[]} rows
 * @param {Query} filter
 * @param {() => unknown} refresh
 */
function groups(rows, filter, refresh) {
  /** @param {any} group */
  const place = ({ agent, code }) =>
    href(["dead-letters"], { ...filter, agent, code });

  return table({
    label: "Causes",
    rows,
    key: ({ agent, code }) => `${agent} ${code}`,
    href: place,
    columns: [
      {
        label: "Error",
        cell: (g) => h("a", { href: place(g) }, h("strong", {}, g.code)),
      },
      { label: "Agent", cell: (g) => agentLink(g.agent) },
      { label: "Letters", class: "number", cell: (g) => count(g.count) },
      {
        label: "Outcome unknown",
        class: "number",
        cell: (g) => g.unknown > 0 && badge(count(g.unknown), "warn"),
      },
      { label: "First", class: "number wide-only", cell: (g) => ago(g.first) },
      { label: "Last", class: "number", cell: (g) => ago(g.last) },
      ...actions(filter, (group) => groupControls(group, filter, refresh)),
    ],
  });
}

/**
 * @param {any[]} rows
 * @param {Query} filter
 * @param {() => unknown} refresh
 */
function letters(rows, filter, refresh) {
  return table({
    label: "Letters",
    rows,
    key: ({ id }) => id,
    href: ({ id }) => href(["dead-letters", id]),
    columns: [
      { label: "Letter", class: "tight", cell: (l) => letterLink(l.id) },
      { label: "Call", cell: (l) => hop(l) },
      { label: "Error", cell: (l) => [l.code, " ", l.last_error.status] },
      { label: "Outcome", cell: (l) => badge(l.outcome) },
      {
        label: "State",
        cell: (l) => [
          badge(l.state),
          l.state === "open" &&
            l.replays > 0 &&
            h("small", {}, " replay failed"),
        ],
      },
      {
        label: "Session",
        class: "letters-id",
        cell: (l) => sessionLink(l.session, l.call),
      },
      ...gatewayColumn(),
      { label: "When", class: "number", cell: (l) => ago(l.time) },
      ...actions(filter, (letter) => letterControls(letter, refresh, true)),
    ],
  });
}

/** @type {import("../routes.mjs").View["mount"]} */
export function mount(root, route, signal) {
  const body = h("div", { class: "stack" });

  async function load() {
    const filter = Object.fromEntries(
      FILTERS.map(({ name }) => [name, route.query[name]]),
    );
    const { after } = route.query;
    const [causes, page] = await Promise.all([
      get("dead-letters/groups", {
        query: { ...filter, limit: MAX_GROUPS },
        signal,
      }),
      list("dead-letters", {
        query: { ...filter, after, order: "desc" },
        limit: PAGE,
        signal,
      }),
    ]);

    return { filter, causes: causes.items, page };
  }

  /** @param {Awaited<ReturnType<typeof load>>} data */
  function render({ filter, causes, page }) {
    /**
     * @param {string} label
     * @param {string | null} after
     */
    const link = (label, after) =>
      h(
        "a",
        {
          class: "button small",
          href: href(["dead-letters"], { ...filter, after }),
        },
        label,
      );

    if (causes.length === 0) {
      return card(
        {},
        Object.values(filter).some(Boolean)
          ? empty("No letter matches", "Clear the filters to see them all.")
          : empty(
              "No dead letters",
              "A call that the gateway gives up on is kept here, to be replayed.",
            ),
      );
    }

    return [
      card(
        {
          title: "By cause",
          flush: true,
          actions: causes.length === MAX_GROUPS && `The ${MAX_GROUPS} largest`,
        },
        groups(causes, filter, refresh),
      ),
      card(
        {
          title: "Letters, newest first",
          flush: true,
          actions: [
            route.query.after && link("Newest", null),
            page.next && link("Older", page.next),
          ],
        },
        letters(page.items, filter, refresh),
      ),
    ];
  }

  const refresh = live(body, signal, { load, render });

  root.append(
    pageHeader({
      title: "Dead letters",
      text: "Calls that the gateway gave up on.",
    }),
    filters(route, FILTERS, () => {
      setQuery(route, { after: null });
      refresh();
    }),
    body,
  );
}
