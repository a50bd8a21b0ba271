// Why a session stands still, and what it has spent.

import { h } from "../lib/dom.mjs";
import { count, duration, plural } from "../lib/format.mjs";
import { agentLink, hop, itemLink } from "../parts/links.mjs";
import { notice, stats } from "../parts/page.mjs";
import { ago } from "../parts/time.mjs";
import { cycleOf, spanOf } from "./calls.mjs";
import { BUDGETS, CAUSES, allowance } from "./limits.mjs";

/**
 * @typedef {import("./calls.mjs").Call} Call
 *
 * @typedef {object} Scene
 * @property {any} session
 * @property {any} mesh
 * @property {any[]} history Its halts and resumes, the newest first.
 * @property {any[]} items Those that are not decided.
 * @property {{ items: any[], next: string | null }} runs The newest first.
 * @property {Call[]} calls
 */

const MAX_ITEMS = 5;

/**
 * The event of the halt that is in force.
 * @param {Scene} scene
 */
function haltOf({ session, history }) {
  return session.state === "halted"
    ? history.find(({ type }) => type === "session.halted")
    : undefined;
}

/**
 * The call that stopped the session, or that it waits for.
 * @param {Scene} scene
 */
export function culprit(scene) {
  const halt = haltOf(scene);
  const item = halt?.item ?? scene.items.find(waits)?.id;

  return scene.calls.find(({ id, node }) =>
    halt?.call ? id === halt.call : item && node.item === item,
  );
}

/** @param {any} item */
const waits = ({ kind }) => kind === "pause" || kind === "question";

/** @param {Scene} scene */
function loop(scene) {
  const last = culprit(scene) ?? scene.calls.at(-1);
  const cycle = last && cycleOf(scene.calls, last);

  if (!cycle) {
    return null;
  }

  const { agents, times, nested } = cycle;
  const names = (nested ? [...agents, agents[0]] : agents).map((name, at) => [
    at > 0 && (nested ? " → " : ", then "),
    agentLink(name),
  ]);

  return h(
    "p",
    { class: "session-loop" },
    nested
      ? ["It went round ", names, ","]
      : [agentLink(last.node.caller) ?? "Its client", " called ", names, ","],
    " ",
    h("strong", {}, `${count(times)} times`),
    ".",
  );
}

/**
 * @param {any} halt
 * @param {import("./limits.mjs").Budget | undefined} budget
 */
function grounds(halt, budget) {
  return h(
    "p",
    {},
    "It was halted ",
    ago(halt.time),
    halt.actor && [" by ", h("span", { class: "name" }, halt.actor)],
    halt.agent && [", at the call ", hop(halt)],
    budget
      ? [
          `, when it had used its ${count(halt.limit)} ${budget.name} (`,
          h("code", {}, budget.rule),
          ")",
        ]
      : halt.status && `, with status ${halt.status}`,
    halt.detail ? [": ", h("q", { class: "name" }, halt.detail)] : ".",
  );
}

/** @param {any[]} items */
function waiting(items) {
  return [
    items
      .slice(0, MAX_ITEMS)
      .map((item) =>
        h(
          "p",
          { key: item.id },
          "Open ",
          itemLink(item.id),
          ": ",
          h("span", { class: "name" }, item.reason),
        ),
      ),
    items.length > MAX_ITEMS && h("p", {}, "The inbox has more."),
  ];
}

/** @param {Scene} scene */
export function banner(scene) {
  const { session, items } = scene;
  const { state, cause } = session;
  const budget = BUDGETS.find((b) => b.cause === cause);
  const halt = haltOf(scene);

  /** @type {(tone: "bad" | "wait" | "info", title: string, ...rest: any[]) => Node} */
  const tell = (tone, title, ...rest) =>
    notice(
      tone,
      h("div", { class: "session-story" }, h("h2", {}, title), rest),
    );

  if (state === "halted") {
    return tell(
      "bad",
      Object.hasOwn(CAUSES, cause) ? `${CAUSES[cause]} (${cause})` : cause,
      (budget || cause === "Operator") && loop(scene),
      halt && grounds(halt, budget),
      h(
        "p",
        {},
        "Every further call is refused until it is resumed.",
        items
          .filter((item) => item.code === cause || item.id === halt?.item)
          .slice(0, MAX_ITEMS)
          .map((item) => [" See ", itemLink(item.id), "."]),
      ),
    );
  }

  if (state === "paused") {
    return tell(
      "wait",
      "It waits for a person",
      waiting(items.filter(waits)),
      h("p", {}, "Its other calls still pass."),
    );
  }

  return (
    items.length > 0 &&
    tell("info", "It has items in the inbox", waiting(items))
  );
}

/**
 * How much of an allowance is spent.
 * @param {number} spent
 * @param {number} most
 */
export function meter(spent, most) {
  const tone = spent >= most ? "bad" : spent >= most * 0.8 ? "warn" : "info";

  return h("span", {
    class: ["session-meter", tone],
    style: { "--spent": `${Math.min(spent / most, 1) * 100}%` },
  });
}

/**
 * @param {string} label
 * @param {number} spent
 * @param {number | null} most
 * @param {string} note
 */
function counter(label, spent, most, note) {
  return {
    label,
    value: [count(spent), most != null && h("small", {}, ` of ${count(most)}`)],
    note: [most != null && meter(spent, most), note],
  };
}

/** @param {Scene} scene */
export function counters({ session, mesh: { limits }, calls }) {
  const depth = calls.reduce((n, { node }) => Math.max(n, node.depth ?? 0), 0);
  const { from, to } = spanOf(calls);

  /** @param {string} state */
  const tally = (state) => calls.filter((call) => call.state === state).length;

  const spent = BUDGETS.map((budget) => {
    const most = allowance(budget, session, limits);
    const [limit, granted] = [
      limits[budget.rule],
      session.granted[budget.name],
    ];
    const note = [
      limit == null && "No limit",
      limit != null && most == null && `${plural(limit, "hop")} a turn`,
      granted > 0 && `${count(granted)} granted`,
    ];

    return counter(
      budget.name === "calls" ? "Calls admitted" : budget.label,
      session[budget.name],
      most,
      note.filter(Boolean).join(", "),
    );
  });

  return stats([
    ...spent,
    counter(
      "Depth",
      depth,
      limits.max_call_depth,
      limits.max_call_depth == null ? "No limit" : "",
    ),
    {
      label: "Refused",
      value: count(tally("refused")),
      note:
        tally("observed") > 0
          ? `${count(tally("observed"))} more if enforced`
          : `${count(tally("failed"))} failed`,
    },
    { label: "Duration", value: calls.length > 0 ? duration(to - from) : null },
  ]);
}
