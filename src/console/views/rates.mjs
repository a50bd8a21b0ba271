// What learning mode has found of each route, and having it forget that.

import { get, list, post } from "../lib/api.mjs";
import { h } from "../lib/dom.mjs";
import { count, percent } from "../lib/format.mjs";
import { may } from "../lib/status.mjs";
import { badge } from "../parts/badge.mjs";
import { ask } from "../parts/dialog.mjs";
import { hop } from "../parts/links.mjs";
import { button, card } from "../parts/page.mjs";
import { empty } from "../parts/states.mjs";
import { table } from "../parts/table.mjs";
import { ago } from "../parts/time.mjs";
import { toast } from "../parts/toast.mjs";
import { REASON } from "./fields.mjs";

/** @typedef {{ threshold: number, items: any[] }} Routes */

const PAGE = 1000;
const MOST = 10_000;

/**
 * A store in trouble is told of by the status, and hides nothing else.
 * @param {AbortSignal} signal
 * @returns {Promise<Routes | null>} Null unless the mesh is in learning mode.
 */
export async function learned(signal) {
  const first = await get("routes", { query: { limit: PAGE }, signal }).catch(
    () => null,
  );

  if (first?.mode !== "learning") {
    return null;
  }

  const query = { after: first.next };
  const rest = first.next
    ? (await list("routes", { query, limit: MOST, signal })).items
    : [];

  return {
    threshold: first.confidence_threshold,
    items: [...first.items, ...rest],
  };
}

/**
 * @param {any} route
 * @param {() => unknown} refresh
 */
async function forget({ caller, agent }, refresh) {
  const done = await ask({
    title: `Reset the rate from ${caller} to ${agent}?`,
    text: "Its outcomes are forgotten. The route is in use again, until new ones say otherwise.",
    fields: [REASON],
    confirm: "Reset rate",
    run: ({ reason }) =>
      post("routes/reset", { caller, agent, reason: reason || undefined }),
  });

  if (done) {
    toast("The rate is reset.");
    await refresh();
  }
}

/**
 * The routes that lead to an agent, or from it.
 * @param {string} name
 * @param {Routes | null} routes
 * @param {() => unknown} refresh
 */
export function ratesCard(name, routes, refresh) {
  if (!routes) {
    return null;
  }

  const rows = routes.items.filter((r) => [r.caller, r.agent].includes(name));

  /** @type {import("../parts/table.mjs").Column<any>[]} */
  const columns = [
    { label: "Route", cell: hop },
    {
      label: "State",
      cell: (r) => (r.dropped ? badge("dropped") : badge("in use", "good")),
    },
    { label: "Success", class: "number", cell: (r) => percent(r.rate) },
    { label: "Outcomes", class: "number", cell: (r) => count(r.samples) },
    { label: "Last outcome", class: "number", cell: (r) => ago(r.updated) },
  ];

  if (may("act")) {
    columns.push({
      label: "Actions",
      class: "tight number",
      cell: (r) =>
        button("Reset rate", () => forget(r, refresh), { small: true }),
    });
  }

  return card(
    {
      title: "Learned rates",
      flush: true,
      actions: h(
        "small",
        {},
        `Runs drop a route below ${percent(routes.threshold)}, unless it leads to a person or a join needs it.`,
      ),
    },
    rows.length === 0
      ? empty("Nothing learned yet", "Each hop to it or from it counts.")
      : table({
          label: "Learned rates",
          columns,
          rows,
          key: (r) => `${r.caller}\n${r.agent}`,
        }),
  );
}
