// A handoff for someone who does not read JSON, and what a correction changes.

import { squeeze } from "../lib/blanks.mjs";
import { h } from "../lib/dom.mjs";
import { count } from "../lib/format.mjs";
import { layout, members, pretty } from "../lib/json.mjs";
import { jsonView, textView } from "../parts/code.mjs";
import { notice } from "../parts/page.mjs";

/** @typedef {import("../lib/json.mjs").Raw} Raw */

const MAX_FIELDS = 60;
const MAX_LEVEL = 3;
const MAX_CHANGES = 100;
const EXCERPT = 240;

/**
 * Quotes tell "amount " from amount, and mark a name in letters that look alike.
 * @param {string} key
 */
const label = (key) => (/^[\w-]+$/.test(key) ? key : JSON.stringify(key));

/**
 * A string keeps its quotes, so that "10" is not taken for 10, nor its lines for
 * further fields.
 * @param {Raw} raw
 * @returns {Node}
 */
function readable(raw, level = 0) {
  if (typeof raw.value === "string") {
    return h("q", { class: "handoff-text" }, squeeze(raw.value));
  }

  const fields = members(raw);

  if (fields.length === 0) {
    return h("span", { class: "handoff-literal" }, pretty(raw));
  }

  if (fields.length > MAX_FIELDS / 2 ** level || level === MAX_LEVEL) {
    return jsonView(raw);
  }

  return h(
    "dl",
    { class: "handoff" },
    fields.map(([key, value]) => [
      h(
        "dt",
        {},
        Array.isArray(raw.value) ? `${Number(key) + 1}.` : label(key),
      ),
      h("dd", {}, readable(value, level + 1)),
    ]),
  );
}

/** @param {{ handoff: Raw, handoff_format: string }} item */
export function handoffView({ handoff, handoff_format: format }) {
  if (format === "json") {
    return [
      h("div", { class: "handoff-whole" }, readable(handoff)),
      h(
        "details",
        { class: "handoff-source" },
        h("summary", { class: "muted" }, "As JSON"),
        jsonView(handoff, "Handoff"),
      ),
    ];
  }

  return [
    notice(
      "warn",
      format === "binary"
        ? "This is not text. A ? stands for each byte that cannot be shown."
        : "This is not JSON, or is JSON that programs may read in different ways, as with a field that is there twice. Read all of it.",
    ),
    h(
      "div",
      { class: "handoff-whole" },
      textView(squeeze(handoff.value), "Handoff"),
    ),
  ];
}

/**
 * The start of a handoff on one line, with a warning if that is not all. Each
 * token stands alone, so that right-to-left text cannot swap two values.
 * @param {{ handoff: Raw | null, handoff_format: string | null }} item
 */
export function excerpt({ handoff, handoff_format: format }) {
  if (!handoff) {
    return null;
  }

  const shown = [];
  let room = EXCERPT;

  for (const piece of layout(handoff)) {
    const text = piece.trim() || " ";

    if (room > 0) {
      shown.push(h("bdi", {}, text.slice(0, room)));
    }

    room -= text.length;
  }

  const doubt =
    room < 0
      ? "There is more to it."
      : format !== "json" && "It is not plain JSON.";

  return h(
    "div",
    { class: "handoff-excerpt" },
    h("code", {}, shown, room < 0 && "…"),
    doubt &&
      h("p", { class: "warn toned" }, `${doubt} Read it on the item's page.`),
  );
}

/** @param {import("./diff.mjs").Change[]} changes */
export function changesView(changes) {
  const rows = changes
    .slice(0, MAX_CHANGES)
    .map(({ path, before, after }) =>
      h(
        "li",
        {},
        h("code", {}, path || "The whole handoff"),
        h("small", {}, !before ? " added" : after ? " changed" : " removed"),
        before && h("del", { class: "bad" }, pretty(before)),
        after && h("ins", { class: "good" }, pretty(after)),
      ),
    );

  return h(
    "ul",
    { class: "handoff-changes", "aria-label": "Changes" },
    rows,
    changes.length > MAX_CHANGES &&
      h("li", {}, `And ${count(changes.length - MAX_CHANGES)} more.`),
  );
}
