// Says how an action went, in a region that screen readers announce.

import { h } from "../lib/dom.mjs";
import { icon } from "./icon.mjs";

const SHOWN_MS = { good: 5000, warn: 10_000, bad: 15_000 };

/**
 * @param {import("../lib/dom.mjs").Child} message
 * @param {keyof typeof SHOWN_MS} [tone]
 */
export function toast(message, tone = "good") {
  const dismiss = () => element.remove();
  const element = h(
    "div",
    { class: ["toast", tone] },
    icon(tone === "good" ? "check" : "alert"),
    h("div", {}, message),
    h(
      "button",
      {
        class: "button quiet small",
        "aria-label": "Dismiss",
        onclick: dismiss,
      },
      icon("cross"),
    ),
  );

  document.getElementById("toasts")?.append(element);
  setTimeout(dismiss, SHOWN_MS[tone]);
}
