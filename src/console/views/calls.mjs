// A session's calls as the rows of a waterfall, and the loop that they make.

/**
 * @typedef {object} Call
 * @property {string} id
 * @property {any} node As the API's tree has it, or the event that held it.
 * @property {any[]} events
 * @property {Call | null} parent
 * @property {Call[]} children
 * @property {number} level 0 at the top.
 * @property {number} place Among its siblings, from 1.
 * @property {number} below How many calls descend from it.
 * @property {string} state The API's; or "held" for a person; or "observed", if
 *   it passed only because of observe mode.
 * @property {number} asked In ms; before its start, if a person held it up.
 * @property {number} start
 * @property {number} end
 * @property {boolean} going Its end is only the present.
 *
 * @typedef {{ agents: string[], times: number, nested: boolean }} Cycle
 * @typedef {{ from: number, to: number }} Span
 */

const LONGEST_CYCLE = 16;
const HOLDS = ["human.input.requested", "human.input.received"];

const STEPS_MS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[1, 2, 5, 10, 15, 30].map((seconds) => seconds * 1000),
  ...[1, 2, 5, 10, 15, 30, 60, 120, 360, 720].map((minutes) => minutes * 6e4),
  ...[1, 2, 7, 30, 365].map((days) => days * 864e5),
];

/**
 * Each node with its parent's id. Chains are deep, so nothing here recurses.
 * @param {any[]} tree
 * @returns {[node: any, parent: string | undefined][]}
 */
function unnest(tree) {
  /** @type {[any, string | undefined][]} */
  const found = tree.map((node) => [node, node.parent]);

  for (const [node] of found) {
    for (const child of node.children) {
      found.push([child, node.call]);
    }
  }

  return found;
}

/**
 * @param {any} node
 * @param {any[]} events
 * @param {number} now
 * @returns {Call}
 */
function place(node, events, now) {
  const start = Date.parse(node.time);
  const asked = events.find(({ type }) => type === "human.input.requested");
  const held = !node.state || node.code === "ReviewPending";
  const observed = node.state === "refused" && node.enforced === false;
  const last = events.findLast(({ type }) => HOLDS.includes(type));
  const decided =
    last?.type === "human.input.received" && Date.parse(last.time);
  const going = node.state ? node.state === "running" : !decided;
  const ended = node.state ? start + (node.duration_ms ?? 0) : decided || start;

  return {
    id: node.call,
    node,
    events,
    parent: null,
    children: [],
    level: 0,
    place: 1,
    below: 0,
    state: observed ? "observed" : held ? "held" : node.state,
    asked: Math.min(start, asked ? Date.parse(asked.time) : start),
    start,
    end: going ? Math.max(now, start) : ended,
    going,
  };
}

/**
 * @param {Call[]} roots
 * @returns {Call[]} Each call before its children.
 */
function walk(roots) {
  const [order, stack] = [/** @type {Call[]} */ ([]), roots.toReversed()];

  for (let call; (call = stack.pop());) {
    call.level = call.parent ? call.parent.level + 1 : 0;
    order.push(call);
    stack.push(...call.children.toReversed());
  }

  for (const call of order.toReversed()) {
    if (call.parent) {
      call.parent.below += call.below + 1;
    }
  }

  return order;
}

/**
 * The calls in the order of their rows. The API's tree lacks a call that is
 * being held, and cuts a long chain into pieces; both are mended here.
 * @param {{ tree: any[], tree_truncated?: boolean }} session
 * @param {any[]} events The session's.
 * @param {number} now
 */
export function arrange({ tree, tree_truncated }, events, now) {
  /** @type {Map<string, any[]>} */
  const heard = new Map();

  /** @type {Map<string, Call>} */
  const calls = new Map();

  /** @type {Call[]} */
  const roots = [];
  const nodes = unnest(tree);
  const listed = new Set(nodes.map(([node]) => node.call));

  for (const event of events) {
    const own = heard.get(event.call) ?? [];

    own.push(event);
    heard.set(event.call, own);
  }

  for (const [id, own] of heard) {
    const asked = own.find(({ type }) => type === "human.input.requested");
    const over =
      tree_truncated && own.some(({ type }) => type.startsWith("mesh.call."));

    if (id && asked && !listed.has(id) && !over) {
      nodes.push([asked, asked.parent]);
    }
  }

  for (const [node] of nodes) {
    calls.set(node.call, place(node, heard.get(node.call) ?? [], now));
  }

  const parents = new Map(nodes.map(([node, parent]) => [node.call, parent]));

  for (const call of [...calls.values()].sort((a, b) => a.asked - b.asked)) {
    call.parent = calls.get(parents.get(call.id) ?? "") ?? null;
    call.place = (call.parent?.children ?? roots).push(call);
  }

  return walk(roots);
}

/**
 * The rows that are left when some calls are collapsed.
 * @param {Call[]} calls
 * @param {Set<string>} collapsed
 */
export function unfolded(calls, collapsed) {
  const rows = [];

  for (let at = 0; at < calls.length; at++) {
    rows.push(calls[at]);
    at += collapsed.has(calls[at].id) ? calls[at].below : 0;
  }

  return rows;
}

/**
 * A call and those that led to it, the first one first.
 * @param {Call | null | undefined} call
 */
export function lineage(call) {
  const chain = [];

  for (; call; call = call.parent) {
    chain.push(call);
  }

  return chain.reverse();
}

/**
 * @param {Call[]} calls
 * @returns {Span} Never empty.
 */
export function spanOf(calls) {
  const from = calls.reduce((at, call) => Math.min(at, call.asked), Infinity);
  const to = calls.reduce((at, call) => Math.max(at, call.end), from + 1);

  return { from, to };
}

/**
 * Round times, from 0, for an axis so many ms long.
 * @param {number} length
 * @param {number} most
 */
export function ticks(length, most) {
  const step = STEPS_MS.find((ms) => length / ms <= most) ?? length;

  return Array.from({ length: Math.ceil(length / step) }, (_, at) => at * step);
}

/**
 * The run of names that repeats for longest at the end of a list.
 * @param {string[]} names
 */
function refrain(names) {
  let best = { period: 0, length: 0 };

  for (let period = 1; period <= LONGEST_CYCLE; period++) {
    let at = names.length - period - 1;

    while (at >= 0 && names[at] === names[at + period]) {
      at--;
    }

    const length = names.length - at - 1;

    if (length >= period * 2 && length > Math.max(best.length, 2)) {
      best = { period, length };
    }
  }

  return best.period
    ? {
        agents: names.slice(-best.length).slice(0, best.period),
        times: Math.floor(best.length / best.period),
      }
    : null;
}

/**
 * The loop that led to a call: agents that call each other ever deeper, or else
 * one that makes the same calls over and over.
 * @param {Call[]} calls
 * @param {Call} last
 * @returns {Cycle | null}
 */
export function cycleOf(calls, last) {
  /** @param {Call[]} list */
  const names = (list) => list.map(({ node }) => node.agent);
  const siblings = last.parent?.children ?? calls.filter((c) => !c.parent);
  const deep = refrain(names(lineage(last)));
  const flat = refrain(names(siblings.slice(0, last.place)));

  if (deep && deep.times >= (flat?.times ?? 0)) {
    return { ...deep, nested: true };
  }

  return flat && { ...flat, nested: false };
}
