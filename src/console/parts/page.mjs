// What a page is made of.

import { h, visible } from "../lib/dom.mjs";
import { NONE } from "../lib/format.mjs";
import { icon } from "./icon.mjs";

/**
 * @typedef {import("../lib/dom.mjs").Child} Child
 * @typedef {import("./badge.mjs").Tone} Tone
 */

/**
 * The page's one heading, which also names the browser's tab.
 * @param {object} header
 * @param {string} header.title
 * @param {[label: string, href: string]} [header.back] The list that it is of.
 * @param {Child} [header.badges]
 * @param {Child} [header.text]
 * @param {Child} [header.actions]
 */
export function pageHeader({ title, back, badges, text, actions }) {
  document.title = `${visible(title)} · Mesh console`;

  return h(
    "header",
    { class: "page-header" },
    h(
      "div",
      { class: "page-title" },
      back && h("a", { class: "back", href: back[1] }, icon("right"), back[0]),
      h("div", { class: "row" }, h("h1", {}, title), badges),
      text && h("p", { class: "muted" }, text),
    ),
    actions && h("div", { class: "row" }, actions),
  );
}

/**
 * @param {object} card
 * @param {string} [card.title]
 * @param {Child} [card.actions]
 * @param {boolean} [card.flush] No padding, as for a table.
 * @param {...Child} children
 */
export function card({ title, actions, flush }, ...children) {
  return h(
    "section",
    { class: "card", key: title },
    title &&
      h(
        "header",
        {},
        h("h2", {}, title),
        actions && h("div", { class: "row" }, actions),
      ),
    h("div", { class: ["card-body", flush && "flush"] }, children),
  );
}

/**
 * Names and their values; a pair with no value is left out.
 * @param {[string, Child][]} pairs
 */
export function facts(pairs) {
  return h(
    "dl",
    { class: "facts" },
    pairs
      .filter(([, value]) => value != null && value !== false && value !== "")
      .map(([name, value]) =>
        h("div", { key: name }, h("dt", {}, name), h("dd", {}, value)),
      ),
  );
}

/**
 * A row of headline figures.
 * @param {{ label: string, value: Child, note?: Child, tone?: Tone | false }[]} figures
 */
export function stats(figures) {
  return h(
    "dl",
    { class: "stats" },
    figures.map(({ label, value, note, tone }) =>
      h(
        "div",
        { class: ["stat", tone] },
        h("dt", {}, label),
        h("dd", { class: "stat-value" }, value ?? NONE),
        note && h("dd", { class: "stat-note" }, note),
      ),
    ),
  );
}

/**
 * @param {string} label
 * @param {((event: MouseEvent) => unknown) | null} onclick Until its promise
 *   ends, the button is busy.
 * @param {import("../lib/dom.mjs").Props & {
 *   kind?: "primary" | "danger" | "quiet",
 *   icon?: import("./icon.mjs").IconName,
 *   small?: boolean,
 * }} [options]
 */
export function button(label, onclick, options = {}) {
  const { kind, icon: name, small, ...props } = options;

  /** @param {MouseEvent & { currentTarget: HTMLElement }} event */
  async function press(event) {
    const element = event.currentTarget;

    if (element.ariaBusy !== "true") {
      element.ariaBusy = "true";

      try {
        await onclick?.(event);
      } finally {
        element.ariaBusy = null;
      }
    }
  }

  return h(
    "button",
    {
      class: ["button", kind, small && "small"],
      type: "button",
      onclick: onclick && press,
      ...props,
    },
    name && icon(name),
    h("span", {}, label),
  );
}

/**
 * Links to the sibling views of one section.
 * @param {string} label
 * @param {{ label: Child, href: string, current: boolean }[]} links
 */
export function tabs(label, links) {
  return h(
    "nav",
    { class: "tabs", "aria-label": label },
    links.map(({ label, href, current }) =>
      h("a", { href, "aria-current": current ? "page" : null }, label),
    ),
  );
}

/**
 * @param {Tone} tone
 * @param {...Child} children
 */
export function notice(tone, ...children) {
  return h(
    "div",
    { class: ["notice", tone] },
    icon(tone === "bad" || tone === "warn" ? "alert" : "info"),
    h("div", {}, children),
  );
}
