// The rows of the console's waterfall, and the loops that it finds.

import assert from "node:assert/strict";
import test from "node:test";

import {
  arrange,
  cycleOf,
  spanOf,
  ticks,
  unfolded,
} from "../../src/console/views/calls.mjs";

const at = (ms) => new Date(ms).toISOString();
const ids = (calls) => calls.map(({ id }) => id).join(" ");

function node(call, ms, children = [], more = {}) {
  const agent = call.replace(/\d+$/, "");

  return {
    call,
    agent,
    time: at(ms),
    state: "completed",
    duration_ms: 5,
    children,
    ...more,
  };
}

const event = (type, call, ms, more) => ({ type, call, time: at(ms), ...more });
const rows = (tree, events = [], now = 100) => arrange({ tree }, events, now);

// Each agent calls the next.
function chain(agents) {
  return rows(
    agents.reduceRight((below, name, n) => [node(name + n, n, below)], []),
  );
}

// "boss" calls each in turn.
function fan(agents) {
  return rows([
    node(
      "boss",
      0,
      agents.map((name, n) => node(name + n, n + 1)),
    ),
  ]);
}

const loop = (calls) => cycleOf(calls, calls.at(-1));
const family = () =>
  rows([
    node("a", 0, [node("b", 1, [node("c", 2)]), node("d", 3)]),
    node("e", 9),
  ]);

test("a call comes before its children, and knows how many they are", () => {
  assert.deepEqual(
    family().map((c) => [c.id, c.level, c.place, c.below]),
    [
      ["a", 0, 1, 3],
      ["b", 1, 1, 1],
      ["c", 2, 1, 0],
      ["d", 1, 2, 0],
      ["e", 0, 2, 0],
    ],
  );
});

test("collapsing hides all that is below a call, and nothing else", () => {
  assert.equal(ids(unfolded(family(), new Set(["b"]))), "a b d e");
  assert.equal(ids(unfolded(family(), new Set(["a", "b", "e"]))), "a e");
});

test("a chain that the API cut into pieces is whole again", () => {
  const tree = Array.from({ length: 5000 }, (_, n) =>
    node(`a${n}`, n, [], n > 0 ? { parent: `a${n - 1}` } : {}),
  );
  const calls = rows(tree);

  assert.equal(calls[0].below, 4999);
  assert.equal(calls.at(-1).level, 4999);
});

test("a call whose parent was pruned stands at the top", () => {
  assert.equal(rows([node("a", 0, [], { parent: "gone" })])[0].level, 0);
});

test("a running call lasts until now, even by a clock that is behind", () => {
  const tree = [node("a", 50, [], { state: "running" })];

  assert.deepEqual(spanOf(rows(tree, [], 80)), { from: 50, to: 80 });
  assert.deepEqual(spanOf(rows(tree, [], 20)), { from: 50, to: 51 });
});

test("a held call has a row before the API's tree has it", () => {
  const tree = [node("a", 0, [node("c", 30)])];
  const asked = event("human.input.requested", "b", 10, { parent: "a" });
  const calls = rows(tree, [asked]);

  assert.equal(ids(calls), "a b c");
  assert.deepEqual(
    [calls[1].state, calls[1].level, calls[1].end],
    ["held", 1, 100],
  );

  const decided = event("human.input.received", "b", 40);
  const again = event("human.input.requested", "b", 40);

  assert.equal(rows(tree, [asked, decided])[1].end, 40);
  assert.equal(rows(tree, [asked, decided, again])[1].end, 100);
});

test("once it has passed, it has one row, with its wait", () => {
  const calls = rows(
    [node("b", 40)],
    [event("human.input.requested", "b", 10)],
  );

  assert.deepEqual(
    calls.map((c) => [c.state, c.asked, c.start, c.end]),
    [["completed", 10, 40, 45]],
  );
});

test("a call that a full tree leaves out is not taken for a held one", () => {
  const events = [
    event("human.input.requested", "b", 1),
    event("mesh.call.admitted", "b", 2),
  ];

  assert.deepEqual(arrange({ tree: [], tree_truncated: true }, events, 9), []);
});

test("ticks are round, and no more than there is room for", () => {
  assert.deepEqual(ticks(51, 6), [0, 10, 20, 30, 40, 50]);
  assert.deepEqual(ticks(51, 5), [0, 20, 40]);
  assert.deepEqual(ticks(1, 8), [0]);
  assert.deepEqual(ticks(150_000, 3), [0, 60_000, 120_000]);
});

test("a loop is found past the calls that led into it", () => {
  assert.deepEqual(loop(chain([..."xyabcabcabca"])), {
    agents: ["a", "b", "c"],
    times: 3,
    nested: true,
  });
  assert.deepEqual(loop(chain([..."xaaaa"])).agents, ["a"]);
});

test("the longest repetition wins over a short one at its end", () => {
  assert.deepEqual(loop(chain([..."abbbabbbabbb"])).agents, [..."abbb"]);
});

test("one agent that makes the same calls over and over is a loop", () => {
  assert.deepEqual(loop(fan([..."xababab"])), {
    agents: ["a", "b"],
    times: 3,
    nested: false,
  });
});

test("what does not repeat is no loop", () => {
  for (const agents of ["a", "abcdef", "aba", "abb"]) {
    assert.equal(loop(chain([...agents])), null, agents);
    assert.equal(loop(fan([...agents])), null, agents);
  }
});

test("what observe mode let through is neither refused nor held", () => {
  const tree = [
    ["RouteNotAllowed", false],
    ["ReviewPending", false],
    ["RouteNotAllowed", undefined],
    ["ReviewPending", undefined],
  ].map(([code, enforced], at) => ({
    call: String(at),
    time: new Date(at).toISOString(),
    state: "refused",
    code,
    enforced,
    children: [],
  }));

  assert.deepEqual(
    arrange({ tree }, [], 9).map(({ state }) => state),
    ["observed", "observed", "refused", "held"],
  );
});
