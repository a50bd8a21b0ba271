// One item: all that a person needs to decide it, and what came of that.

import { get } from "../lib/api.mjs";
import { h, update } from "../lib/dom.mjs";
import { plural } from "../lib/format.mjs";
import { may } from "../lib/status.mjs";
import { go, href } from "../lib/url.mjs";
import { badge, toneOf } from "../parts/badge.mjs";
import { bodyView, jsonView } from "../parts/code.mjs";
import {
  agentLink,
  correlationLink,
  hop,
  itemLink,
  letterLink,
  runLink,
  sessionLink,
} from "../parts/links.mjs";
import { button, card, facts, notice, pageHeader } from "../parts/page.mjs";
import { live } from "../parts/states.mjs";
import { ago } from "../parts/time.mjs";
import { arrange } from "./calls.mjs";
import { decideOne } from "./decide.mjs";
import { comparable, diff } from "./diff.mjs";
import { changesView, handoffView } from "./handoff.mjs";
import { answerForm, correctionForm } from "./item-forms.mjs";
import {
  choices,
  doubted,
  headline,
  labelOf,
  undecided,
  verdict,
} from "./items.mjs";
import { BUDGETS } from "./limits.mjs";
import { SessionLog } from "./session-log.mjs";
import { steps } from "./steps.mjs";
import { Waterfall } from "./waterfall.mjs";

/** @typedef {import("./items.mjs").Verb} Verb */

const MAX_STEPS = 50;

// Not every change of an item comes with an event.
const STALE_MS = 5000;

/** @type {Record<string, string>} */
const OUTCOMES = {
  ready: "The call may pass, once. It has yet to come.",
  queued: "The gateway is about to deliver the call.",
  running: "The call is at its agent.",
  done: "The call has completed.",
  unknown: "The call was cut off, and its agent may have acted on it.",
  failed: "The call could not be delivered.",
  lapsed: "The call did not come in time, so the approval has lapsed.",
};

/**
 * Whether an approval did not come to a good end.
 * @param {any} item
 */
const troubled = ({ outcome, status, error }) =>
  outcome === "done"
    ? Boolean(error) || status >= 400
    : ["unknown", "failed", "lapsed"].includes(outcome);

/** @param {any} item */
function outcome(item) {
  const { outcome, status, error } = item;
  const failed = outcome === "done" && troubled(item);

  return [
    badge(failed ? "failed" : outcome),
    " ",
    failed ? "The call passed, but did not succeed." : OUTCOMES[outcome],
    status
      ? ` Status ${status}${error ? `, ${error}` : ""}.`
      : error && ` ${error}.`,
  ];
}

/** @param {any} item One that is decided. */
function decision(item) {
  const { state, message, granted, next } = item;
  const given = BUDGETS.filter(({ name }) => granted?.[name]).map(({ name }) =>
    plural(granted[name], name.slice(0, -1)),
  );

  /** @param {string | null} text */
  const quote = (text) => text && h("q", { class: "handoff-text" }, text);

  return notice(
    next ? "wait" : troubled(item) ? "warn" : toneOf(state),
    h(
      "div",
      { class: "item-verdict" },
      h("h2", {}, verdict(item)),
      facts([
        ["When", ago(item.decided_at)],
        [
          "Answer",
          verdict(item).startsWith("answered") && quote(item.decision),
        ],
        ["Message", quote(message)],
        ["Granted", given.join(", ")],
        [
          "Second review",
          next && ["The last word is with ", itemLink(next), "."],
        ],
        [
          "Outcome",
          item.outcome && h("span", { role: "status" }, outcome(item)),
        ],
      ]),
    ),
  );
}

/**
 * Why an item that is not decided offers nothing to press.
 * @param {any} item
 */
function hindrance({ state, skill }) {
  if (state === "waiting") {
    return notice(
      "wait",
      "It waits for its turn, behind its session's other questions.",
    );
  }

  return (
    !may("decide", skill) &&
    notice(
      "info",
      skill
        ? `You may read this. Deciding it takes the skill ${skill}.`
        : "You may read this. Deciding it takes an operator.",
    )
  );
}

/** @param {any} item */
function reason(item) {
  return card(
    { title: "Why it is here" },
    h("p", { class: "item-reason" }, item.reason),
    facts([
      ["Rule", item.rule && h("code", {}, item.rule)],
      ["Call", hop(item)],
      ["Request", item.operation && h("code", {}, item.operation)],
      ["First review", itemLink(item.previous)],
      ["Dead letter", letterLink(item.dead_letter)],
    ]),
  );
}

/** @param {any} item A doubted step's. */
function ways(item) {
  const all = /** @type {[Verb, string][]} */ (Object.entries(choices(item)));

  return card(
    { title: "Find out from the agent, then choose" },
    facts(
      all.map(([verb, effect]) => [`${labelOf(item, verb)} (${verb})`, effect]),
    ),
  );
}

/** @param {any} item */
function contents(item) {
  const { handoff, correction, data } = item;
  const title = item.kind === "question" ? "The question" : "What was sent";

  return [
    doubted(item) && undecided(item) && ways(item),
    handoff && card({ title }, handoffView(item)),
    correction &&
      card(
        { title: "What was corrected" },
        changesView(diff(comparable(item), correction)),
      ),
    data && card({ title: "Data of the decision" }, jsonView(data, "Data")),
  ];
}

/** @param {any} item */
function beginning({ call, first_request: first }) {
  return (
    first &&
    first.call !== call &&
    card(
      { title: "How the session began" },
      h(
        "p",
        {},
        agentLink(first.agent),
        " got ",
        first.path ? h("code", {}, `${first.method} ${first.path}`) : "this",
        ":",
      ),
      first.body
        ? bodyView(first.body, "First request")
        : h("p", { class: "muted" }, "No text."),
    )
  );
}

/**
 * @param {any} item
 * @param {any[]} events Its session's.
 */
function background(item, events) {
  const ids = [item.id, item.previous, item.next].filter(Boolean);
  const own = events
    .filter((event) => ids.includes(event.item))
    .map((event) =>
      event.item === item.id ? { ...event, item: null } : event,
    );
  const open = undecided(item);

  return [
    card(
      { title: "Details" },
      facts([
        ["Gateway", item.gateway],
        ["Opened", ago(item.created)],
        [
          item.overdue ? "Next deadline" : "Deadline",
          open && ago(item.deadline),
        ],
        ["Tier", item.tier > 1 && item.tier],
        ["Skill", item.skill],
        ["Assignee", item.assignee],
        ["Session", sessionLink(item.session, item.call)],
        ["Run", runLink(item.run)],
        ["Correlation", correlationLink(item.correlation_id)],
      ]),
    ),
    own.length > 0 &&
      card({ title: "History" }, steps(own.slice(-MAX_STEPS), true)),
  ];
}

/**
 * @param {any} item
 * @param {(verb: Verb) => unknown} onDecide
 * @param {() => unknown} onCorrect
 */
function actions(item, onDecide, onCorrect) {
  const verbs = /** @type {Verb[]} */ (Object.keys(choices(item)));
  const likely = doubted(item) ? -1 : 0;
  const [first, ...rest] = verbs.map((verb, at) =>
    button(labelOf(item, verb), () => onDecide(verb), {
      key: verb,
      kind:
        verb === "reject" ? "danger" : at === likely ? "primary" : undefined,
      title: choices(item)[verb],
    }),
  );

  return [
    first,
    first &&
      item.kind !== "escalation" &&
      button("Correct", onCorrect, { key: "correct", icon: "edit" }),
    rest,
  ];
}

/**
 * @param {any} item
 * @param {import("../lib/dom.mjs").Child} buttons
 */
function header(item, buttons) {
  return pageHeader({
    title: headline(item),
    back: ["Inbox", href(["inbox"])],
    badges: [
      badge(item.state),
      item.overdue && badge("overdue"),
      badge(item.priority),
    ],
    text: `Item ${item.id} · ${item.kind}${item.previous ? " · second review" : ""}`,
    actions: buttons,
  });
}

/**
 * @param {any} item
 * @param {any[]} events Those of every session that has had its session's id.
 */
function callsOf(item, events) {
  const tree = item.tree ?? [];
  const begun = tree[0]?.time ?? item.created;
  const own = events.filter((e) => e.time >= begun || e.call === item.call);

  return arrange({ ...item, tree }, own, Date.now());
}

/**
 * Gives a function that loads the item. As that comes with its session's whole
 * tree, it is fetched only when it may have changed.
 * @param {string} id
 * @param {SessionLog} log
 * @param {AbortSignal} signal
 */
function source(id, log, signal) {
  /** @type {any} */
  let item;
  let loaded = 0;

  return async () => {
    const quiet = item?.session && !(await log.follow(item.session, signal));
    const moving = ["queued", "running"].includes(item?.outcome);
    const first = !item;

    if (!quiet || moving || Date.now() - loaded > STALE_MS) {
      loaded = 0;
      item = await get(["inbox", id], { signal });

      if (first && item.session) {
        await log.follow(item.session, signal);
      } else {
        loaded = Date.now();
      }
    }

    return item;
  };
}

/** @type {import("../routes.mjs").View["mount"]} */
export function mount(root, route, signal) {
  const [top, side, cards, origin] = [1, 2, 3, 4].map(() =>
    h("div", { class: "stack" }),
  );
  const form = h("div");
  const log = new SessionLog();

  /** @type {any} */
  let item;
  let [revealed, drawn] = [false, ""];

  const waterfall = new Waterfall(signal, {
    onOpen: ({ id }) => go(["sessions", item.session], { call: id }),
  });

  async function decided() {
    await refresh();
    form.replaceChildren();
    top.scrollIntoView({ block: "nearest" });
    root.closest("main")?.focus({ preventScroll: true });
  }

  /** @param {Verb} verb */
  async function onDecide(verb) {
    await ((await decideOne(item, verb)) ? decided() : refresh());
  }

  function onCancel() {
    form.replaceChildren();
    update(top, render(item));
    top.querySelector("button")?.focus();
  }

  function onCorrect() {
    if (!form.firstChild) {
      form.append(correctionForm(item, decided, onCancel));
      update(top, render(item));
    }

    form.querySelector("textarea")?.focus();
  }

  function drawCalls() {
    const calls = callsOf(item, log.events);
    const own = calls.find(({ id }) => id === item.call);

    waterfall.show(calls);

    if (own && !revealed) {
      revealed = true;
      waterfall.reveal(own);
    }
  }

  /** @param {any} found */
  function render(found) {
    const mine = found.state === "open" && may("decide", found.skill);

    item = found;

    // A handoff may be large, and what is shown of it changes only with a decision.
    if (drawn !== item.state) {
      drawn = item.state;
      update(cards, reason(item), contents(item));
      update(origin, beginning(item));
    }

    if (mine && item.kind === "question" && !form.firstChild) {
      form.append(answerForm(item, decided));
    }

    update(side, background(item, log.events));
    drawCalls();

    return [
      // Beside an open editor, Approve would pass the call uncorrected.
      header(
        item,
        mine && !form.firstChild && actions(item, onDecide, onCorrect),
      ),
      undecided(item) ? hindrance(item) : decision(item),
    ];
  }

  const refresh = live(top, signal, {
    load: source(route.params.id, log, signal),
    render,
    every: 1000,
  });

  root.append(
    top,
    h(
      "div",
      { class: "item-panes" },
      h("div", { class: "stack" }, cards, form, waterfall.element, origin),
      side,
    ),
  );
}
