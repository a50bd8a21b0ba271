// The fields that the actions of several views have.

import { Raw } from "../lib/json.mjs";
import { explain } from "../parts/states.mjs";

/** @type {import("../parts/form.mjs").Field} */
export const REASON = {
  name: "reason",
  label: "Reason",
  hint: "For the record.",
};

/** @type {import("../parts/form.mjs").Field} */
export const MESSAGE = {
  name: "message",
  label: "Message",
  type: "textarea",
  hint: "Optional. For the caller, and the record.",
};

/**
 * What a field holds, as exact JSON; undefined if it is empty.
 * @param {string} label
 * @param {string} text
 */
export function jsonField(label, text) {
  try {
    return text.trim() ? new Raw(text) : undefined;
  } catch (error) {
    throw new Error(`${label} is not JSON. ${explain(error)}`, {
      cause: error,
    });
  }
}
