// What the inbox's items are called, their order, and what can be done to them.

import { BUDGETS, CAUSES } from "./limits.mjs";

/**
 * @typedef {"approve" | "reject" | "resolve" | "escalate" | "answer"} Verb
 */

/** @type {Record<Verb, string>} */
export const LABELS = {
  approve: "Approve",
  reject: "Reject",
  resolve: "Resolve",
  escalate: "Escalate",
  answer: "Answer",
};

/** @type {Partial<Record<Verb, string>>} */
const DOUBT_LABELS = {
  approve: "Send it again",
  resolve: "It was done",
  reject: "Fail the step",
};

/** @type {Record<string, (agent: string) => string>} */
const HEADLINES = {
  StepUnknown: (agent) => `Did ${agent} act on its step?`,
  FanInTimeout: (agent) => `${agent} did not get all that it waits for`,
  ChainIncomplete: (agent) => `A call to ${agent} has not ended in time`,
  CompensationFailed: (agent) => `${agent} did not undo a call`,
  ModelAdvice: (agent) => `The model wants a person to look at ${agent}`,
};

const SECOND = "A manager reviews it again.";

/** @type {Record<string, Partial<Record<Verb, string>>>} */
const EFFECTS = {
  pause: {
    approve: "The call passes, once.",
    reject: "The call is refused, with your message.",
    escalate: SECOND,
  },
  queue: {
    approve: "The gateway delivers the call, once.",
    reject: "The call is never delivered.",
    escalate: SECOND,
  },
  handover: {
    approve: "The session goes on, and the call may pass once.",
    reject: "The call is refused, and the session stays halted.",
    resolve: "You have dealt with it yourself. The session stays halted.",
    answer: "The caller can read your answer. The session stays halted.",
    escalate: SECOND,
  },
  help: {
    answer: "The agent can read your answer.",
    approve: "The agent is told yes.",
    reject: "The agent is told no.",
    resolve: "The item is closed.",
  },
  halt: {
    approve: "The session is resumed, if this is what halted it.",
    resolve: "The item is closed, and the session stays as it is.",
  },
  doubt: {
    approve:
      "The agent gets the step again. If it had acted, it may act twice.",
    resolve: "The run goes on as if the agent had answered with your output.",
    reject: "The step fails. An entry run that fails with it is rolled back.",
  },
  escalation: { resolve: "The item is closed. Nothing else changes." },
};

/**
 * Whether it is about a step that its agent may or may not have acted on.
 * @param {any} item
 */
export const doubted = ({ code }) => code === "StepUnknown";

/**
 * What a decision is called on the item's own page.
 * @param {any} item
 * @param {Verb} verb
 */
export const labelOf = (item, verb) =>
  (doubted(item) && DOUBT_LABELS[verb]) || LABELS[verb];

/**
 * Its key in EFFECTS.
 * @param {any} item
 */
function sortOf(item) {
  const { kind, code } = item;

  if (kind !== "escalation") {
    return kind;
  }

  if (code === "HelpRequested") {
    return "help";
  }

  return doubted(item) ? "doubt" : Object.hasOwn(CAUSES, code) ? "halt" : kind;
}

/**
 * The decisions that make sense for an item, the likeliest first, each with
 * what it does. A question has none: it has a form of its own.
 * @param {any} item
 * @returns {Partial<Record<Verb, string>>}
 */
export function choices(item) {
  const { escalate, ...rest } = EFFECTS[sortOf(item)] ?? {};

  // There is never a third review.
  return escalate && !item.previous ? { ...rest, escalate } : rest;
}

/**
 * Those that can be made for several items at once. A cap's approval is not
 * among them: with no grant of its own, its next call halts the session again.
 * Nor is a doubted step's, which "Resolve" among others would take as done.
 * @param {any} item
 */
export function jointChoices(item) {
  if (doubted(item)) {
    return [];
  }

  const capped = BUDGETS.some(({ cause }) => cause === item.code);

  return /** @type {Verb[]} */ (["approve", "reject", "resolve"]).filter(
    (verb) => choices(item)[verb] && !(capped && verb === "approve"),
  );
}

/** @param {any} item */
export const undecided = ({ state }) => state === "open" || state === "waiting";

/** @param {any} item */
export function headline({ kind, code, caller, agent }) {
  const who = caller ?? "A client";

  if (kind === "question") {
    return `${who} asks ${agent}`;
  }

  if (kind === "handover") {
    return `A call to ${agent} is handed over`;
  }

  if (kind !== "escalation") {
    return `${who} wants to call ${agent}`;
  }

  if (code === "HelpRequested") {
    return `${agent ?? caller} asks for help`;
  }

  if (agent && Object.hasOwn(HEADLINES, code)) {
    return HEADLINES[code](agent);
  }

  return agent ? `${code} at ${agent}` : code;
}

/**
 * The overdue first, by priority and age, since their deadlines have moved on;
 * then the others by deadline; last those that have none.
 * @param {any[]} items
 */
export function byUrgency(items) {
  /** @param {any} item */
  const rank = ({ overdue, priority, deadline, created, id }) => [
    overdue ? 0 : 1,
    overdue ? 0 : deadline ? Date.parse(deadline) : Number.MAX_SAFE_INTEGER,
    Number(priority.slice(1)),
    // Numbers tell the age only among one gateway's items.
    Number(id) || Date.parse(created),
  ];

  return items
    .map((item) => ({ item, rank: rank(item) }))
    .sort((a, b) => a.rank.reduce((by, n, at) => by || n - b.rank[at], 0))
    .map(({ item }) => item);
}

/**
 * "approved by ada"
 * @param {any} item One that is decided.
 */
export function verdict({ state, decided_by: who, corrected, next, decision }) {
  // The API has an item that was passed on as answered.
  const word = next && /^escalate$/i.test(decision) ? "escalated" : state;
  const what = word.replace("_", " ") + (corrected ? " with a correction" : "");

  return who ? `${what} by ${who}` : what;
}
