// What the browser keeps. It may refuse to, and the console still works.

/** @typedef {"sessionStorage" | "localStorage"} Area */

// Two gateways may share an origin.
const PREFIX = `mesh:${location.pathname}:`;

/**
 * @param {Area} area
 * @param {string} name
 */
export function recall(area, name) {
  try {
    return window[area].getItem(PREFIX + name);
  } catch {
    return null;
  }
}

/**
 * Calls back when another tab has the browser forget something.
 * @param {string} name
 * @param {() => void} listener
 * @param {AbortSignal} signal
 */
export function onForgotten(name, listener, signal) {
  addEventListener(
    "storage",
    ({ key, newValue }) => key === PREFIX + name && !newValue && listener(),
    { signal },
  );
}

/**
 * @param {Area} area
 * @param {string} name
 * @param {string | null} value Null forgets it.
 */
export function remember(area, name, value) {
  try {
    if (value === null) {
      window[area].removeItem(PREFIX + name);
    } else {
      window[area].setItem(PREFIX + name, value);
    }
  } catch {
    // It then lasts as long as the page.
  }
}
