// The layout of the console's graph, which needs no browser.

import assert from "node:assert/strict";
import test from "node:test";

import { around, overlap, samples } from "../../src/console/graph/labels.mjs";
import { layout } from "../../src/console/graph/layout.mjs";

// "in>a a>b c" has two edges and a node with none. "in" is the entry.
function graph(text) {
  const words = text.split(" ").map((word) => word.split(">"));

  return {
    nodes: [...new Set(words.flat())].map((id) => ({
      id,
      width: 100 + 9 * id.length,
      height: id === "in" ? 28 : 48,
      root: id === "in",
    })),
    edges: words.filter(([, to]) => to).map(([from, to]) => ({ from, to })),
  };
}

// A tree, and "extra" edges between any two of its agents.
function tangle(agents, extra, seed) {
  const below = (n) => (seed = (seed * 48271) % 2147483647) % n;
  const words = new Set(["in>0"]);

  for (let i = 1; i < agents; i++) {
    words.add(`${below(i)}>${i}`);
  }

  while (words.size < agents + extra) {
    words.add(`${below(agents)}>${below(agents)}`);
  }

  return graph([...words].join(" "));
}

const dot = (point, size) => around(point, { width: size, height: size });

function assertApart({ boxes, courses, width, height }) {
  const labels = courses
    .filter(({ label }) => label)
    .map(({ label }) => around(label));
  const all = [...boxes.values(), ...labels];

  for (const box of boxes.values()) {
    assert.ok(box.x >= 0 && box.x + box.width <= width, "within the width");
    assert.ok(box.y >= 0 && box.y + box.height <= height, "within the height");
  }

  all.forEach((box, i) =>
    assert.ok(!all.slice(0, i).some((b) => overlap(b, box)), "no overlap"),
  );
}

function assertSound({ nodes, edges }, options) {
  const result = layout(nodes, edges, options);
  const boxes = [...result.boxes.values()];

  assert.equal(boxes.length, nodes.length);
  assertApart(result);

  edges.forEach(({ from, to }, i) => {
    const { points } = result.courses[i];
    const through = samples(result.courses[i]).some((point) =>
      boxes.some((box) => overlap(box, dot(point, 0))),
    );

    assert.ok(overlap(result.boxes.get(from), dot(points[0], 1)), "its start");
    assert.ok(overlap(result.boxes.get(to), dot(points.at(-1), 1)), "its end");
    assert.ok(!through, `${from}>${to} goes round the nodes`);
  });

  return result;
}

test("the entry comes first, and a callee after its caller", () => {
  const mesh = graph("b>c a>b in>a a>c lone>c");
  const { boxes, courses } = assertSound(mesh);

  for (const { from, to } of [...mesh.edges, { from: "in", to: "lone" }]) {
    assert.ok(boxes.get(from).x < boxes.get(to).x, `${from} before ${to}`);
  }

  assert.ok(courses.every(({ back, label }) => !back && label));
});

test("a cycle goes back at its far end", () => {
  const { courses } = assertSound(graph("c>a b>c b>a a>b in>a b>b"));

  assert.deepEqual(
    courses.map(({ back }) => back),
    [true, false, true, false, false, false],
  );
  assert.ok(courses.every(({ label }) => label));
});

test("a cycle needs no entry", () => {
  const { courses } = assertSound(graph("a>b b>c c>a"));

  assert.equal(courses.filter(({ back }) => back).length, 1);
});

test("a weak edge is the one to go back", () => {
  const mesh = graph("in>a in>b a>b b>a");

  for (const weak of [2, 3]) {
    const edges = mesh.edges.map((edge, i) => ({ ...edge, weak: i === weak }));
    const { courses } = assertSound({ ...mesh, edges });

    assert.equal(
      courses.findIndex(({ back }) => back),
      weak,
    );
  }
});

test("edges that need not cross do not", () => {
  // In the order of the walk, "a" and "c" would have "b" between them.
  const mesh = graph("in>a in>b in>c a>x b>y c>x a>z y>p x>q z>q");
  const { courses } = assertSound(mesh);

  for (const { points: a } of courses) {
    for (const { points: b } of courses) {
      const [start, end] = [0, -1].map((i) => a.at(i).y - b.at(i).y);

      assert.ok(a.at(-1).x !== b.at(-1).x || start * end >= 0);
    }
  }
});

test("nodes with no edges are set in rows", () => {
  const names = Array.from({ length: 40 }, (_, i) => `agent${i}`);
  const { width, height } = assertSound(graph(`${names.join(" ")} a>a`));

  assert.ok(width > height && width < 5 * height);
  assert.equal(layout([], []).boxes.size, 0);
});

test("any name will do", () => {
  assertSound(graph("in>__proto__ __proto__>constructor constructor>0"));
});

test("40 agents, across and downward", () => {
  for (let seed = 1; seed <= 4; seed++) {
    const mesh = tangle(40, 10 * seed, seed);

    assert.deepEqual(assertSound(mesh), layout(mesh.nodes, mesh.edges));
    assertSound(mesh, { downward: true, gap: 64 });
  }
});

test("1,000 agents, and a chain as long", () => {
  const chain = Array.from({ length: 1000 }, (_, i) => `${i}>${i + 1}`);

  for (const { nodes, edges } of [
    tangle(1000, 300, 1),
    graph(chain.join(" ")),
  ]) {
    const result = layout(nodes, edges);

    assert.equal(result.courses.length, edges.length);
    assertApart(result);
  }
});
