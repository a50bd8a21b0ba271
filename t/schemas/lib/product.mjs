// The files under test, and the product's own word on what they describe.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

const BUILD = resolve(ROOT, process.env.BUILD ?? "build");

export const MESHCTL = process.env.TEST_MESHCTL ?? resolve(BUILD, "meshctl");

const printed = (program) =>
  JSON.parse(execFileSync(resolve(BUILD, "schemas", program)));

/** What routes.c and keys.c print. */
export const tables = { ...printed("routes"), file: printed("keys") };

export function read(file) {
  return readFileSync(resolve(ROOT, file), "utf8");
}

/** Asserts that two lists have the same members. */
export function same(described, real, what) {
  const [ours, theirs] = [new Set(described), new Set(real)];

  assert.deepEqual(
    {
      what,
      missing: [...theirs].filter((member) => !ours.has(member)),
      extra: [...ours].filter((member) => !theirs.has(member)),
    },
    { what, missing: [], extra: [] },
  );
}

/** What a node of a document stands for, if it is a `$ref`. */
export function follow(document, node) {
  return node?.$ref
    ? node.$ref
        .split("/")
        .slice(1)
        .reduce((parent, key) => parent[key], document)
    : node;
}
