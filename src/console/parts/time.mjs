// A time as "5m ago", which keeps itself true, with the exact one on hover.

import { h, update } from "../lib/dom.mjs";
import { exact, relative } from "../lib/format.mjs";
import { poll } from "../lib/poll.mjs";

/** @param {string | null | undefined} time */
export function ago(time) {
  return time
    ? h(
        "time",
        { class: "ago", datetime: time, title: exact(time) },
        relative(time),
      )
    : null;
}

poll(new AbortController().signal, 1000, () => {
  for (const element of document.querySelectorAll("time.ago")) {
    update(element, relative(element.getAttribute("datetime") ?? ""));
  }
});
