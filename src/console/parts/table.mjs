// A table, whose rows become stacks of labelled values on a phone.

import { h } from "../lib/dom.mjs";
import { NONE } from "../lib/format.mjs";

/**
 * @template T
 * @typedef {object} Column
 * @property {string} label
 * @property {(row: T) => import("../lib/dom.mjs").Child} cell
 * @property {import("../lib/dom.mjs").Child} [head] In place of the label.
 * @property {string} [class] "number" aligns right, "tight" takes no more
 *   room than it needs, and "wide-only" is left out on a phone.
 */

/**
 * A click on a row follows its link, which a cell must also have, for keyboards.
 * @param {MouseEvent} event
 * @param {string} href
 */
function follow({ target }, href) {
  const control = "a, button, input, label, select, summary";

  if (
    target instanceof Element &&
    !target.closest(control) &&
    !getSelection()?.toString()
  ) {
    location.hash = href;
  }
}

/**
 * @template T
 * @param {Column<T>} column
 * @param {T} row
 */
function cell(column, row) {
  const value = column.cell(row);
  const missing = value == null || value === false || value === "";

  return h(
    "td",
    {
      class: ["cell", column.class, missing && "none"],
      "data-label": column.label,
    },
    h("div", {}, missing ? NONE : value),
  );
}

/**
 * @template T
 * @param {object} table
 * @param {string} table.label What it lists, for a screen reader.
 * @param {Column<T>[]} table.columns
 * @param {T[]} table.rows
 * @param {(row: T) => string | number} table.key
 * @param {(row: T) => string} [table.href]
 */
export function table({ label, columns, rows, key, href }) {
  const heads = columns.map((column) =>
    h("th", { scope: "col", class: column.class }, column.head ?? column.label),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      {
        key: key(row),
        class: href && "linked",
        onclick:
          href && ((/** @type {MouseEvent} */ e) => follow(e, href(row))),
      },
      columns.map((column) => cell(column, row)),
    ),
  );

  return h(
    "div",
    { class: "table" },
    h(
      "table",
      { "aria-label": label },
      h("thead", {}, h("tr", {}, heads)),
      h("tbody", {}, body),
    ),
  );
}
