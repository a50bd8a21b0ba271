// What a correction changes, field by field. Numbers are compared as they were
// written, since two that differ may parse alike.

import { Raw, members, pretty } from "../lib/json.mjs";

/**
 * @typedef {object} Change
 * @property {string} path Such as "lines[2].amount"; empty for the whole.
 * @property {Raw} [before] Absent if it was added.
 * @property {Raw} [after] Absent if it was removed.
 */

// What lies deeper is compared, and shown, as one value.
const MAX_DEPTH = 16;

/** @param {Raw} raw */
const shape = ({ value }) =>
  Array.isArray(value) ? "array" : value === null ? "null" : typeof value;

/**
 * @param {string} path
 * @param {Raw} parent
 * @param {string} key
 */
function pathTo(path, parent, key) {
  if (shape(parent) === "array") {
    return `${path}[${key}]`;
  }

  return /^[A-Za-z_][\w-]*$/.test(key)
    ? `${path}${path && "."}${key}`
    : `${path}[${JSON.stringify(key)}]`;
}

/**
 * Pairs the elements of two arrays, less those that they end with alike, so that
 * one that is taken out does not show as a change to all after it.
 * @param {[string, Raw][]} before
 * @param {[string, Raw][]} after
 */
function dropCommonEnd(before, after) {
  while (
    before.length > 0 &&
    after.length > 0 &&
    pretty(before.at(-1)?.[1]) === pretty(after.at(-1)?.[1])
  ) {
    before.pop();
    after.pop();
  }
}

/**
 * @param {Raw | undefined} before
 * @param {Raw | undefined} after
 * @returns {Change[]}
 */
export function diff(before, after, path = "", depth = 0) {
  if (!before || !after || shape(before) !== shape(after)) {
    return [{ path, before, after }];
  }

  if (
    before.text === after.text ||
    (before.value === after.value && shape(before) !== "number")
  ) {
    return [];
  }

  if (typeof before.value !== "object" || depth === MAX_DEPTH) {
    return pretty(before) === pretty(after) ? [] : [{ path, before, after }];
  }

  const sides = [members(before), members(after)];

  if (shape(before) === "array") {
    dropCommonEnd(sides[0], sides[1]);
  }

  const [old, fresh] = sides.map((pairs) => new Map(pairs));

  return [...new Set([...old.keys(), ...fresh.keys()])].flatMap((key) =>
    diff(old.get(key), fresh.get(key), pathTo(path, before, key), depth + 1),
  );
}

/**
 * The path of a key that an object has twice, of which a diff sees only one.
 * @param {Raw} raw
 * @returns {string | undefined}
 */
export function repeatedKey(raw, path = "", depth = 0) {
  const seen = new Set();

  for (const [key, member] of depth < MAX_DEPTH ? members(raw) : []) {
    const here = pathTo(path, raw, key);
    const found = seen.has(key) ? here : repeatedKey(member, here, depth + 1);

    if (found) {
      return found;
    }

    seen.add(key);
  }
}

/**
 * An item's handoff as JSON, if it is that and a diff can be true to it.
 * @param {{ handoff: Raw | null, handoff_format: string | null }} item
 * @returns {Raw | undefined}
 */
export function comparable({ handoff, handoff_format: format }) {
  if (!handoff || format === "json") {
    return handoff ?? undefined;
  }

  try {
    const raw = new Raw(handoff.value);

    return format === "text" && !repeatedKey(raw) ? raw : undefined;
  } catch {
    return undefined;
  }
}
