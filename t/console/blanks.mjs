// Padding in a handoff, which must not hide what follows it.

import assert from "node:assert/strict";
import test from "node:test";

import { squeeze } from "../../src/console/lib/blanks.mjs";

test("a long run of blanks becomes its count", () => {
  for (const blank of ["\n", " ", "\u00a0", "\u2800"]) {
    assert.equal(squeeze(`a${blank.repeat(99)}b`), "a ⟨99 blanks⟩ b");
  }

  assert.equal(squeeze("a\n \n \n \nb"), "a ⟨7 blanks⟩ b");
});

test("paragraphs and indentation stay", () => {
  const text = "Dear Ada,\r\n\r\nsee:\n\n\n        return 1;\n";

  assert.equal(squeeze(text), text);
});
