// The picture of the mesh, and what the pointer and the keys do in it.

import { h, svg, update } from "../lib/dom.mjs";
import { button } from "../parts/page.mjs";
import { Camera } from "./camera.mjs";
import { layout } from "./layout.mjs";
import { measured, picture } from "./picture.mjs";
import { details } from "./words.mjs";

/**
 * @typedef {import("./model.mjs").Model} Model
 * @typedef {import("./layout.mjs").Box} Box
 * @typedef {import("./picture.mjs").Scene} Scene
 */

const NARROW = 600;
const ROOMY = 16; // nodes
const ZOOM = 1.4;
const HOUR = 3_600_000;

/** @type {Record<string, [number, number]>} */
const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/**
 * What only traffic put in the picture leaves it after an hour with none.
 * @param {Model} model
 */
function current({ nodes, edges: all, now }) {
  const edges = all.filter(
    ({ kind, lastCall }) =>
      kind === "declared" || kind === "standby" || now - lastCall < HOUR,
  );
  const ends = new Set(edges.flatMap(({ from, to }) => [from, to]));

  return { nodes: nodes.filter((n) => n.policy || ends.has(n)), edges };
}

/**
 * The nearest box in a direction, where straight ahead counts as nearer.
 * @param {Map<string, Box>} boxes
 * @param {Box} from
 * @param {[number, number]} direction
 */
function nearest(boxes, from, [dx, dy]) {
  let [best, least] = ["", Infinity];

  for (const [id, box] of boxes) {
    const x = box.x + box.width / 2 - from.x - from.width / 2;
    const y = box.y + box.height / 2 - from.y - from.height / 2;
    const [ahead, aside] = [x * dx + y * dy, Math.abs(x * dy + y * dx)];
    const clear = ahead > (dx ? from.width : from.height) / 2;

    if (clear && ahead + 3 * aside < least) {
      [best, least] = [id, ahead + 3 * aside];
    }
  }

  return best;
}

/** @param {EventTarget | null} target */
function idOf(target) {
  const part = target instanceof Element ? target.closest("[data-id]") : null;

  return decodeURIComponent(part?.getAttribute("data-id") ?? "");
}

export class Graph {
  #content = svg("g");
  #svg = svg(
    "svg",
    {
      role: "group",
      "aria-label": "The mesh. Arrow keys move between agents; + and - zoom.",
    },
    this.#content,
  );
  #frame = h("div", { class: "graph-frame" }, this.#svg);
  #details = h("div", {
    class: "graph-details",
    id: "graph-details",
    role: "tooltip",
    hidden: true,
  });
  #camera = new Camera(this.#frame, this.#content, () => this.#placeDetails());

  /** @type {Omit<Scene, "layout"> | undefined} */
  #shown;
  #layout = layout([], []);
  #shape = "";
  #chosen = "";
  #stop = "";

  /** Where the pointer met the edge that is chosen. @type {Box | undefined} */
  #spot;

  element = h("div", { class: "graph" }, this.#frame, this.#details);

  controls = h(
    "div",
    { class: "overview-switch", role: "group", "aria-label": "Zoom" },
    button("−", () => this.#camera.zoom(1 / ZOOM), {
      small: true,
      "aria-label": "Zoom out",
    }),
    button("Fit", () => this.#camera.fit(), { small: true }),
    button("+", () => this.#camera.zoom(ZOOM), {
      small: true,
      "aria-label": "Zoom in",
    }),
  );

  /** @param {AbortSignal} signal */
  constructor(signal) {
    const observer = new ResizeObserver(() =>
      requestAnimationFrame(() => this.#draw()),
    );
    let tapped = "";

    observer.observe(this.element);
    signal.addEventListener("abort", () => observer.disconnect());

    this.#svg.onpointerover = (event) => this.#hover(event);
    this.#svg.onpointerleave = (event) =>
      event.pointerType !== "touch" &&
      this.#choose(idOf(document.activeElement));
    this.#svg.onkeydown = (event) => this.#key(event);

    // A finger cannot hover: its first tap chooses an agent, and its second opens it.
    this.#svg.onpointerdown = ({ pointerType, target }) => {
      tapped =
        pointerType === "touch" && idOf(target) !== this.#chosen
          ? idOf(target)
          : "";
    };
    this.#svg.onclick = (event) => {
      if (tapped || !idOf(event.target)) {
        event.preventDefault();
        this.#point(event);
      }

      tapped = "";
    };

    // A listener for focus would make the picture itself a stop of the Tab key.
    this.#frame.addEventListener("focusin", ({ target }) =>
      this.#focus(idOf(target)),
    );
    this.#frame.addEventListener("focusout", ({ relatedTarget }) =>
      this.#choose(idOf(relatedTarget)),
    );
  }

  /**
   * @param {Model} model
   * @param {Scene["measure"]} measure
   * @param {number} since
   */
  show(model, measure, since) {
    this.#shown = { ...current(model), measure, since, now: model.now };
    this.#draw();
  }

  /** Lays it out anew only if its shape has changed, so that it holds still. */
  #arrange(/** @type {Omit<Scene, "layout">} */ { nodes, edges }) {
    const narrow = this.element.clientWidth < NARROW;
    const dense = narrow || nodes.length > ROOMY;
    const boxes = nodes.map((node) => measured(node, dense));
    const links = edges.map(({ from, to, kind }) => ({
      from: from.id,
      to: to.id,
      weak: kind !== "declared",
    }));
    const shape = JSON.stringify([narrow, boxes, links]);

    if (shape !== this.#shape) {
      const across = layout(boxes, links, { gap: dense ? 84 : 120 });
      const down = narrow && layout(boxes, links, { downward: true, gap: 72 });

      this.#shape = shape;
      this.#layout = down && down.width < across.width ? down : across;
    }
  }

  #draw() {
    if (!this.#shown || this.element.clientWidth === 0) {
      return;
    }

    const { nodes, edges } = this.#shown;
    const chosen = [...nodes, ...edges].find(({ id }) => id === this.#chosen);
    const stop = nodes.find(({ id }) => id === this.#stop) ?? nodes[0];

    this.#arrange(this.#shown);

    update(
      this.#content,
      picture({ ...this.#shown, layout: this.#layout, chosen, stop }),
    );
    update(this.#details, chosen && details(chosen));

    this.#svg.classList.toggle("choosing", !!chosen);
    this.#details.hidden = !chosen;
    this.#camera.resize(this.#layout);
  }

  /** Below what is chosen, or above it if only that has room. */
  #placeDetails() {
    const box = this.#layout.boxes.get(this.#chosen);
    const at = box ? this.#camera.project(box) : this.#spot;

    if (!at || this.#details.hidden) {
      return;
    }

    const { offsetWidth: width, offsetHeight: height, style } = this.#details;
    const { clientWidth, clientHeight } = this.#frame;
    const [below, above] = [at.y + at.height + 12, at.y - height - 12];
    const left = Math.min(
      at.x + (at.width - width) / 2,
      clientWidth - width - 8,
    );

    style.left = `${Math.max(left, 8)}px`;
    style.top = `${below + height > clientHeight && above >= 0 ? above : below}px`;
  }

  /** @param {string} id */
  #choose(id) {
    if (id !== this.#chosen) {
      this.#chosen = id;
      this.#draw();
    }
  }

  /** @param {MouseEvent} event */
  #point({ target, clientX, clientY }) {
    const { left, top } = this.#frame.getBoundingClientRect();

    this.#spot = {
      x: clientX - left,
      y: clientY - top - 6,
      width: 0,
      height: 12,
    };
    this.#choose(idOf(target));
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    if (event.pointerType !== "touch" && !this.#camera.dragging) {
      this.#point(event);
    }
  }

  /** @param {string} id */
  #focus(id) {
    const box = this.#layout.boxes.get(id);

    if (box) {
      this.#stop = id;
      this.#choose(id);
      this.#camera.reveal(box);
    }
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const { boxes } = this.#layout;
    const from = boxes.get(idOf(event.target));

    /** @type {Record<string, () => void>} */
    const actions = {
      "+": () => this.#camera.zoom(ZOOM),
      "=": () => this.#camera.zoom(ZOOM),
      "-": () => this.#camera.zoom(1 / ZOOM),
      0: () => this.#camera.fit(),
      Escape: () => this.#choose(""),
    };

    if (!from || event.ctrlKey || event.metaKey || event.altKey) {
      return;
    }

    if (event.key in ARROWS) {
      const id = nearest(boxes, from, ARROWS[event.key]);
      const nodes = this.#content.querySelectorAll("a, [tabindex]");
      const next = [...nodes].find((node) => idOf(node) === id);

      event.preventDefault();
      /** @type {SVGElement | undefined} */ (next)?.focus();
    } else if (event.key in actions) {
      actions[event.key]();
      this.#camera.reveal(from);
    }
  }
}
