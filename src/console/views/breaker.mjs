// An agent's breaker and health, and the actions on them.

import { post } from "../lib/api.mjs";
import { h } from "../lib/dom.mjs";
import { duration } from "../lib/format.mjs";
import { may } from "../lib/status.mjs";
import { badge, breakerBadge } from "../parts/badge.mjs";
import { ask } from "../parts/dialog.mjs";
import { button } from "../parts/page.mjs";
import { toast } from "../parts/toast.mjs";

const ACTIONS = {
  open: {
    label: "Force open",
    title: "Force open the breaker of",
    text: "Calls to it are refused, or go to its fallback, until someone resets it. A restart does not close it.",
    done: "is forced open",
    danger: true,
  },
  reset: {
    label: "Reset",
    title: "Reset the breaker of",
    text: "It closes, forgets its failures, and takes back any work that went to a backup.",
    done: "is closed",
    danger: false,
  },
};

/**
 * @param {keyof typeof ACTIONS} action
 * @param {string} name
 * @param {() => unknown} refresh
 * @param {boolean} small
 */
function control(action, name, refresh, small) {
  const { label, title, text, done, danger } = ACTIONS[action];

  async function act() {
    const agent = await ask({
      title: `${title} ${name}?`,
      text,
      fields: [{ name: "reason", label: "Reason (optional)" }],
      confirm: label,
      danger,
      run: ({ reason }) =>
        post(["agents", name, action], { reason: reason || undefined }),
    });

    if (agent) {
      toast(`The breaker of ${name} ${done}.`);
      await refresh();
    }
  }

  return button(label, act, {
    small,
    kind: danger && !small ? "danger" : undefined,
  });
}

/**
 * The buttons that would change something, if the user may press them.
 * @param {any} agent
 * @param {() => unknown} refresh
 */
export function breakerControls(
  { name, breaker, health },
  refresh,
  small = false,
) {
  const troubled =
    breaker.state !== "closed" || breaker.failures > 0 || health.diverted_to;

  return may("act")
    ? [
        troubled && control("reset", name, refresh, small),
        !breaker.forced && control("open", name, refresh, small),
      ]
    : [];
}

/** @param {any} breaker */
export function breakerState(breaker) {
  const { state, forced, failures, failure_threshold, retry_after } = breaker;
  let note = failures > 0 && `${failures} of ${failure_threshold} failures`;

  if (state !== "closed") {
    note =
      !forced &&
      retry_after > 0 &&
      `next try in ${duration(retry_after * 1000)}`;
  }

  return h(
    "span",
    { class: "row" },
    breakerBadge(breaker),
    note && h("small", {}, note),
  );
}

/** @param {any} health */
export function healthState({ state, healing, diverted_to }) {
  return h(
    "span",
    { class: "row" },
    badge(state),
    healing !== "ok" && badge(healing),
    diverted_to && h("small", {}, `diverted to ${diverted_to}`),
  );
}
