// The calls that can be undone, and how far that has come.

import { h } from "../lib/dom.mjs";
import { badge } from "../parts/badge.mjs";
import { agentLink, letterLink, runLink } from "../parts/links.mjs";
import { card } from "../parts/page.mjs";
import { table } from "../parts/table.mjs";
import { ago } from "../parts/time.mjs";

/** @type {Record<string, string>} */
const STATES = {
  standing: "Nobody has asked to undo it.",
  pending: "It is yet to be undone.",
  failed: "It could not be undone.",
};

/** @param {any[]} [rows] Of a session's "compensations". */
export function compensations(rows = []) {
  /** @param {any} row */
  const state = ({ state, dead_letter }) =>
    h(
      "span",
      { class: "row" },
      badge(state),
      STATES[state] && h("small", {}, STATES[state]),
      letterLink(dead_letter),
    );

  return (
    rows.length > 0 &&
    card(
      { title: "Compensations", flush: true },
      table({
        label: "Compensations",
        rows,
        key: (row) => rows.indexOf(row),
        columns: [
          { label: "Call to", cell: (row) => agentLink(row.agent) },
          { label: "Compensator", cell: (row) => agentLink(row.compensator) },
          { label: "State", cell: state },
          { label: "Run", class: "tight", cell: (row) => runLink(row.run) },
          { label: "When", class: "number", cell: (row) => ago(row.time) },
        ],
      }),
    )
  );
}
