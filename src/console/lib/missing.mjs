// The gateways that a cluster's replies to the view have lacked.

// What was asked for only once is no longer on the page after so long.
const LASTS_MS = 20_000;

/** @type {Map<string, { names: string[], until: number }>} */
const replies = new Map();

/**
 * @param {string} route The last reply of each counts.
 * @param {string[]} names
 * @returns {boolean} Whether that is news.
 */
export function noteMissing(route, names) {
  const before = String(missing());

  replies.set(route, { names, until: Date.now() + LASTS_MS });

  return String(missing()) !== before;
}

/** Another view has other replies. The status belongs to them all. */
export function forgetMissing() {
  for (const route of replies.keys()) {
    if (route !== "status") {
      replies.delete(route);
    }
  }
}

export function missing() {
  const fresh = [...replies.values()].filter(({ until }) => until > Date.now());

  return [...new Set(fresh.flatMap(({ names }) => names))].sort();
}
