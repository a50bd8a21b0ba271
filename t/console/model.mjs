// How the console's graph joins the policy and the traffic.

import assert from "node:assert/strict";
import test from "node:test";

import { model, title } from "../../src/console/graph/model.mjs";

const TIME = "2026-03-02T09:00:00.000Z";

const agent = (name, more) => ({ name, fallback: [], backup: null, ...more });

const MESH = {
  open: false,
  entry_points: [
    { name: "web", target: "writer" },
    { name: "mail", target: "writer" },
  ],
  agents: [
    agent("writer", { fallback: [{ agent: "intern" }, { defer: true }] }),
    ...["critic", "intern", "boss"].map((name) => agent(name)),
  ],
  edges: [
    { from: "writer", to: "critic", condition: "a" },
    { from: "writer", to: "critic", condition: "b" },
    { from: "boss", to: "*" },
  ],
};

function row(caller, agent, counts, more) {
  const total = { admitted: 0, refused: 0, waiting: 0, failed: 0, ...counts };

  return {
    caller,
    agent,
    mode: "enforce",
    total,
    per_minute: total,
    refusals: {},
    last_call: TIME,
    last_refusal: null,
    ...more,
  };
}

// By "from>to".
function edges(rows, mesh = MESH) {
  const found = model(mesh, [], { time: TIME, edges: rows }).edges;

  return Object.fromEntries(
    found.map((edge) => [`${title(edge.from)}>${title(edge.to)}`, edge]),
  );
}

test("rules between the same two are one edge, and * is none", () => {
  const got = edges([]);

  assert.deepEqual(
    Object.entries(got).map(([name, e]) => [name, e.kind, e.rules.length]),
    [
      ["web, mail>writer", "declared", 2],
      ["writer>critic", "declared", 2],
      ["writer>intern", "standby", 0],
    ],
  );
});

test("traffic adds the edges that the policy does not spell out", () => {
  const got = edges([
    row("boss", "critic", { admitted: 1 }),
    row(
      "critic",
      "intern",
      { refused: 2 },
      { refusals: { RouteNotAllowed: 2 } },
    ),
    row(null, null, { refused: 1 }, { refusals: { UnknownAgent: 1 } }),
  ]);

  assert.equal(got["boss>critic"].kind, "wildcard");
  assert.equal(got["critic>intern"].kind, "undeclared");
  assert.equal(got["critic>intern"].refusals.get("RouteNotAllowed"), 2);
  assert.equal(got["outside>unknown agent"].total.refused, 1);
});

test("with no entry points, any entry call is allowed", () => {
  const open = { ...MESH, open: true, entry_points: [] };
  const got = edges([row(null, "critic", { admitted: 1 })], open);

  assert.equal(got["outside>critic"].kind, "wildcard");
});

test("a fallback's calls are on the edge to it", () => {
  const got = edges([row(null, "intern", { admitted: 3 })]);

  assert.equal(got["writer>intern"].total.admitted, 3);
  assert.equal(got["outside>intern"], undefined);
});

test("what was only observed is not refused", () => {
  const got = edges([
    row("writer", "critic", { admitted: 1, refused: 2 }),
    row("writer", "critic", { admitted: 4, refused: 8 }, { mode: "observe" }),
  ]);

  assert.deepEqual(got["writer>critic"].total, {
    admitted: 5,
    refused: 2,
    waiting: 0,
    failed: 0,
    observed: 8,
  });
});

test("a compensation goes along an edge that is declared", () => {
  const agents = [agent("shop", { compensate: "refunds" }), agent("refunds")];
  const mesh = { ...MESH, agents, entry_points: [], edges: [] };
  const got = edges([row("shop", "refunds", { admitted: 1 })], mesh);
  const { role, total } = got["shop>refunds"];

  assert.deepEqual([role, total.admitted], ["compensator", 1]);
});

test("a learned rate goes on its edge, and makes no edge or node", () => {
  const known = { caller: "writer", agent: "critic", dropped: true };
  const stray = { caller: "gone", agent: "critic" };
  const traffic = { time: TIME, edges: [] };
  const { nodes, edges } = model(MESH, [], traffic, [known, stray]);

  assert.deepEqual(
    edges.filter((e) => e.learned).map((e) => [e.to.name, e.learned]),
    [["critic", known]],
  );
  assert.equal(nodes.length, model(MESH, [], traffic).nodes.length);
});
