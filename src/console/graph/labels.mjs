// Finds each edge a place for its label, where it hides no node and no other.

/**
 * @typedef {import("./layout.mjs").Point} Point
 * @typedef {import("./layout.mjs").Box} Box
 * @typedef {import("./layout.mjs").Course} Course
 */

export const LABEL = { width: 32, height: 18 };

const CORE = { width: 24, height: 16 };
const DOT = { width: 3, height: 3 };

// How far along a curve a label may be, the best first.
const SPOTS = [0.5, 0.6, 0.4, 0.7, 0.3, 0.78, 0.22, 0.85];
const SAMPLES = 24;

// Among more edges than this, there is no keeping clear of them.
const MOST_AVOIDED = 200;

/**
 * @param {Point[]} points
 * @param {number} curve Which of them, from 0.
 * @param {number} t How far along it, from 0 to 1.
 * @returns {Point}
 */
export function along(points, curve, t) {
  const [a, b, c, d] = points.slice(curve * 3, curve * 3 + 4);
  const s = 1 - t;

  /** @param {"x" | "y"} k */
  const mix = (k) =>
    s ** 3 * a[k] + 3 * s * t * (s * b[k] + t * c[k]) + t ** 3 * d[k];

  return { x: mix("x"), y: mix("y") };
}

/** Boxes, filed by the squares of the picture that they touch. */
class Taken {
  /** @type {Map<number, { box: Box, owner?: Course }[]>} */
  #squares = new Map();

  /** @param {Box} box */
  *#near({ x, y, width, height }) {
    for (let i = x >> 6; i <= (x + width) >> 6; i++) {
      for (let k = y >> 6; k <= (y + height) >> 6; k++) {
        const filed = this.#squares.get(i * 65536 + k) ?? [];

        this.#squares.set(i * 65536 + k, filed);
        yield filed;
      }
    }
  }

  /**
   * @param {Box} box
   * @param {Course} [owner]
   */
  add(box, owner) {
    for (const filed of this.#near(box)) {
      filed.push({ box, owner });
    }
  }

  /**
   * @param {Box} box
   * @param {Course} asker What is its own is not in its way.
   */
  isFree(box, asker) {
    return [...this.#near(box)].every((filed) =>
      filed.every((it) => it.owner === asker || !overlap(it.box, box)),
    );
  }
}

/**
 * @param {Point} middle
 * @returns {Box}
 */
export function around({ x, y }, { width, height } = LABEL) {
  return { x: x - width / 2, y: y - height / 2, width, height };
}

/**
 * Points all along a course.
 * @param {Course} course
 */
export function samples({ points }) {
  return Array.from({ length: ((points.length - 1) / 3) * SAMPLES }, (_, i) =>
    along(points, Math.floor(i / SAMPLES), ((i % SAMPLES) + 0.5) / SAMPLES),
  );
}

/**
 * Gives each course the first of its spots that is free, and if it can one that
 * no other course passes, where a label could be taken for that one's.
 * @param {Course[]} courses
 * @param {Box[]} boxes
 */
export function label(courses, boxes) {
  const [solid, lines] = [new Taken(), new Taken()];

  boxes.forEach((box) => solid.add(box));

  for (const course of courses.length <= MOST_AVOIDED ? courses : []) {
    samples(course).forEach((point) => lines.add(around(point, DOT), course));
  }

  for (const course of courses) {
    const count = (course.points.length - 1) / 3;
    const tried = count > 1 ? [Math.floor(count / 2), 0, count - 1] : [0];
    const free = tried
      .flatMap((n) => SPOTS.map((t) => along(course.points, n, t)))
      .filter((spot) => solid.isFree(around(spot), course));

    course.label =
      free.find((spot) => lines.isFree(around(spot, CORE), course)) ??
      free[0] ??
      null;

    if (course.label) {
      solid.add(around(course.label));
    }
  }
}

/**
 * @param {Box} a
 * @param {Box} b
 */
export function overlap(a, b) {
  return (
    a.x < b.x + b.width &&
    b.x < a.x + a.width &&
    a.y < b.y + b.height &&
    b.y < a.y + a.height
  );
}
