// JSON that agents wrote is kept as text: JSON.parse() rounds large numbers,
// reorders keys that look like numbers, and drops a key's first use.

import { visible } from "./dom.mjs";

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g;
const MAX_INDENT = 32;

/** A JSON value, exactly as it was written. */
export class Raw {
  /**
   * @param {string} text
   * @throws {SyntaxError} If it is not JSON.
   */
  constructor(text) {
    this.text = text;

    /** What JSON.parse() makes of it: to look at, never to show or send. */
    this.value = JSON.parse(text);
  }
}

/** @param {string} token */
const opens = (token) => token === "{" || token === "[";

/** @param {string} token */
const closes = (token) => token === "}" || token === "]";

/**
 * The members of an object, or the elements of an array by their index.
 * @param {Raw} raw
 * @returns {[string, Raw][]}
 */
export function members({ text, value }) {
  /** @type {[string, Raw][]} */
  const found = [];
  let [depth, start] = [0, 0];

  /** @type {string | undefined} */
  let key;

  if (typeof value !== "object") {
    return found;
  }

  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (depth === 1 && (token === ":" || token === "," || closes(token))) {
      const piece = text.slice(start, index).trim();

      if (token === ":") {
        key = JSON.parse(piece);
      } else if (piece) {
        found.push([key ?? String(found.length), new Raw(piece)]);
      }

      start = index + 1;
    }

    if (opens(token) && depth++ === 0) {
      start = index + 1;
    } else if (closes(token)) {
      depth--;
    }
  }

  return found;
}

/**
 * As JSON.stringify(), but a Raw within stays exact.
 * @param {unknown} value
 * @returns {string}
 */
export function print(value) {
  if (value instanceof Raw) {
    return value.text;
  }

  if (Array.isArray(value)) {
    return `[${value.map(print).join(",")}]`;
  }

  if (value === null || typeof value !== "object") {
    return JSON.stringify(value ?? null);
  }

  const pairs = Object.entries(value)
    .filter(([, member]) => member !== undefined)
    .map(([key, member]) => `${JSON.stringify(key)}:${print(member)}`);

  return `{${pairs.join(",")}}`;
}

/**
 * A value's tokens, with the white space that lays them out between them.
 * @param {unknown} value
 */
export function layout(value) {
  /** @type {string[]} */
  const pieces = [];
  let [depth, last] = [0, ""];

  for (const [token] of print(value).matchAll(TOKEN)) {
    depth += Number(opens(last)) - Number(closes(token));

    if (last === "," || opens(last) !== closes(token)) {
      pieces.push(`\n${"  ".repeat(Math.min(depth, MAX_INDENT))}`);
    } else if (last === ":") {
      pieces.push(" ");
    }

    pieces.push(visible(token));
    last = token;
  }

  return pieces;
}

/**
 * The same JSON, indented, and with unseen characters as escapes.
 * @param {unknown} value
 */
export function pretty(value) {
  return layout(value).join("");
}
