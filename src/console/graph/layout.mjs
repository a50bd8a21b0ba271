// Where a graph's nodes, edges and labels go. It is a function of its arguments
// alone. It works from left to right, and turns the result for "downward".

import { label } from "./labels.mjs";
import { layered } from "./layers.mjs";

/**
 * @typedef {import("./layers.mjs").Cell} Cell
 * @typedef {{ x: number, y: number }} Point
 * @typedef {Point & { width: number, height: number }} Box
 *
 * @typedef {object} Node
 * @property {string} id
 * @property {number} width
 * @property {number} height
 * @property {boolean} [root] It goes in the first layer; no edge leads to it.
 *
 * @typedef {{ from: string, to: string, weak?: boolean }} Edge
 *
 * @typedef {object} Course
 * @property {Point[]} points The start, then three for each Bézier curve.
 * @property {boolean} back It runs against the layers, to close a cycle.
 * @property {Point | null} label The middle of a free place on it.
 *
 * @typedef {object} Layout
 * @property {number} width
 * @property {number} height
 * @property {boolean} downward
 * @property {Map<string, Box>} boxes
 * @property {Course[]} courses In the order of the edges.
 *
 * @typedef {Node & Box & { looped: boolean }} Placed
 */

const MARGIN = 20;
const SHELF_GAP = 22;
const SHELF_SHAPE = 4;
const NODE_ROOM = 0.25; // on either side of a node in its layer, by its size
const MOST_ROOM = 12;
const LANE_GAP = 12;
const PORT_GAP = 20;
const LOOP = 24;
const ROUNDS = 12;

/**
 * The positions nearest to those wanted that keep their order and distances:
 * neighbours that would collide move as one block, to its weighted mean.
 * @param {{ wanted: number, weight: number, offset: number }[]} items Each
 *   "offset" is from the first, were they packed tight.
 */
function spread(items) {
  /** @type {{ at: number, weight: number, size: number }[]} */
  const blocks = [];

  for (const { wanted, weight, offset } of items) {
    const block = { at: wanted - offset, weight, size: 1 };

    while (blocks.length > 0 && blocks[blocks.length - 1].at > block.at) {
      const [last] = blocks.splice(-1);
      const sum = last.at * last.weight + block.at * block.weight;

      block.weight += last.weight;
      block.size += last.size;
      block.at = sum / block.weight;
    }

    blocks.push(block);
  }

  /** @type {number[]} */
  const places = [];

  for (const { at, size } of blocks) {
    for (let i = 0; i < size; i++) {
      places.push(at + items[places.length].offset);
    }
  }

  return places;
}

/** @param {Node} node */
const room = ({ height }) => Math.min(height * NODE_ROOM, MOST_ROOM);

/**
 * The middles of a layer's cells, packed tight.
 * @param {Cell[]} layer
 * @param {Placed[]} nodes
 */
function packed(layer, nodes) {
  let end = 0;

  return layer.map((cell) => {
    const node = nodes[cell.node];
    const half = node ? node.height / 2 + room(node) : LANE_GAP / 2;
    const middle = end + half + (node?.looped ? LOOP : 0);

    end = middle + half;

    return middle;
  });
}

/**
 * The middle of each cell, by layer and place: drawn towards its neighbours, and
 * the more so along a long edge, which that keeps straight.
 * @param {Cell[][]} layers
 * @param {Placed[]} nodes
 */
function levels(layers, nodes) {
  const offsets = layers.map((layer) => packed(layer, nodes));
  const ys = offsets.map((all) => all.map((y) => y - (all.at(-1) ?? 0) / 2));

  /** @param {Cell} cell */
  function pull(cell) {
    let weight = 0.01;
    let sum = ys[cell.layer][cell.place] * weight;

    for (const side of [cell.before, cell.after]) {
      for (const other of side) {
        const force = cell.node < 0 && other.node < 0 ? 4 : 1;

        sum += ys[other.layer][other.place] * force;
        weight += force;
      }
    }

    const offset = offsets[cell.layer][cell.place];

    return { wanted: sum / weight, weight, offset };
  }

  for (let round = 0; round < ROUNDS; round++) {
    for (let n = 0; n < layers.length; n++) {
      const i = round % 2 ? n : layers.length - 1 - n;

      ys[i] = spread(layers[i].map(pull));
    }
  }

  return ys;
}

/**
 * Where each chain meets its first or last node: fanned out along that side, in
 * the order of where they go.
 * @param {Cell[][]} chains
 * @param {Placed[]} nodes
 * @param {boolean} last
 */
function ports(chains, nodes, last) {
  /** @type {{ chain: number, towards: number }[][]} */
  const sides = nodes.map(() => []);
  const found = chains.map(() => 0);

  chains.forEach((cells, chain) => {
    const [end, next] = last ? cells.slice(-2).reverse() : cells;

    sides[end.node].push({ chain, towards: next.place });
  });

  sides.forEach((side, node) => {
    const { y, height } = nodes[node];
    const gap = Math.min(PORT_GAP, (height - 8) / side.length);

    side.sort((a, b) => a.towards - b.towards);
    side.forEach(({ chain }, i) => {
      found[chain] = y + height / 2 + (i - (side.length - 1) / 2) * gap;
    });
  });

  return found;
}

/**
 * Curves through these points, level at each.
 * @param {Point[]} stops
 */
function curves(stops) {
  const points = [stops[0]];

  for (const to of stops.slice(1)) {
    const from = points[points.length - 1];
    const x = (from.x + to.x) / 2;

    if (to.x !== from.x) {
      points.push({ x, y: from.y }, { x, y: to.y }, to);
    }
  }

  return points;
}

/**
 * Places the nodes, and returns the points of each link, and if it goes back.
 * An edge bends only between layers, and crosses one in a lane of its own.
 * @param {Placed[]} nodes
 * @param {import("./layers.mjs").Link[]} links
 * @param {number} gap Between layers.
 */
function arrange(nodes, links, gap) {
  const roots = [...nodes.keys()].filter((node) => nodes[node].root);
  const { layers, chains } = layered(nodes.length, links, roots);
  const ys = levels(layers, nodes);
  let right = -gap;

  const columns = layers.map((layer, i) => {
    const cells = layer.filter((cell) => cell.node >= 0);
    const left = right + gap;

    right = left + Math.max(0, ...cells.map((c) => nodes[c.node].width));

    for (const { node, place } of cells) {
      nodes[node].x = nodes[node].root ? right - nodes[node].width : left;
      nodes[node].y = Math.round(ys[i][place] - nodes[node].height / 2);
    }

    return [left, right];
  });

  const [starts, ends] = [false, true].map((end) => ports(chains, nodes, end));

  return chains.map((chain, i) => {
    const stops = chain.flatMap(({ node, layer, place }, n) => {
      const [left, right] = columns[layer];

      if (node < 0) {
        return [left, right].map((x) => ({ x, y: ys[layer][place] }));
      }

      return n > 0
        ? [{ x: left, y: ends[i] }]
        : [nodes[node].x + nodes[node].width, right].map((x) => ({
            x,
            y: starts[i],
          }));
    });
    const back = chain[0].node !== links[i].from;

    return { points: curves(back ? stops.reverse() : stops), back };
  });
}

/**
 * Puts nodes that have no edge in rows, below the rest.
 * @param {Placed[]} nodes
 * @param {Box} rest
 * @param {number} shape The width to aim for, over the height.
 */
function shelve(nodes, rest, shape) {
  const width = Math.max(0, ...nodes.map((n) => n.width)) + SHELF_GAP;
  const height =
    Math.max(0, ...nodes.map((n) => n.height + (n.looped ? LOOP : 0))) +
    SHELF_GAP;
  const across = Math.max(
    Math.floor((rest.width + SHELF_GAP) / width),
    Math.ceil(Math.sqrt((nodes.length * height * shape) / width)),
  );

  nodes.forEach((node, i) => {
    const row = Math.floor(i / across) + 1;

    node.x = rest.x + (i % across) * width;
    node.y = rest.y + rest.height + row * height - node.height;
  });
}

/** @param {Box} box */
function loop({ x, y, width }) {
  const [middle, top] = [x + width / 2, y - LOOP * 1.25];

  return [
    { x: middle + 20, y },
    { x: middle + 20, y: top },
    { x: middle - 20, y: top },
    { x: middle - 20, y },
  ];
}

/**
 * @param {(Point | Box)[]} things
 * @returns {Box}
 */
function bounds(things) {
  let { x, y } = things[0] ?? { x: 0, y: 0 };
  let [right, bottom] = [x, y];

  for (const thing of things) {
    x = Math.min(x, thing.x);
    y = Math.min(y, thing.y);
    right = Math.max(right, thing.x + ("width" in thing ? thing.width : 0));
    bottom = Math.max(bottom, thing.y + ("width" in thing ? thing.height : 0));
  }

  return { x, y, width: right - x, height: bottom - y };
}

/**
 * @param {Node[]} nodes
 * @param {Edge[]} edges Between those nodes; an earlier one has its label first.
 * @param {{ downward?: boolean, gap?: number }} [options] "gap" is between layers.
 * @returns {Layout}
 */
export function layout(nodes, edges, { downward = false, gap = 100 } = {}) {
  /** @type {(box: { width: number, height: number }) => typeof box} */
  const turned = ({ width, height }) =>
    downward ? { width: height, height: width } : { width, height };

  const links = edges.filter(({ from, to }) => from !== to);
  const linked = new Set(links.flatMap(({ from, to }) => [from, to]));
  const looped = new Set(edges.map(({ from, to }) => from === to && from));

  const placed = nodes.map((node) => ({
    ...node,
    ...turned(node),
    x: 0,
    y: 0,
    looped: looped.has(node.id),
  }));
  const inner = placed.filter(({ id }) => linked.has(id));
  const outer = placed.filter(({ id }) => !linked.has(id));
  const index = Object.create(null);

  [...inner, ...outer].forEach(({ id }, i) => (index[id] = i));

  const routes = arrange(
    inner,
    links.map((e) => ({ ...e, from: index[e.from], to: index[e.to] })),
    gap,
  );

  const rest = bounds([...inner, ...routes.flatMap(({ points }) => points)]);

  shelve(outer, rest, SHELF_SHAPE);

  const all = [...inner, ...outer];
  let next = 0;

  const ways = edges.map(({ from, to }) =>
    from === to
      ? { points: loop(all[index[from]]), back: false }
      : routes[next++],
  );
  const whole = bounds([...all, ...ways.flatMap(({ points }) => points)]);

  /** @param {Point} point */
  function moved(point) {
    const [x, y] = [point.x - whole.x + MARGIN, point.y - whole.y + MARGIN];

    return downward ? { x: y, y: x } : { x, y };
  }

  const boxes = new Map(
    placed.map((n) => [n.id, { ...moved(n), ...turned(n) }]),
  );
  const courses = ways.map(({ points, back }) => ({
    points: points.map(moved),
    back,
    label: null,
  }));

  label(courses, [...boxes.values()]);

  const { width, height } = turned(whole);

  return {
    width: width + 2 * MARGIN,
    height: height + 2 * MARGIN,
    downward,
    boxes,
    courses,
  };
}
