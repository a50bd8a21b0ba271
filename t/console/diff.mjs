// What the console says that a correction changes.

import assert from "node:assert/strict";
import test from "node:test";

import { Raw } from "../../src/console/lib/json.mjs";
import {
  comparable,
  diff,
  repeatedKey,
} from "../../src/console/views/diff.mjs";

const changes = (before, after) =>
  diff(new Raw(before), new Raw(after)).map((change) => [
    change.path,
    change.before?.text,
    change.after?.text,
  ]);

test("layout, the order of fields and escapes are no change", () => {
  assert.deepEqual(
    changes(
      '{"a":[1,{}],"b":"é","c":null}',
      '{ "c": null, "b": "\\u00e9",\n"a": [ 1, { } ] }',
    ),
    [],
  );
});

test("a field is changed, removed or added, by its path", () => {
  assert.deepEqual(
    changes(
      '{"to":{"iban":"A"},"rows":[{"n":1}],"x":1}',
      '{"to":{"iban":"B"},"rows":[{"n":2}],"y":null}',
    ),
    [
      ["to.iban", '"A"', '"B"'],
      ["rows[0].n", "1", "2"],
      ["x", "1", undefined],
      ["y", undefined, "null"],
    ],
  );
});

test("numbers that parse alike are told apart", () => {
  assert.deepEqual(changes("[9007199254740992]", "[9007199254740993]"), [
    ["[0]", "9007199254740992", "9007199254740993"],
  ]);
});

test("another type is a change", () => {
  for (const pair of [
    ["1", '"1"'],
    ["[]", "{}"],
    ["null", "{}"],
    ["true", "false"],
  ]) {
    assert.deepEqual(changes(...pair), [["", ...pair]]);
  }
});

test("an element that is taken out or put in leaves the others alone", () => {
  assert.deepEqual(changes("[1,2,3,4]", "[1,3,4]"), [["[1]", "2", undefined]]);
  assert.deepEqual(changes("[1,2]", "[0,1,2]"), [["[0]", undefined, "0"]]);
});

test("a key cannot pass for a path, nor hide as a prototype", () => {
  assert.deepEqual(
    changes("{}", '{"a.b":1,"":2,"__proto__":3}').map(([path]) => path),
    ['["a.b"]', '[""]', "__proto__"],
  );
});

test("a change is found at any depth", () => {
  const deep = (n) => "[".repeat(2000) + n + "]".repeat(2000);

  assert.equal(changes(deep(1), deep(2)).length, 1);
  assert.equal(changes(deep(1), deep(" 1")).length, 0);
});

test("a key that is there twice is found, however it is spelled", () => {
  assert.equal(repeatedKey(new Raw('{"a":[{"n":1,"\\u006e":2}]}')), "a[0].n");
  assert.equal(repeatedKey(new Raw('{"n":{"n":1},"m":[1,1]}')), undefined);
});

test("a handoff that came as text is compared only if it is unambiguous", () => {
  const text = (body) =>
    comparable({
      handoff: new Raw(JSON.stringify(body)),
      handoff_format: "text",
    });
  const huge = '{"n":123456789012345678901234567890}';

  assert.equal(text(huge).text, huge);
  assert.equal(text('{"n":1,"n":2}'), undefined);
  assert.equal(text("pay them"), undefined);
  assert.equal(comparable({ handoff: null, handoff_format: null }), undefined);
});
