// Labelled fields, and filters that are bound to the URL.

import { h } from "../lib/dom.mjs";
import { setQuery } from "../lib/url.mjs";
import { button } from "./page.mjs";

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {"text" | "password" | "number" | "checkbox" | "textarea" | "code"} [type]
 * @property {(string | [value: string, label: string])[]} [options] Of a select.
 * @property {string | boolean} [value]
 * @property {string} [placeholder]
 * @property {string} [hint]
 * @property {boolean} [required]
 */

/** @param {Field} field */
function control({ name, type = "text", options, value, ...field }) {
  const props = {
    name,
    placeholder: field.placeholder,
    required: field.required,
    autocomplete: type === "password" ? "current-password" : "off",
    autocapitalize: "off",
    spellcheck: String(type === "textarea"),
  };

  if (options) {
    const pairs = options.map((o) => (Array.isArray(o) ? o : [o, o]));

    // A URL may ask for more than is on offer.
    if (value && !pairs.some(([known]) => known === value)) {
      pairs.push([String(value), String(value)]);
    }

    return h(
      "select",
      { name, value: value || pairs[0]?.[0] },
      pairs.map(([value, label]) => h("option", { value }, label)),
    );
  }

  if (type === "checkbox") {
    return h("input", { name, type, checked: value || null });
  }

  if (type === "textarea" || type === "code") {
    const code = type === "code";

    return h("textarea", {
      ...props,
      class: code && "mono",
      rows: code ? 8 : 3,
      value,
    });
  }

  return h("input", { ...props, type, min: type === "number" && 0, value });
}

/** @param {Field} spec */
export function field(spec) {
  return h(
    "div",
    { class: ["field", spec.type === "checkbox" && "check"], key: spec.name },
    h("label", {}, h("span", {}, spec.label), control(spec)),
    spec.hint && h("small", {}, spec.hint),
  );
}

/**
 * What a form's fields hold. A ticked box is "on", and one that is not is absent.
 * @param {HTMLFormElement} form
 * @returns {Record<string, string>}
 */
export function values(form) {
  return Object.fromEntries(
    [...new FormData(form)].map(([name, value]) => [name, String(value)]),
  );
}

/**
 * Each field is a parameter of route.query, which is changed before onChange().
 * @param {import("../lib/url.mjs").Route} route
 * @param {Field[]} fields
 * @param {() => unknown} onChange
 */
export function filters(route, fields, onChange) {
  const unused = () => fields.every(({ name }) => !route.query[name]);
  const reset = button("Clear", clear, { kind: "quiet", hidden: unused() });
  const form = h(
    "form",
    {
      class: "filters",
      "aria-label": "Filters",
      onchange: apply,
      onsubmit: apply,
    },
    fields.map((spec) => field({ ...spec, value: route.query[spec.name] })),
    reset,
  );

  /** @param {Event} event */
  function apply(event) {
    const [before, now] = [JSON.stringify(route.query), values(form)];

    event.preventDefault();
    setQuery(
      route,
      Object.fromEntries(fields.map(({ name }) => [name, now[name]?.trim()])),
    );
    reset.hidden = unused();

    if (JSON.stringify(route.query) !== before) {
      onChange();
    }
  }

  /** @param {Event} event */
  function clear(event) {
    form.reset();
    form.querySelector("label")?.control?.focus();
    apply(event);
  }

  return form;
}
