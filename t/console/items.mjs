// The order of the console's inbox, its decisions, and the grants it proposes.

import assert from "node:assert/strict";
import test from "node:test";

import {
  byUrgency,
  choices,
  jointChoices,
  labelOf,
} from "../../src/console/views/items.mjs";
import { grantFields, grants } from "../../src/console/views/limits.mjs";

test("the overdue come first, then deadlines, then what has none", () => {
  const item = (id, priority, hour, overdue = false) => ({
    id,
    priority,
    overdue,
    deadline: hour && `2026-03-02T${hour}:00:00.000Z`,
  });
  const items = [
    item("1", "P1", null),
    item("2", "P1", 12),
    item("3", "P3", 11),
    item("10", "P2", 10, true),
    item("9", "P2", 23, true),
    item("11", "P1", null, true),
  ];

  assert.deepEqual(
    byUrgency(items).map(({ id }) => id),
    ["11", "9", "10", "3", "2", "1"],
  );
});

test("an item offers only what means something for its kind", () => {
  const verbs = (item) => Object.keys(choices(item)).join(" ");

  assert.equal(verbs({ kind: "pause" }), "approve reject escalate");
  assert.equal(verbs({ kind: "queue", previous: "4" }), "approve reject");
  assert.equal(verbs({ kind: "question" }), "");
  assert.equal(verbs({ kind: "escalation", code: "CircuitOpen" }), "resolve");
  assert.equal(
    verbs({ kind: "escalation", code: "ChainCapExceeded" }),
    "approve resolve",
  );
});

function proposed(session, limits) {
  const granted = { hops: 0, calls: 0, tokens: 0, ...session.granted };
  const fields = grantFields(
    { hops: 0, calls: 0, tokens: 0, ...session, granted },
    limits,
  );

  return Object.fromEntries(fields.map(({ name, value }) => [name, value]));
}

test("a grant is proposed for what is spent, and asked for what is limited", () => {
  const limits = {
    max_chain_events: 50,
    max_agent_calls: null,
    token_budget: 1000,
  };

  assert.deepEqual(proposed({ cause: "ChainCapExceeded", hops: 50 }, limits), {
    hops: "25",
    tokens: "",
  });
  assert.deepEqual(
    proposed({ cause: "Operator", hops: 50, granted: { hops: 10 } }, limits),
    { hops: "", tokens: "" },
  );
});

test("it covers what was overspent", () => {
  assert.deepEqual(
    proposed(
      { cause: "TokenBudgetExceeded", tokens: 4000 },
      { token_budget: 1000 },
    ),
    { tokens: "3500" },
  );
});

test("hops that are counted by the turn are not taken for overspent", () => {
  const limits = { max_chain_events: 10, chain_scope: "turn" };

  assert.deepEqual(proposed({ cause: "Operator", hops: 900 }, limits), {
    hops: "",
  });
  assert.deepEqual(proposed({ cause: "ChainCapExceeded", hops: 900 }, limits), {
    hops: "5",
  });
});

test("an empty field grants nothing", () => {
  assert.equal(
    JSON.stringify(grants({ hops: "7", calls: "", reason: "9" })),
    '{"hops":7}',
  );
});

test("a cap is not approved in a batch, which has no grants", () => {
  const joint = (kind, code) => jointChoices({ kind, code });

  assert.deepEqual(joint("escalation", "ChainCapExceeded"), ["resolve"]);
  assert.deepEqual(joint("pause", "ReviewRequested"), ["approve", "reject"]);
  assert.deepEqual(joint("question", "ReviewRequested"), []);
});

test("a doubted step has three choices, and is decided alone", () => {
  const item = { kind: "escalation", code: "StepUnknown" };

  assert.deepEqual(
    Object.keys(choices(item)).map((verb) => [verb, labelOf(item, verb)]),
    [
      ["approve", "Send it again"],
      ["resolve", "It was done"],
      ["reject", "Fail the step"],
    ],
  );
  assert.deepEqual(jointChoices(item), []);
  assert.equal(labelOf({ kind: "pause" }, "approve"), "Approve");
});
