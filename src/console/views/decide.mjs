// Sends decisions, after asking: of one item, or of several.

import { ApiError, get, post } from "../lib/api.mjs";
import { h, update } from "../lib/dom.mjs";
import { plural, relative } from "../lib/format.mjs";
import { ask } from "../parts/dialog.mjs";
import { explain } from "../parts/states.mjs";
import { MESSAGE, jsonField } from "./fields.mjs";
import { excerpt } from "./handoff.mjs";
import {
  LABELS,
  choices,
  doubted,
  headline,
  labelOf,
  undecided,
  verdict,
} from "./items.mjs";
import { BUDGETS, grantFields, grants } from "./limits.mjs";

/**
 * @typedef {import("./items.mjs").Verb} Verb
 * @typedef {import("../parts/form.mjs").Field} Field
 * @typedef {{ item: any, done: boolean, text: string }} Result
 */

/** @type {Field} */
const OUTPUT = {
  name: "output",
  label: "Output",
  type: "code",
  hint: "Optional. The JSON that the agent would have answered; else {}.",
};

/**
 * @param {any} item
 * @param {object} decision
 * @returns {Promise<any>} The item, decided.
 * @throws If someone else was quicker, an error that says who.
 */
export async function decide({ id }, decision) {
  try {
    return await post(["inbox", id, "decision"], decision);
  } catch (error) {
    const late = error instanceof ApiError && error.status === 409;
    const now = late && (await get(["inbox", id]).catch(() => null));

    if (!now || undecided(now)) {
      throw error;
    }

    throw new Error(
      `Your decision was not recorded: this was already ${verdict(now)}, ${relative(now.decided_at)}.`,
      { cause: error },
    );
  }
}

/**
 * The fields with which an approval gives a session more of what it ran out of.
 * @param {any} item
 */
async function grantsFor({ code, session }) {
  if (!BUDGETS.some(({ cause }) => cause === code)) {
    return [];
  }

  try {
    const [found, mesh] = await Promise.all([
      get(["sessions", session]),
      get("mesh"),
    ]);

    return grantFields(found, mesh.limits);
  } catch {
    // Nothing can be proposed, but a grant can still be made.
    return BUDGETS.filter(({ cause }) => cause === code).map(
      ({ name }) =>
        /** @type {Field} */ ({ name, label: `More ${name}`, type: "number" }),
    );
  }
}

/**
 * @param {any} item
 * @param {Verb} verb
 * @returns {Promise<any>} The item, decided, unless the user thought better.
 */
export async function decideOne(item, verb) {
  /** @type {Field[]} */
  const fields =
    verb === "answer"
      ? [{ name: "answer", label: "Answer", type: "textarea", required: true }]
      : [...(verb === "approve" ? await grantsFor(item) : []), MESSAGE];
  const label = labelOf(item, verb);

  if (doubted(item) && verb === "resolve") {
    fields.unshift(OUTPUT);
  }

  /** @param {Record<string, string>} values */
  function run(values) {
    if (
      /^\s*(approve|reject|resolve|escalate)\s*$/i.test(values.answer ?? "")
    ) {
      throw new Error("That word is a decision: use its button, or say more.");
    }

    return decide(item, {
      decision: values.answer ?? verb,
      message: values.message || undefined,
      data: jsonField("The output", values.output ?? ""),
      ...grants(values),
    });
  }

  return ask({
    title: doubted(item) ? `${label}?` : `${label} item ${item.id}?`,
    text: [
      !doubted(item) && h("p", {}, `${headline(item)}.`),
      verb === "approve" && excerpt(item),
      h("p", {}, `${choices(item)[verb]} This cannot be undone.`),
    ],
    fields,
    confirm: label,
    danger: verb === "reject",
    run,
  });
}

/**
 * Shows the start of each handoff, so that nothing is approved unseen.
 * @param {any[]} items
 * @param {HTMLElement[]} places
 * @param {AbortSignal} signal
 */
async function preview(items, places, signal) {
  for (const [at, { id, kind, code, reason }] of items.entries()) {
    const sent = kind !== "escalation" || code === "HelpRequested";

    update(
      places[at],
      kind === "escalation" && h("p", { class: "name" }, reason),
      sent && (await get(["inbox", id], { signal }).then(excerpt, explain)),
    );
  }
}

/**
 * @param {any[]} items Each has the verb among its choices.
 * @param {Verb} verb
 * @returns {Promise<Result[] | undefined>}
 */
export async function decideMany(items, verb) {
  const places = items.map(() => h("div", {}, "…"));
  const progress = h("p", { role: "status" }, "This cannot be undone.");
  const closed = new AbortController();
  const rows = items.map((item, at) =>
    h(
      "li",
      {},
      h("strong", {}, `${item.id}: ${headline(item)}`),
      places[at],
      h("small", {}, choices(item)[verb]),
    ),
  );

  /** @param {Record<string, string>} values */
  async function run({ message }) {
    const decision = { decision: verb, message: message || undefined };
    const results = [];

    for (const item of items) {
      update(progress, `Deciding ${results.length + 1} of ${items.length}…`);
      results.push(
        await decide(item, decision).then(
          (decided) => ({ item, done: true, text: verdict(decided) }),
          (error) => ({ item, done: false, text: explain(error) }),
        ),
      );
    }

    return results;
  }

  const shown = preview(items, places, closed.signal);

  return ask({
    title: `${LABELS[verb]} ${plural(items.length, "item")}?`,
    text: h(
      "div",
      { class: "stack" },
      h(
        "ul",
        { class: "inbox-batch", tabindex: 0, "aria-label": "Items" },
        rows,
      ),
      progress,
    ),
    fields: [MESSAGE],
    confirm: LABELS[verb],
    danger: verb === "reject",
    ready: verb === "approve" ? shown : undefined,
    run,
  }).finally(() => closed.abort());
}
