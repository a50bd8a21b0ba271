// Starts the console: at once if the gateway lets it in, else after a sign-in.

import { ApiError, hasToken, news, setToken } from "./lib/api.mjs";
import { h } from "./lib/dom.mjs";
import { loadStatus } from "./lib/status.mjs";
import { onForgotten } from "./lib/storage.mjs";
import { showLayout } from "./layout.mjs";
import { failed } from "./parts/states.mjs";
import { signIn } from "./signin.mjs";

const EXPIRED = "Your token is no longer accepted. Sign in again.";

const app = /** @type {HTMLElement} */ (document.getElementById("app"));

function askForToken(why = hasToken() ? EXPIRED : "") {
  setToken(null);
  signIn(app, why, enter);
}

function enter() {
  const visit = new AbortController();
  const { signal } = visit;

  /** @param {string} [why] */
  function leave(why) {
    visit.abort();
    askForToken(why);
  }

  news.addEventListener("unauthorized", () => leave(), { signal });
  onForgotten("token", () => leave(""), signal);
  showLayout(app, signal, () => leave(""));
}

async function start() {
  try {
    await loadStatus();
    enter();
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) {
      askForToken();
    } else {
      app.replaceChildren(h("main", { class: "door" }, failed(error, start)));
    }
  }
}

start();
