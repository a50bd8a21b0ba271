// Halting a session, resuming it, and calling one of its agents again.

import { post } from "../lib/api.mjs";
import { h } from "../lib/dom.mjs";
import { plural } from "../lib/format.mjs";
import { unreached } from "../parts/cluster.mjs";
import { ask } from "../parts/dialog.mjs";
import { toast } from "../parts/toast.mjs";
import { REASON, jsonField } from "./fields.mjs";
import { grantFields, grants } from "./limits.mjs";

/** @typedef {import("./session-story.mjs").Scene} Scene */

/** @param {Scene} scene */
export async function halt({ session }) {
  const done = await ask({
    title: "Halt this session?",
    text: "Calls that are at an agent may finish. Every further one is refused until the session is resumed.",
    fields: [REASON],
    confirm: "Halt",
    danger: true,
    run: ({ reason }) =>
      post(["sessions", session.id, "halt"], { reason: reason || undefined }),
  });

  if (done) {
    toast("The session is halted.");
  }
}

/** @param {Scene} scene */
export async function resume({ session, mesh }) {
  const done = await ask({
    title: "Resume this session?",
    text: "Its calls pass again. Those that were refused are not sent anew.",
    fields: [...grantFields(session, mesh.limits), REASON],
    confirm: "Resume",
    run: (values) =>
      post(["sessions", session.id, "resume"], {
        ...grants(values),
        reason: values.reason || undefined,
      }),
  });

  if (done) {
    toast("The session is resumed.");
  }
}

/** @param {Scene} scene */
const standing = ({ session }) =>
  session.compensations?.filter(
    (/** @type {any} */ { state }) => state === "standing",
  ).length ?? 0;

/**
 * Whether a rollback would have anything to undo, or to stop.
 * @param {Scene} scene
 */
export const undoable = (scene) =>
  standing(scene) > 0 ||
  scene.runs.items.some(({ state }) => /^(running|paused)$/.test(state));

/** @param {Scene} scene */
export async function rollBack(scene) {
  const done = await ask({
    title: "Roll back this session?",
    text: [
      h(
        "p",
        {},
        "Its runs are stopped. Then each finished call to an agent that has a compensator is undone, the latest first: ",
        `${plural(standing(scene), "call")} so far.`,
      ),
      h("p", {}, "The session is not halted. This cannot be taken back."),
    ],
    fields: [{ ...REASON, hint: "For the compensators, and the record." }],
    confirm: "Roll back",
    danger: true,
    run: ({ reason }) =>
      post(["sessions", scene.session.id, "rollback"], {
        reason: reason || undefined,
      }),
  });

  if (done) {
    const rest = unreached(done.missing);

    toast(`The rollback has begun.${rest}`, rest ? "warn" : "good");
  }
}

/**
 * @param {Scene} scene
 * @param {any} agent As the mesh has it.
 * @returns {Promise<any>} The API's reply, unless the user thought better.
 */
export function rerun({ session }, { name, keep_inputs: kept, idempotent }) {
  return ask({
    title: `Rerun ${name}?`,
    text: h(
      "p",
      {},
      kept
        ? "It gets its last input of this session again, as a new call."
        : "The gateway keeps no inputs for it (keep_inputs), so give it one.",
      !idempotent && " It is not idempotent: what it did, it may do twice.",
    ),
    fields: [
      {
        name: "feedback",
        label: "Feedback",
        type: "textarea",
        hint: "What it should do differently. It gets this as _rerun_context.",
      },
      {
        name: "input",
        label: "New input",
        type: "code",
        required: !kept,
        hint: kept ? "JSON, in place of the kept input." : "JSON.",
      },
      REASON,
    ],
    confirm: "Rerun",
    run: ({ feedback, input, reason }) =>
      post(["sessions", session.id, "agents", name, "rerun"], {
        feedback: feedback || undefined,
        new_input: jsonField("The new input", input),
        reason: reason || undefined,
      }),
  });
}
