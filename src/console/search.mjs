// The box that finds a session, or the events of a correlation id.

import { get } from "./lib/api.mjs";
import { h } from "./lib/dom.mjs";
import { go } from "./lib/url.mjs";
import { icon } from "./parts/icon.mjs";

/**
 * @param {string} id
 * @param {AbortSignal} signal
 */
async function find(id, signal) {
  const session = await get(["sessions", id], { signal }).catch(() => null);

  if (session) {
    go(["sessions", id]);
  } else if (!signal.aborted) {
    go(["activity"], { correlation_id: id });
  }
}

/** @param {AbortSignal} signal */
export function searchBox(signal) {
  const input = h("input", {
    type: "search",
    placeholder: "Session or correlation id",
    "aria-label": "Find a session or correlation id",
    "aria-keyshortcuts": "/",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
  });

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const typing =
      event.target instanceof Element &&
      event.target.closest(
        "input:not([type=checkbox]), textarea, select, dialog",
      );

    if (event.key === "/" && !typing && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      input.focus();
    }
  }

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();

    if (input.value.trim()) {
      await find(input.value.trim(), signal);
      input.value = "";
    }
  }

  addEventListener("keydown", onkeydown, { signal });

  return h(
    "form",
    { class: "search", role: "search", onsubmit },
    icon("search"),
    input,
    h("kbd", { "aria-hidden": true }, "/"),
  );
}
