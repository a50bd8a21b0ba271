// JSON and text, shown exactly.

import { h } from "../lib/dom.mjs";
import { Raw, layout } from "../lib/json.mjs";

// Past this, colours cost more time than they save.
const MAX_COLOURED = 20_000;

/**
 * @param {string} piece
 * @param {string | undefined} next
 */
function colour(piece, next) {
  if (piece.startsWith('"')) {
    return h("span", { class: next === ":" ? "key" : "string" }, piece);
  }

  return /^[-\w]/.test(piece) ? h("span", { class: "literal" }, piece) : piece;
}

/**
 * @param {import("../lib/dom.mjs").Child} content
 * @param {string} label
 */
export function textView(content, label = "Text") {
  return h(
    "pre",
    { class: "code", tabindex: 0, role: "group", "aria-label": label },
    content,
  );
}

/** @param {unknown} value A Raw, or a plain value. */
export function jsonView(value, label = "JSON") {
  const pieces = layout(value);

  return textView(
    pieces.length > MAX_COLOURED
      ? pieces.join("")
      : pieces.map((piece, at) => colour(piece, pieces[at + 1])),
    label,
  );
}

/**
 * A body, as JSON if it is that.
 * @param {string} text
 */
export function bodyView(text, label = "Body") {
  try {
    return jsonView(new Raw(text), label);
  } catch {
    return textView(text, label);
  }
}
