// Links to what has a view of its own. Each is null where there is no id.

import { h } from "../lib/dom.mjs";
import { href } from "../lib/url.mjs";

/** @typedef {string | null | undefined} Id */

/**
 * @param {Id} id
 * @param {Id} [call]
 */
export const sessionLink = (id, call) =>
  id
    ? h("a", { class: "id", href: href(["sessions", id], { call }) }, id)
    : null;

/** @param {Id} id */
export const correlationLink = (id) =>
  id
    ? h(
        "a",
        { class: "id", href: href(["activity"], { correlation_id: id }) },
        id,
      )
    : null;

/** @param {Id} name */
export const agentLink = (name) =>
  name ? h("a", { class: "name", href: href(["agents", name]) }, name) : null;

/** @param {Id} id */
export const itemLink = (id) =>
  id ? h("a", { href: href(["inbox", id]) }, `item ${id}`) : null;

/** @param {Id} id */
export const letterLink = (id) =>
  id ? h("a", { href: href(["dead-letters", id]) }, `letter ${id}`) : null;

/** @param {Id} id */
export const runLink = (id) =>
  id ? h("a", { href: href(["runs", id]) }, `run ${id}`) : null;

/**
 * "caller → agent"
 * @param {{ caller?: Id, agent?: Id }} call
 */
export function hop({ caller, agent }) {
  const arrow = h("span", { class: "muted" }, " → ");

  return agent
    ? h("span", {}, caller && [agentLink(caller), arrow], agentLink(agent))
    : null;
}
