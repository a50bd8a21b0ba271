// Sorts a directed graph into layers, and orders each so that few edges cross.
// Nodes are numbers from 0, and nothing here knows of sizes or of the page.

/**
 * @typedef {object} Link
 * @property {number} from
 * @property {number} to
 * @property {boolean} [weak] If it is part of a cycle, it is the one to go back.
 *
 * @typedef {object} Cell A node, or a place where a long edge crosses a layer.
 * @property {number} node -1 for the latter.
 * @property {number} layer
 * @property {number} place In its layer.
 * @property {Cell[]} before Its neighbours in the layer before.
 * @property {Cell[]} after
 */

// Sweeps stop once they have visited this many cells, so a huge graph gets few.
const EFFORT = 30_000;
const SWEEPS = 160;
const RUN = 8; // sweeps from one starting order

/**
 * @param {number} count
 * @returns {number[][]}
 */
const lists = (count) => Array.from({ length: count }, () => []);

/**
 * Each node's turn in a breadth-first walk from the roots, and then from the rest.
 * @param {number} count
 * @param {Link[]} links
 * @param {number[]} roots
 */
function turns(count, links, roots) {
  const next = lists(count);
  const called = new Set();

  /** @type {Map<number, number>} */
  const seen = new Map();

  for (const { from, to } of links.filter((link) => !link.weak)) {
    next[from].push(to);
    called.add(to);
  }

  const all = [...next.keys()];
  const starts = [...all.filter((node) => !called.has(node)), ...all];

  for (const group of [roots, ...starts.map((node) => [node])]) {
    const queue = new Set(group.filter((node) => !seen.has(node)));

    for (const node of queue) {
      seen.set(node, seen.size);
      next[node].filter((to) => !seen.has(to)).forEach((to) => queue.add(to));
    }
  }

  return all.map((node) => seen.get(node) ?? 0);
}

/**
 * @param {number[][]} next
 * @param {number} from
 * @param {number} to
 */
function reaches(next, from, to) {
  const found = new Set([from]);

  for (const node of found) {
    if (node === to) {
      return true;
    }

    next[node].forEach((other) => found.add(other));
  }

  return false;
}

/**
 * Takes links nearest the roots first, and leaves out those that close a cycle.
 * @param {Link[]} links
 * @param {number[]} turn
 */
function acyclic(links, turn) {
  const next = lists(turn.length);
  const sorted = [...links].sort(
    (a, b) => +!!a.weak - +!!b.weak || turn[a.from] - turn[b.from],
  );

  for (const { from, to } of sorted) {
    if (!reaches(next, to, from)) {
      next[from].push(to);
    }
  }

  return next;
}

/**
 * Each node's layer: past all its callers. The roots have the first.
 * @param {number[][]} next
 * @param {number[]} roots
 */
function ranks(next, roots) {
  const callers = next.map(() => 0);
  const fixed = new Set(roots);

  next.flat().forEach((to) => callers[to]++);

  const waiting = [...callers];
  const queue = [...next.keys()].filter((node) => callers[node] === 0);
  const rank = next.map((_, node) => +(fixed.size > 0 && !fixed.has(node)));

  for (const node of queue) {
    for (const to of next[node]) {
      rank[to] = Math.max(rank[to], rank[node] + 1);

      if (--waiting[to] === 0) {
        queue.push(to);
      }
    }
  }

  // Moving up to its callees shortens more of such a node's edges than it stretches.
  for (const node of queue.reverse()) {
    if (!fixed.has(node) && next[node].length > callers[node]) {
      rank[node] = Math.min(...next[node].map((to) => rank[to])) - 1;
    }
  }

  return rank;
}

/**
 * Counted with a Fenwick tree over the next layer's places.
 * @param {Cell[][]} layers
 */
function crossings(layers) {
  let total = 0;

  for (let i = 1; i < layers.length; i++) {
    const size = layers[i].length;
    const tree = new Uint32Array(size + 1);

    for (const { after } of layers[i - 1]) {
      for (const { place } of after) {
        for (let k = size - place - 1; k > 0; k -= k & -k) {
          total += tree[k];
        }
      }

      for (const { place } of after) {
        for (let k = size - place; k <= size; k += k & -k) {
          tree[k]++;
        }
      }
    }
  }

  return total;
}

/** @param {Cell[]} layer */
function number(layer) {
  layer.forEach((cell, place) => (cell.place = place));
}

/**
 * Sorts a layer by its neighbours' mean places; a cell with none stays put.
 * @param {Cell[]} layer
 * @param {"before" | "after"} side
 */
function sortBy(layer, side) {
  const moving = layer
    .filter((cell) => cell[side].length > 0)
    .map((cell) => ({
      cell,
      mean: cell[side].reduce((n, c) => n + c.place, 0) / cell[side].length,
    }))
    .sort((a, b) => a.mean - b.mean);
  let taken = 0;

  layer.forEach((cell, place) => {
    layer[place] = cell[side].length > 0 ? moving[taken++].cell : cell;
  });

  number(layer);
}

/**
 * Swaps cells that are side by side wherever that undoes crossings.
 * @param {Cell[]} layer
 * @param {boolean} ties And where it adds none, to get out of a rut.
 */
function untangle(layer, ties) {
  for (let i = 1; i < layer.length; i++) {
    const [first, second] = [layer[i - 1], layer[i]];
    let gain = 0;

    for (const side of /** @type {const} */ (["before", "after"])) {
      for (const a of first[side]) {
        for (const b of second[side]) {
          gain += Math.sign(a.place - b.place);
        }
      }
    }

    if (gain > 0 || (gain === 0 && ties)) {
      [layer[i - 1], layer[i]] = [second, first];
      [first.place, second.place] = [i, i - 1];
    }
  }
}

/**
 * Another starting order, which is the same for the same seed.
 * @param {Cell[][]} layers
 * @param {number} seed
 */
function shuffle(layers, seed) {
  for (const layer of layers) {
    for (let i = layer.length - 1; i > 0; i--) {
      seed = (seed * 48271) % 2147483647;

      const other = seed % (i + 1);

      [layer[i], layer[other]] = [layer[other], layer[i]];
    }

    number(layer);
  }
}

/**
 * The best order that sweeps to and fro find, from a few starting orders.
 * @param {Cell[][]} layers
 */
function ordered(layers) {
  const cells = layers.reduce((n, layer) => n + layer.length, 1);
  const sweeps = Math.max(Math.min(EFFORT / cells, SWEEPS), 2);
  let [best, least] = [layers, Infinity];

  for (let sweep = 0; sweep < sweeps && least > 0; sweep++) {
    if (sweep > 0 && sweep % RUN === 0) {
      shuffle(layers, sweep);
    }

    for (const layer of sweep % 2 ? [...layers].reverse() : layers) {
      sortBy(layer, sweep % 2 ? "after" : "before");
    }

    for (const ties of [sweep % 4 > 1, false, false]) {
      layers.forEach((layer) => untangle(layer, ties));
    }

    const found = crossings(layers);

    if (found < least) {
      [best, least] = [layers.map((layer) => [...layer]), found];
    }
  }

  best.forEach(number);

  return best;
}

/**
 * @param {number} count Of nodes.
 * @param {Link[]} links None from a node to itself, or to a root.
 * @param {number[]} roots
 * @returns {{ layers: Cell[][], chains: Cell[][] }} Each link's chain has a cell
 *   in every layer that it spans, from the lowest on.
 */
export function layered(count, links, roots) {
  const turn = turns(count, links, roots);
  const rank = ranks(acyclic(links, turn), roots);

  /** @type {Cell[][]} */
  const layers = Array.from({ length: Math.max(-1, ...rank) + 1 }, () => []);

  /** @type {(node: number, layer: number) => Cell} */
  const add = (node, layer) => {
    const place = layers[layer].length;

    return (layers[layer][place] = {
      node,
      layer,
      place,
      before: [],
      after: [],
    });
  };

  /** @type {Cell[]} */
  const cells = [];

  for (const node of [...turn.keys()].sort((a, b) => turn[a] - turn[b])) {
    cells[node] = add(node, rank[node]);
  }

  const chains = links.map(({ from, to }) => {
    const [low, high] = rank[from] < rank[to] ? [from, to] : [to, from];
    const chain = [cells[low]];

    for (let layer = rank[low] + 1; layer <= rank[high]; layer++) {
      const last = chain[chain.length - 1];
      const cell = layer === rank[high] ? cells[high] : add(-1, layer);

      last.after.push(cell);
      cell.before.push(last);
      chain.push(cell);
    }

    return chain;
  });

  return { layers: ordered(layers), chains };
}
