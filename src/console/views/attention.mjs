// What needs a person now, the worst first, each as a link to where it is dealt with.

import { trouble } from "../graph/model.mjs";
import { h } from "../lib/dom.mjs";
import { bytes, count, plural } from "../lib/format.mjs";
import { href } from "../lib/url.mjs";
import { icon } from "../parts/icon.mjs";

/**
 * @typedef {object} Concern
 * @property {"bad" | "warn"} tone
 * @property {import("../parts/icon.mjs").IconName} icon
 * @property {string} title
 * @property {string} text
 * @property {string} href
 *
 * @typedef {{ items: any[], next: string | null }} Page
 */

/** @param {string[]} names */
function few(names) {
  const more = names.length > 3 ? ` and ${count(names.length - 3)} more` : "";

  return names.slice(0, 3).join(", ") + more;
}

/**
 * @param {any} store
 * @returns {(Concern | false)[]}
 */
function ofStore({ state, error, used_bytes, lost_events, idempotency }) {
  return [
    state !== "ok" && {
      tone: "bad",
      icon: "alert",
      title: `The store is ${state}`,
      text: error ?? `No room for new sessions at ${bytes(used_bytes)}`,
      href: href(["activity"]),
    },
    lost_events > 0 && {
      tone: "bad",
      icon: "alert",
      title: `${plural(lost_events, "event")} lost`,
      text: "The audit trail has gaps",
      href: href(["activity"], { type: "store.gap" }),
    },
    idempotency?.full === true && {
      tone: "warn",
      icon: "alert",
      title: "No room for idempotency keys",
      text: "Raise the store's max_size",
      href: href(["activity"], { type: "store.keys.forgotten" }),
    },
  ];
}

/**
 * @param {Page | null} halted
 * @returns {Concern | false}
 */
function ofSessions(halted) {
  if (!halted?.items.length) {
    return false;
  }

  const { items, next } = halted;
  const one = items.length === 1 && !next;

  return {
    tone: "bad",
    icon: "stop",
    title: next
      ? `${count(items.length)}+ sessions halted`
      : `${plural(items.length, "session")} halted`,
    text: few([...new Set(items.map(({ cause }) => cause))]),
    href: one
      ? href(["sessions", items[0].id])
      : href(["sessions"], { state: "halted" }),
  };
}

/**
 * @param {any[]} agents Those that it is about.
 * @param {[one: string, many: string]} words
 * @param {string} state As the list of agents filters by it.
 * @returns {Concern | false}
 */
function ofAgents(agents, words, state) {
  return (
    agents.length > 0 && {
      tone: agents.some((a) => trouble(a)?.tone === "bad") ? "bad" : "warn",
      icon: "agent",
      title: plural(agents.length, ...words),
      text: few(agents.map(({ name }) => name)),
      href:
        agents.length === 1
          ? href(["agents", agents[0].name])
          : href(["agents"], { state }),
    }
  );
}

/**
 * @param {any} store
 * @returns {(Concern | false)[]}
 */
function ofWork({ inbox, dead_letters: letters }) {
  return [
    inbox?.overdue > 0 && {
      tone: "bad",
      icon: "clock",
      title: `${plural(inbox.overdue, "item")} overdue`,
      text: `Of ${count(inbox.open)} in the inbox`,
      href: href(["inbox"]),
    },
    letters?.open > 0 && {
      tone: letters.full ? "bad" : "warn",
      icon: "letter",
      title: plural(letters.open, "dead letter"),
      text: letters.full
        ? "Full: new ones are dropped"
        : "To replay or discard",
      href: href(["dead-letters"]),
    },
  ];
}

/** @param {Concern} concern */
function tile({ tone, icon: name, title, text, href }) {
  return h(
    "a",
    { class: ["attention-item", tone], href, key: `${name} ${href}` },
    icon(name),
    h("span", {}, h("b", {}, title), h("small", {}, text)),
  );
}

/**
 * @param {any} status
 * @param {any[]} agents
 * @param {Page | null} halted Null if the store could not say.
 */
export function attention({ store, policy }, agents, halted) {
  const open = agents.filter(({ breaker }) => breaker.state !== "closed");
  const unwell = agents.filter(
    ({ health }) => health.state === "unhealthy" || health.healing !== "ok",
  );

  /** @type {(Concern | false)[]} */
  const all = [
    ...ofStore(store),
    ofSessions(halted),
    ofAgents(open, ["breaker open", "breakers open"], "open"),
    ofAgents(unwell, ["agent unwell", "agents unwell"], "unhealthy"),
    ...ofWork(store),
    policy.warnings > 0 && {
      tone: "warn",
      icon: "info",
      title: plural(policy.warnings, "warning"),
      text: "About the mesh file",
      href: href([], { warnings: 1 }),
    },
  ];
  const tiles = all.flatMap((concern) => (concern ? [tile(concern)] : []));

  return (
    tiles.length > 0 &&
    h("nav", { class: "attention", "aria-label": "Needs attention" }, tiles)
  );
}
