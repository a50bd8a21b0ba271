// The overview's account of a cluster.

import { h } from "../lib/dom.mjs";
import { count } from "../lib/format.mjs";
import { badge } from "../parts/badge.mjs";
import { card } from "../parts/page.mjs";
import { table } from "../parts/table.mjs";
import { ago } from "../parts/time.mjs";

const MAX_ROWS = 10;

/** @param {any} cluster As the status has it. */
export function gateways({ name, state, on_error, gateways: all }) {
  const rows = /** @type {any[]} */ (all);
  const up = rows.filter((gateway) => gateway.up).length;

  // A gateway that is cut off cannot tell how the others are.
  const absent = state === "lost" ? "unknown" : "down";

  return card(
    {
      title: "Cluster",
      flush: true,
      actions: [
        badge(state),
        h("small", {}, `${count(up)} of ${count(rows.length)} up`),
        rows.length > MAX_ROWS && h("small", {}, `${MAX_ROWS} shown`),
        h("code", {}, `on_error=${on_error}`),
      ],
    },
    table({
      label: "Gateways",
      rows: rows.toSorted((a, b) => a.up - b.up).slice(0, MAX_ROWS),
      key: (gateway) => gateway.name,
      columns: [
        {
          label: "Gateway",
          cell: (g) => [g.name, g.name === name && h("small", {}, " this one")],
        },
        { label: "State", cell: (g) => badge(g.up ? "up" : absent) },
        { label: "Last seen", class: "number", cell: (g) => ago(g.seen) },
      ],
    }),
  );
}
