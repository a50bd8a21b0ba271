// What the list of runs, a run and a session all show of runs.

import { h } from "../lib/dom.mjs";
import { count, duration } from "../lib/format.mjs";
import { href } from "../lib/url.mjs";
import { badge } from "../parts/badge.mjs";
import { gatewayColumn } from "../parts/cluster.mjs";
import { agentLink, runLink, sessionLink } from "../parts/links.mjs";
import { table } from "../parts/table.mjs";
import { ago } from "../parts/time.mjs";

/**
 * Its state while it lives, and then how it ended.
 * @param {any} run
 */
export function runBadge({ state, status }) {
  if (state !== "ended" || !status) {
    return badge(state);
  }

  return badge(status === "none" ? "no match" : status);
}

/** @param {any} run */
export function origin({ kind, entry, caller }) {
  return kind === "entry"
    ? ["entry at ", h("span", { class: "name" }, entry)]
    : ["dispatch by ", agentLink(caller)];
}

/**
 * How long a run or a step took, once it has ended.
 * @param {{ started?: string, ended?: string }} span
 */
export const took = ({ started, ended }) =>
  started && ended && duration(Date.parse(ended) - Date.parse(started));

/**
 * @param {any[]} rows
 * @param {boolean} mixed They may be of several sessions.
 */
export function runTable(rows, mixed) {
  /** @type {import("../parts/table.mjs").Column<any>} */
  const session = {
    label: "Session",
    class: "runs-text",
    cell: (run) => sessionLink(run.session),
  };

  return table({
    label: "Runs",
    rows,
    key: (run) => run.id,
    href: (run) => href(["runs", run.id]),
    columns: [
      { label: "Run", class: "tight", cell: (run) => runLink(run.id) },
      { label: "State", class: "tight", cell: runBadge },
      { label: "Begun as", cell: origin },
      ...(mixed ? [session] : []),
      ...gatewayColumn(),
      { label: "Steps", class: "number", cell: (run) => count(run.step_count) },
      { label: "Took", class: "number wide-only", cell: took },
      { label: "Started", class: "number", cell: (run) => ago(run.started) },
    ],
  });
}
