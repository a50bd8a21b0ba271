// Which view a URL of the console names.

import assert from "node:assert/strict";
import test from "node:test";

import { match } from "../../src/console/routes.mjs";

function view(...path) {
  const route = { path, params: {}, query: {} };

  return match(route) && route.params;
}

test("an id goes to its view as it is", () => {
  assert.deepEqual(view("inbox", "17"), { id: "17" });
  assert.deepEqual(view("sessions", "order:17"), { id: "order:17" });
  assert.deepEqual(view("inbox", "stats"), {});
});

test("another route of the API is not taken for an item or a letter", () => {
  assert.equal(view("inbox", "feedback"), null);
  assert.equal(view("inbox", "17", "decision"), null);
  assert.equal(view("dead-letters", "groups"), null);
});
