// What the inbox's views share.

import { h } from "../lib/dom.mjs";
import { href } from "../lib/url.mjs";
import { badge } from "../parts/badge.mjs";
import { tabs } from "../parts/page.mjs";
import { ago } from "../parts/time.mjs";

/** @param {"items" | "stats"} shown */
export function inboxTabs(shown) {
  return tabs("Inbox", [
    { label: "Items", href: href(["inbox"]), current: shown === "items" },
    {
      label: "Statistics",
      href: href(["inbox", "stats"]),
      current: shown === "stats",
    },
  ]);
}

/** @param {any} item One that is not decided. */
export function deadline({ state, overdue, deadline, created }) {
  if (overdue) {
    return [
      badge("overdue"),
      h("div", {}, h("small", {}, "opened ", ago(created))),
    ];
  }

  return state === "waiting"
    ? badge(state)
    : deadline && ["due ", ago(deadline)];
}
