// Every view. The first row that matches wins, and ":name" matches a segment.

/**
 * @typedef {object} View
 * @property {(
 *   root: HTMLElement,
 *   route: import("./lib/url.mjs").Route,
 *   signal: AbortSignal,
 * ) => void | Promise<void>} mount
 *
 * @typedef {[path: string, load: () => Promise<View>, ...styles: string[]]} Row
 *   A style is the name of a sheet in views/, less its ".css".
 */

/** @type {Row[]} */
export const ROUTES = [
  ["", () => import("./views/overview.mjs"), "overview", "graph"],
  ["sessions", () => import("./views/sessions.mjs"), "session"],
  ["sessions/:id", () => import("./views/session.mjs"), "session", "waterfall"],
  ["inbox", () => import("./views/inbox.mjs"), "inbox"],
  ["inbox/stats", () => import("./views/inbox-stats.mjs"), "inbox"],
  ["inbox/:id", () => import("./views/item.mjs"), "inbox", "waterfall"],
  ["dead-letters", () => import("./views/letters.mjs"), "letters"],
  ["dead-letters/:id", () => import("./views/letter.mjs"), "letters"],
  ["activity", () => import("./views/activity.mjs"), "activity", "events"],
  ["agents", () => import("./views/agents.mjs"), "agents"],
  ["agents/:name", () => import("./views/agent.mjs"), "agents", "events"],
];
