// Ticking several items of the inbox, and how deciding them went.

import { h } from "../lib/dom.mjs";
import { count, plural } from "../lib/format.mjs";
import { may } from "../lib/status.mjs";
import { badge } from "../parts/badge.mjs";
import { itemLink } from "../parts/links.mjs";
import { button, card } from "../parts/page.mjs";
import { LABELS, jointChoices } from "./items.mjs";

/** @typedef {import("./items.mjs").Verb} Verb */

/** @param {any} item */
export const selectable = (item) =>
  item.state === "open" &&
  may("decide", item.skill) &&
  jointChoices(item).length > 0;

/** The items that are ticked, and the controls for them. */
export class Selection {
  /** @type {Set<string>} */
  ids = new Set();

  /** @param {() => void} redraw */
  constructor(redraw) {
    this.redraw = redraw;
  }

  /**
   * @param {any[]} items
   * @param {string} label
   */
  box(items, label) {
    const all = items.every(({ id }) => this.ids.has(id));

    return h("input", {
      type: "checkbox",
      "aria-label": label,
      checked: all,
      onchange: () => {
        items.forEach(({ id }) => this.ids[all ? "delete" : "add"](id));
        this.redraw();
      },
    });
  }

  /** @returns {import("../parts/table.mjs").Column<any>} */
  column() {
    return {
      label: "Select",
      head: h("span", { class: "unseen" }, "Select"),
      class: "tight inbox-tick",
      cell: (item) =>
        selectable(item)
          ? h("label", {}, this.box([item], `Select item ${item.id}`))
          : " ",
    };
  }

  /**
   * A decision is on offer if it suits every item that is ticked.
   * @param {any[]} items The whole list.
   * @param {any[]} rows Those of this page that can be ticked.
   * @param {(items: any[], verb: Verb) => unknown} decide
   */
  controls(items, rows, decide) {
    const ticked = items.filter((i) => this.ids.has(i.id) && selectable(i));
    const [first = [], ...others] = ticked.map(jointChoices);
    const verbs = first.filter((verb) => others.every((o) => o.includes(verb)));

    return [
      rows.length > 0 &&
        h(
          "label",
          { class: "row" },
          this.box(rows, "Select page"),
          "Select page",
        ),
      ticked.length > 0 && [
        h("strong", {}, `${count(ticked.length)} selected`),
        verbs.map((verb) =>
          button(LABELS[verb], () => decide(ticked, verb), {
            key: verb,
            small: true,
            kind: verb === "reject" ? "danger" : undefined,
          }),
        ),
        verbs.length === 0 && h("small", {}, "No one decision suits them all."),
      ],
    ];
  }
}

/**
 * @param {import("./decide.mjs").Result[]} results
 * @param {() => unknown} dismiss
 */
export function report(results, dismiss) {
  const done = results.filter((result) => result.done).length;

  return card(
    {
      title: `Decided ${count(done)} of ${plural(results.length, "item")}`,
      actions: button("Dismiss", dismiss, { small: true }),
    },
    h(
      "ul",
      { class: "inbox-batch", tabindex: 0, "aria-label": "Results" },
      results
        .toSorted((a, b) => Number(a.done) - Number(b.done))
        .map(({ item, done, text }) =>
          h(
            "li",
            {},
            h(
              "div",
              { class: "row" },
              badge(done ? "done" : "failed"),
              itemLink(item.id),
              h("span", {}, text),
            ),
          ),
        ),
    ),
  );
}
