// The forms in which a reviewer writes: a correction, and an answer. They stand
// outside what is refreshed, so nothing that was typed is ever lost.

import { h, update, visible } from "../lib/dom.mjs";
import { plural } from "../lib/format.mjs";
import { pretty } from "../lib/json.mjs";
import { field, values } from "../parts/form.mjs";
import { button, card, notice } from "../parts/page.mjs";
import { explain } from "../parts/states.mjs";
import { decide } from "./decide.mjs";
import { comparable, diff, repeatedKey } from "./diff.mjs";
import { MESSAGE, jsonField } from "./fields.mjs";
import { changesView } from "./handoff.mjs";

/**
 * A form that decides an item, and says in place why it could not.
 * @param {any} item
 * @param {object} spec
 * @param {import("../lib/dom.mjs").Child} spec.fields
 * @param {HTMLElement[]} spec.buttons The first one submits.
 * @param {(values: Record<string, string>) => object} spec.decision
 * @param {() => unknown} spec.onDone
 */
function decisionForm(item, { fields, buttons, decision, onDone }) {
  const failure = h("div", { role: "alert" });
  const form = h(
    "form",
    { class: "stack", onsubmit },
    fields,
    failure,
    h("div", { class: "row" }, buttons),
  );

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();

    if (buttons[0].ariaBusy) {
      return;
    }

    buttons[0].ariaBusy = "true";
    update(failure);

    try {
      await decide(item, decision(values(form)));
      await onDone();
    } catch (error) {
      update(failure, notice("bad", explain(error)));
    }

    buttons[0].ariaBusy = null;
  }

  return form;
}

/**
 * @param {any} item A question.
 * @param {() => unknown} onDone
 */
export function answerForm(item, onDone) {
  const fields = [
    field({
      name: "answer",
      label: "Answer",
      type: "textarea",
      required: true,
    }),
    h(
      "details",
      {},
      h("summary", { class: "muted" }, "Add a message or data"),
      h(
        "div",
        { class: "stack item-extras" },
        field(MESSAGE),
        field({ name: "data", label: "Data", type: "code", hint: "JSON." }),
      ),
    ),
  ];

  return card(
    { title: "Your answer" },
    decisionForm(item, {
      fields,
      buttons: [
        button("Send answer", null, { type: "submit", kind: "primary" }),
      ],
      decision: ({ answer, message, data }) => ({
        decision: answer.trim(),
        message: message || undefined,
        data: jsonField("The data", data),
      }),
      onDone,
    }),
  );
}

/**
 * @param {string} text
 * @throws {Error} Why it cannot be a correction.
 */
function parseCorrection(text) {
  const raw = jsonField("This", text.trim());

  // The API takes a null for no correction, and would approve the original.
  if (!raw || raw.value === null) {
    throw new Error("A correction cannot be empty. Reject the call instead.");
  }

  const twice = repeatedKey(raw);

  if (twice) {
    throw new Error(`The field ${twice} is there twice.`);
  }

  return raw;
}

/**
 * @param {any} item
 * @param {() => unknown} onDone
 * @param {() => unknown} onCancel
 */
export function correctionForm(item, onDone, onCancel) {
  const original = comparable(item);
  const start = original
    ? pretty(original)
    : visible(item.handoff?.value ?? "");
  const changes = h("div", { class: "stack item-changes" });
  const summary = h("p", { id: "correction-state", role: "status" });
  const submit = button("Approve with correction", null, {
    type: "submit",
    kind: "primary",
  });
  const editor = h("textarea", {
    name: "correction",
    class: "mono",
    rows: Math.min(Math.max(start.split("\n").length + 1, 8), 24),
    spellcheck: "false",
    autocapitalize: "off",
    "aria-describedby": summary.id,
    value: start,
    oninput: check,
  });

  function check() {
    try {
      const found = diff(original, parseCorrection(editor.value));

      editor.ariaInvalid = null;
      submit.disabled = found.length === 0;
      summary.className = "muted";
      update(
        summary,
        found.length ? plural(found.length, "change") : "No changes yet.",
      );
      update(changes, changesView(found));
    } catch (error) {
      editor.ariaInvalid = "true";
      submit.disabled = true;
      summary.className = "bad toned";
      update(summary, explain(error));
      update(changes);
    }
  }

  const fields = [
    h(
      "div",
      { class: "columns" },
      h(
        "div",
        { class: "field" },
        h("label", {}, h("span", {}, "Corrected handoff"), editor),
        h(
          "small",
          {},
          "It replaces the whole handoff: a field that you leave out is gone.",
        ),
      ),
      h("div", { class: "field" }, summary, changes),
    ),
    field(MESSAGE),
  ];

  check();

  return card(
    { title: "Correction" },
    decisionForm(item, {
      fields,
      buttons: [submit, button("Cancel", onCancel)],
      decision: ({ message }) => ({
        decision: "approve",
        message: message || undefined,
        correction: parseCorrection(editor.value),
      }),
      onDone,
    }),
  );
}
