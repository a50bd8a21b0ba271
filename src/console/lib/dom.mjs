// Builds elements, and brings those on the page up to date in place.

/**
 * @typedef {Node | string | number | boolean | null | undefined} Leaf
 * @typedef {Leaf | readonly (Leaf | readonly unknown[])[]} Child
 * @typedef {Record<string, any>} Props
 */

const UNSEEN = /(?![\t\n]|\ufe0f|\r\n)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{DI}]/gu;

// The attributes that are the user's doing, which an update leaves alone.
const KEPT = ["open", "aria-busy"];

/** @type {WeakMap<Node, Props>} */
const given = new WeakMap();

/**
 * Spells out, as JSON would, the characters that hide or reorder text.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(UNSEEN, (found) =>
    found
      .split("")
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .join(""),
  );
}

/**
 * @param {readonly unknown[]} children
 * @returns {Node[]}
 */
function nodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => child != null && child !== "" && child !== !!child)
    .map((child) =>
      child instanceof Node ? child : new Text(visible(String(child))),
    );
}

/**
 * @param {HTMLElement | SVGElement} element
 * @param {string} name
 * @param {any} value
 */
function assign(element, name, value) {
  if (name.startsWith("on")) {
    Reflect.set(element, name, value || null);
  } else if (value == null || name === "key") {
    return;
  } else if (name === "style") {
    for (const [property, setting] of Object.entries(value)) {
      element.style.setProperty(property, String(setting));
    }
  } else if (name === "checked" || (name === "value" && "form" in element)) {
    Reflect.set(element, name, value);
  } else if (name === "class") {
    element.setAttribute(name, [value].flat().filter(Boolean).join(" "));
  } else if (name === "href" && !/^(#|blob:)/.test(value)) {
    throw new Error("A link may only lead to a view.");
  } else if (typeof value !== "boolean" || name.startsWith("aria-")) {
    element.setAttribute(name, visible(String(value)));
  } else {
    element.toggleAttribute(name, value);
  }
}

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Props} props
 * @param {Child[]} children
 */
function build(element, props, children) {
  // A select takes its value only once it has its options.
  for (const node of nodes(children)) {
    element.append(node);
  }

  for (const [name, value] of Object.entries(props)) {
    assign(element, name, value);
  }

  given.set(element, props);

  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Props} [props]
 * @param {...Child} children
 */
export function h(tag, props = {}, ...children) {
  return build(document.createElement(tag), props, children);
}

/**
 * @template {keyof SVGElementTagNameMap} T
 * @param {T} tag
 * @param {Props} [props]
 * @param {...Child} children
 */
export function svg(tag, props = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);

  return build(element, props, children);
}

/**
 * Nodes of one kind stand for each other, in their order.
 * @param {Node} node
 */
function kind(node) {
  const first = node instanceof Element ? node.classList[0] : "";

  return `${node.nodeName} ${given.get(node)?.key ?? `.${first}`}`;
}

/**
 * @param {HTMLElement | SVGElement} old
 * @param {HTMLElement | SVGElement} fresh
 */
function patchAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !KEPT.includes(name)) {
      old.removeAttribute(name);
    }
  }

  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value || KEPT.includes(name)) {
      continue;
    }

    if (name === "style") {
      old.style.cssText = value;
    } else {
      old.setAttribute(name, value);
    }
  }
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function patch(old, fresh) {
  if (!(old instanceof HTMLElement || old instanceof SVGElement)) {
    if (old.nodeValue !== fresh.nodeValue) {
      old.nodeValue = fresh.nodeValue;
    }

    return;
  }

  const props = given.get(fresh) ?? {};

  for (const name of Object.keys({ ...given.get(old), ...props })) {
    if (name.startsWith("on") || name === "checked") {
      assign(old, name, props[name]);
    }
  }

  given.set(old, props);
  patchAttributes(old, /** @type {HTMLElement} */ (fresh));
  reconcile(old, [...fresh.childNodes]);
}

/**
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function reconcile(parent, wanted) {
  const staying = new Set(wanted);

  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();

  for (const old of [...parent.childNodes].reverse()) {
    if (!staying.has(old)) {
      const like = spare.get(kind(old)) ?? [];

      like.push(old);
      spare.set(kind(old), like);
    }
  }

  const next = wanted.map((fresh) => {
    const old = fresh.parentNode !== parent && spare.get(kind(fresh))?.pop();

    if (old) {
      patch(old, fresh);
    }

    return old || fresh;
  });

  for (const old of [...spare.values()].flat()) {
    old.remove();
  }

  let cursor = parent.firstChild;

  for (const node of next) {
    if (node === cursor) {
      cursor = cursor.nextSibling;
    } else {
      parent.insertBefore(node, cursor);
    }
  }
}

/**
 * Makes a parent's children look like these. What is there already is changed
 * in place, so focus, selections, typed text and open details all stay.
 * @param {Element} parent
 * @param {...Child} children
 */
export function update(parent, ...children) {
  const focused = document.activeElement;

  reconcile(parent, nodes(children));

  // A row that moves loses the focus on its way.
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}
