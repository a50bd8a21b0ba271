// Replaying and discarding dead letters: one, or a group.

import { get, post } from "../lib/api.mjs";
import { h } from "../lib/dom.mjs";
import { count, plural } from "../lib/format.mjs";
import { may } from "../lib/status.mjs";
import { unreached } from "../parts/cluster.mjs";
import { ask } from "../parts/dialog.mjs";
import { button, notice } from "../parts/page.mjs";
import { explain } from "../parts/states.mjs";
import { toast } from "../parts/toast.mjs";
import { REASON } from "./fields.mjs";

/**
 * @typedef {import("../lib/url.mjs").Query} Query
 * @typedef {{ done: number, skipped: number, missing: string[] }} Total
 */

const FOR_GOOD = "Its request is deleted, and can never be replayed.";

const CHECK =
  "A replay could do the work twice. First look in the agent's own records for the idempotency key or the correlation id.";

/**
 * Why a letter's replay needs force; null if it does not.
 * @param {any} letter
 */
export function risk({ outcome, agent, fallback }) {
  if (outcome === "failed") {
    return null;
  }

  return outcome === "degraded"
    ? `The call was given to ${fallback ?? "a fallback"} instead. ${CHECK}`
    : `${agent} may have acted on this call. ${CHECK}`;
}

/** @param {any} letter */
async function replayOne(letter) {
  const danger = risk(letter);
  const after = await ask({
    title: `Replay letter ${letter.id}?`,
    text: [
      h(
        "p",
        {},
        `The request is sent to ${letter.agent} again, in its session.`,
      ),
      danger && notice("warn", danger),
    ],
    fields: danger
      ? [
          {
            name: "force",
            label: "Force it: I have checked",
            type: "checkbox",
          },
          REASON,
        ]
      : [REASON],
    confirm: "Replay",
    run({ force, reason }) {
      if (danger && !force) {
        throw new Error("Tick the box to replay it all the same.");
      }

      return post(["dead-letters", letter.id, "replay"], {
        force: Boolean(force),
        reason: reason || undefined,
      });
    },
  });

  if (after?.state === "replayed") {
    toast(`Letter ${letter.id} was replayed.`);
  } else if (after?.state === "open") {
    toast(
      `The replay failed with ${after.last_replay?.code}. The letter is open again.`,
      "bad",
    );
  } else if (after) {
    toast(`The replay of letter ${letter.id} goes on.`);
  }
}

/** @param {any} letter */
async function discardOne({ id }) {
  const done = await ask({
    title: `Discard letter ${id}?`,
    text: FOR_GOOD,
    fields: [REASON],
    confirm: "Discard",
    danger: true,
    run: ({ reason }) =>
      post(["dead-letters", id, "discard"], { reason: reason || undefined }),
  });

  if (done) {
    toast(`Letter ${id} was discarded.`);
  }
}

/**
 * Acts on all letters that match, in as many requests as that takes.
 * @param {"replay" | "discard"} action
 * @param {object} body
 */
async function actOnAll(action, body) {
  /** @type {Total} */
  const total = { done: 0, skipped: 0, missing: [] };
  let reply;

  do {
    reply = await post(["dead-letters", action], {
      ...body,
      after: reply?.next,
    });
    total.done += reply.queued ?? reply.discarded;
    total.skipped += reply.skipped;
    total.missing = [...new Set(total.missing.concat(reply.missing ?? []))];
  } while (reply.more);

  return total;
}

/**
 * @param {Total | undefined} total
 * @param {string} what
 * @param {string} why Letters may be skipped.
 */
function report(total, what, why) {
  if (total) {
    const rest =
      (total.skipped ? ` ${count(total.skipped)} skipped: ${why}.` : "") +
      unreached(total.missing);

    toast(
      `${plural(total.done, "letter")} ${what}.${rest}`,
      rest ? "warn" : "good",
    );
  }
}

/**
 * @param {any} group
 * @param {Query} filter
 */
async function replayGroup(group, filter) {
  // A group counts its unknown outcomes, but not its degraded ones.
  const degraded =
    filter.outcome && filter.outcome !== "degraded"
      ? null
      : await get("dead-letters/groups", {
          query: { ...filter, outcome: "degraded" },
        });
  const risky = group.unknown + (degraded?.items[0]?.count ?? 0);

  const total = await ask({
    title: `Replay ${plural(group.count, "letter")}?`,
    text: [
      h(
        "p",
        {},
        `Those of ${group.agent} with ${group.code} are sent again, one at a time, the oldest first.`,
      ),
      risky > 0 &&
        notice(
          "warn",
          `${count(risky)} of them may have been acted on, or went to a fallback, and will be skipped unless you force them. ${CHECK}`,
        ),
    ],
    fields: risky
      ? [
          {
            name: "force",
            label: "Force those too: I have checked",
            type: "checkbox",
          },
          REASON,
        ]
      : [REASON],
    confirm: "Replay",
    run: ({ force, reason }) =>
      actOnAll("replay", {
        ...filter,
        force: Boolean(force),
        reason: reason || undefined,
      }),
  });

  report(
    total,
    "queued for replay",
    "in need of force, queued already, or not replayable",
  );
}

/**
 * @param {any} group
 * @param {Query} filter
 */
async function discardGroup(group, filter) {
  const total = await ask({
    title: `Discard ${plural(group.count, "letter")}?`,
    text: `The requests of all letters of ${group.agent} with ${group.code} are deleted, with any that come before you confirm. They can never be replayed.`,
    fields: [REASON],
    confirm: "Discard",
    danger: true,
    run: ({ reason }) =>
      actOnAll("discard", { ...filter, reason: reason || undefined }),
  });

  report(total, "discarded", "being replayed");
}

/**
 * @param {any} letter
 * @param {() => unknown} refresh
 * @param {boolean} [small] As in a table.
 */
export function letterControls(letter, refresh, small) {
  const { state, replayable } = letter;

  return (
    may("act") && [
      state === "open" &&
        replayable &&
        button("Replay", () => replayOne(letter).then(refresh), {
          key: "replay",
          kind: small ? undefined : "primary",
          icon: "retry",
          small,
        }),
      (state === "open" || state === "queued") &&
        button("Discard", () => discardOne(letter).then(refresh), {
          key: "discard",
          kind: "danger",
          small,
        }),
    ]
  );
}

/**
 * @param {any} group
 * @param {Query} filter What the group was counted under.
 * @param {() => unknown} refresh
 */
export function groupControls(group, filter, refresh) {
  const own = { ...filter, agent: group.agent, code: group.code };

  /** @param {typeof replayGroup} action */
  const doing = (action) => () =>
    action(group, own).then(refresh, (error) => toast(explain(error), "bad"));

  return [
    button("Replay all", doing(replayGroup), { small: true, icon: "retry" }),
    button("Discard all", doing(discardGroup), { small: true, kind: "danger" }),
  ];
}
