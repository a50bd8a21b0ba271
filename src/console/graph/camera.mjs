// Pans and zooms a picture in its frame. Until the user does, it fits the frame.

/**
 * @typedef {import("./layout.mjs").Point} Point
 * @typedef {import("./layout.mjs").Box} Box
 */

const LARGEST_FIT = 1.1;
const LEGIBLE = 0.7;
const LARGEST = 2.5;
const LOWEST_FRAME = 220;
const DRAG = 4; // pixels that a click may stray

export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  fitted = true;
  size = { width: 1, height: 1 };

  /** @type {Map<number, Point>} */
  #pointers = new Map();
  #travel = 0;

  /**
   * @param {HTMLElement} frame
   * @param {SVGElement} content
   * @param {() => void} onMove
   */
  constructor(frame, content, onMove) {
    this.frame = frame;
    this.content = content;
    this.onMove = onMove;

    frame.onpointerdown = (event) => this.#press(event);
    frame.onpointermove = (event) => this.#drag(event);
    frame.onpointerup = frame.onpointercancel = ({ pointerId }) =>
      this.#pointers.delete(pointerId);
    frame.ondragstart = (event) => event.preventDefault();

    // A bare wheel scrolls the page. A pinch on a touchpad comes with Ctrl.
    frame.onwheel = (event) => {
      if (event.ctrlKey || event.metaKey) {
        event.preventDefault();
        this.zoom(
          2 ** Math.max(Math.min(-event.deltaY / 100, 0.4), -0.4),
          this.#point(event),
        );
      }
    };
  }

  get dragging() {
    return this.#pointers.size > 0 && this.#travel > DRAG;
  }

  /** @param {MouseEvent} event */
  #point({ clientX, clientY }) {
    const { left, top } = this.frame.getBoundingClientRect();

    return { x: clientX - left, y: clientY - top };
  }

  /** @param {PointerEvent} event */
  #press(event) {
    if (event.button === 0) {
      this.#pointers.set(event.pointerId, this.#point(event));
      this.#travel = 0;
    }
  }

  /** @param {PointerEvent} event */
  #drag(event) {
    const from = this.#pointers.get(event.pointerId);

    if (!from || event.buttons === 0) {
      this.#pointers.delete(event.pointerId);
      return;
    }

    const to = this.#point(event);
    const other = [...this.#pointers.values()].find((point) => point !== from);

    /** @type {(a: Point, b: Point) => number} */
    const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y) || 1;

    this.#pointers.set(event.pointerId, to);
    this.#travel += apart(from, to);

    if (!this.dragging) {
      return;
    }

    // The frame then gets the click that ends the drag, and no link does.
    this.frame.setPointerCapture(event.pointerId);

    if (other) {
      this.zoom(apart(to, other) / apart(from, other), other);
    } else if (!this.fitted) {
      this.#set(this.x + to.x - from.x, this.y + to.y - from.y, this.scale);
    }
  }

  /** The scale that shows it all, in a frame no higher than the window. */
  get #fit() {
    return Math.min(
      this.frame.clientWidth / this.size.width,
      Math.max(innerHeight * 0.85, LOWEST_FRAME) / this.size.height,
      LARGEST_FIT,
    );
  }

  /**
   * What is smaller than the frame is centred, and what is larger fills it.
   * @param {number} x
   * @param {number} y
   * @param {number} scale
   */
  #set(x, y, scale) {
    /** @type {(at: number, slack: number) => number} */
    const kept = (at, slack) =>
      Math.round(slack > 0 ? slack / 2 : Math.max(Math.min(at, 0), slack));

    this.scale = scale;
    this.x = kept(x, this.frame.clientWidth - this.size.width * scale);
    this.y = kept(y, this.frame.clientHeight - this.size.height * scale);

    this.content.setAttribute(
      "transform",
      `translate(${this.x} ${this.y}) scale(${scale})`,
    );
    this.frame.classList.toggle("zoomed", !this.fitted);
    this.onMove();
  }

  /**
   * The picture or the frame has a new size.
   * @param {{ width: number, height: number }} size
   */
  resize(size) {
    this.size = size;

    // A picture that is too small to read leaves room to zoom into.
    const room = Math.min(size.height * LEGIBLE, innerHeight / 2);
    const height = Math.max(size.height * this.#fit, room, LOWEST_FRAME);

    this.frame.style.height = `${Math.ceil(height)}px`;
    this.#set(this.x, this.y, this.fitted ? this.#fit : this.scale);
  }

  fit() {
    this.fitted = true;
    this.resize(this.size);
  }

  /**
   * @param {number} factor
   * @param {Point} [at] What stays where it is: by default, the middle.
   */
  zoom(factor, at) {
    const { clientWidth, clientHeight } = this.frame;
    const { x, y } = at ?? { x: clientWidth / 2, y: clientHeight / 2 };
    const scale = Math.max(Math.min(this.scale * factor, LARGEST), this.#fit);
    const by = scale / this.scale;

    this.fitted = scale - this.#fit < 0.001;
    this.#set(x - (x - this.x) * by, y - (y - this.y) * by, scale);
  }

  /**
   * Where a part of the picture is in the frame.
   * @param {Box} box
   * @returns {Box}
   */
  project({ x, y, width, height }) {
    return {
      x: this.x + x * this.scale,
      y: this.y + y * this.scale,
      width: width * this.scale,
      height: height * this.scale,
    };
  }

  /**
   * Pans to a part of the picture, unless it is all in view.
   * @param {Box} box
   */
  reveal(box) {
    const { x, y, width, height } = this.project(box);
    const { clientWidth, clientHeight } = this.frame;

    if (
      x < 0 ||
      y < 0 ||
      x + width > clientWidth ||
      y + height > clientHeight
    ) {
      this.#set(
        this.x - x + (clientWidth - width) / 2,
        this.y - y + (clientHeight - height) / 2,
        this.scale,
      );
    }
  }
}
