// Times, as the console writes them.

import assert from "node:assert/strict";
import test from "node:test";

import { relative } from "../../src/console/lib/format.mjs";

test("a deadline that is hours away keeps its minutes", (t) => {
  t.mock.method(Date, "now", () => 0);

  assert.equal(relative(4 * 3600_000 - 5000), "in 3h 59m");
  assert.equal(relative(90_000), "in 1m");
  assert.equal(relative(-4 * 3600_000 - 90_000), "4h ago");
});
