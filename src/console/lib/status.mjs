// The last reply to "GET status", which also says who is signed in.

import { get } from "./api.mjs";

/** @type {any} */
export let status = null;

/** @param {AbortSignal} [signal] */
export async function loadStatus(signal) {
  status = await get("status", { signal });
}

/**
 * Whether the user may "decide" an item of that skill, or "act" in other ways.
 * @param {"act" | "decide"} action
 * @param {string | null} [skill]
 * @returns {boolean}
 */
export function may(action, skill) {
  const { scope, skills } = status.user;

  return (
    scope === "all" ||
    (scope === "review" && action === "decide" && skills.includes(skill))
  );
}
