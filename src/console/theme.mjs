// Light or dark: the system's choice, unless the user has made one.

import { h, update } from "./lib/dom.mjs";
import { recall, remember } from "./lib/storage.mjs";
import { icon } from "./parts/icon.mjs";

const THEMES = /** @type {const} */ (["system", "light", "dark"]);

let theme =
  THEMES.find((name) => name === recall("localStorage", "theme")) ?? "system";

document.documentElement.dataset.theme = theme;

export function themeSwitch() {
  const element = h("button", { class: "button quiet", onclick: next });

  function show() {
    element.title = element.ariaLabel = `Theme: ${theme}`;
    update(element, icon(theme));
  }

  function next() {
    theme = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length];
    document.documentElement.dataset.theme = theme;
    remember("localStorage", "theme", theme);
    show();
  }

  show();

  return element;
}
