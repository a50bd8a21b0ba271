// Asks before an action, and stays open to show why it failed, if it does.

import { h, update } from "../lib/dom.mjs";
import { field, values } from "./form.mjs";
import { button, notice } from "./page.mjs";
import { explain } from "./states.mjs";
import { toast } from "./toast.mjs";

/**
 * @template T
 * @param {object} question
 * @param {string} question.title
 * @param {import("../lib/dom.mjs").Child} [question.text]
 * @param {import("./form.mjs").Field[]} [question.fields]
 * @param {string} question.confirm The button's label: a verb.
 * @param {boolean} [question.danger]
 * @param {Promise<unknown>} [question.ready] It cannot be confirmed before.
 * @param {(values: Record<string, string>) => T | Promise<T>} question.run
 * @returns {Promise<T | undefined>} What run() gave; undefined if cancelled.
 */
export function ask({ title, text, fields = [], confirm, danger, ready, run }) {
  /** @type {T | undefined} */
  let result;

  const failure = h("div", { role: "alert" });
  const cancel = button("Cancel", () => dialog.close(), {
    autofocus: fields.length === 0,
  });
  const submit = button(confirm, null, {
    type: "submit",
    kind: danger ? "danger" : "primary",
    disabled: Boolean(ready),
  });
  const form = h(
    "form",
    { class: "stack", onsubmit },
    h("h2", {}, title),
    text && h("div", { class: "dialog-text" }, text),
    fields.map(field),
    failure,
    h("footer", { class: "row" }, cancel, submit),
  );
  const dialog = h("dialog", { "aria-label": title }, form);

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();

    if (cancel.disabled) {
      return;
    }

    // What has been sent cannot be cancelled.
    cancel.disabled = true;
    submit.ariaBusy = "true";
    update(failure);

    try {
      result = await run(values(form));
      dialog.close();
    } catch (error) {
      update(failure, notice("bad", explain(error)));

      // A second Esc closes it all the same, and so does leaving the view.
      if (!dialog.open) {
        toast(explain(error), "bad");
      }
    }

    cancel.disabled = false;
    submit.ariaBusy = null;
  }

  // The press that opened it must not confirm it too.
  dialog.onkeydown = ({ key, repeat, target }) =>
    !(key === "Enter" && repeat) || target instanceof HTMLTextAreaElement;
  submit.onclick = ({ detail }) => detail < 2;

  ready?.then(() => (submit.disabled = false));
  dialog.oncancel = () => !cancel.disabled;
  document.body.append(dialog);
  dialog.showModal();

  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(result);
    };
  });
}
