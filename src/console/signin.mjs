// The form that asks for a token.

import { ApiError, setToken } from "./lib/api.mjs";
import { h, update } from "./lib/dom.mjs";
import { loadStatus } from "./lib/status.mjs";
import { field, values } from "./parts/form.mjs";
import { button, notice } from "./parts/page.mjs";
import { explain } from "./parts/states.mjs";

const UNKNOWN = "The gateway does not know this token.";

/** @param {Record<string, string>} given */
async function check({ token, stay }) {
  const value = token.trim();

  if (!/^[!-~]+$/.test(value)) {
    throw new Error(UNKNOWN);
  }

  try {
    setToken(value);
    await loadStatus();
    setToken(value, stay ? "localStorage" : "sessionStorage");
  } catch (error) {
    setToken(null);

    throw error instanceof ApiError && error.status === 401
      ? new Error(UNKNOWN)
      : error;
  }
}

/**
 * @param {HTMLElement} app
 * @param {string} why It is asked for again; or empty.
 * @param {() => void} onSignedIn
 */
export function signIn(app, why, onSignedIn) {
  const failure = h("div", { role: "alert" }, why && notice("warn", why));
  const submit = button("Sign in", null, { type: "submit", kind: "primary" });
  const form = h(
    "form",
    { class: "card stack", onsubmit },
    h("img", { src: "console/icon", alt: "", width: 36, height: 36 }),
    h("h1", {}, "Sign in to the mesh"),
    field({
      name: "token",
      label: "Token",
      type: "password",
      required: true,
      hint: "Whoever runs the gateway has it, in the file that mesh_admin names: each line is name:token.",
    }),
    field({ name: "stay", label: "Stay signed in", type: "checkbox" }),
    failure,
    submit,
  );

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;

    try {
      await check(values(form));
      onSignedIn();
    } catch (error) {
      update(failure, notice("bad", explain(error)));
      submit.disabled = false;
      form.querySelector("input")?.select();
    }
  }

  document.title = "Sign in · Mesh console";
  app.replaceChildren(h("main", { class: "door" }, form));
  form.querySelector("input")?.focus();
}
