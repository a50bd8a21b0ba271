// The URLs of views. They live in the fragment, with filters as a query.

/**
 * @typedef {Record<string, string | number | boolean | null | undefined>} Query
 *
 * @typedef {object} Route
 * @property {string[]} path Its segments, decoded.
 * @property {Record<string, string>} params Those that its row names.
 * @property {Record<string, string>} query
 */

/**
 * With its "?"; what is empty is left out.
 * @param {Query} query
 */
export function search(query) {
  const pairs = Object.entries(query)
    .filter(([, value]) => value != null && value !== "" && value !== false)
    .map(([name, value]) => [name, String(value)]);
  const text = String(new URLSearchParams(pairs)).replaceAll("+", "%20");

  return text && `?${text}`;
}

/**
 * href(["sessions", id], { call }) is "#/sessions/ID?call=CALL".
 * @param {(string | number)[]} path
 * @param {Query} [query]
 */
export function href(path, query = {}) {
  return `#/${path.map(encodeURIComponent).join("/")}${search(query)}`;
}

/**
 * @param {(string | number)[]} path
 * @param {Query} [query]
 */
export function go(path, query) {
  location.hash = href(path, query);
}

/**
 * Changes the query of the view that is shown, and does not mount it again.
 * @param {Route} route
 * @param {Query} changes
 */
export function setQuery(route, changes) {
  const query = { ...route.query, ...changes };

  route.query = Object.fromEntries(new URLSearchParams(search(query)));
  history.replaceState(history.state, "", href(route.path, route.query));
}

/** @param {string} segment */
function decode(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

/** @returns {Route} */
export function currentRoute() {
  const [path, ...query] = location.hash.slice(1).split("?");

  return {
    path: path.split("/").filter(Boolean).map(decode),
    params: {},
    query: Object.fromEntries(new URLSearchParams(query.join("?"))),
  };
}
