// The two judges of a mesh file: the JSON Schema, and "meshctl check".

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";

import Ajv from "ajv";
import YAML from "yaml";

import { MESHCTL, read } from "./product.mjs";

export const schema = JSON.parse(read("docs/mesh.schema.json"));

// Editors know these, and other validators pass over them.
const HINTS = [
  "deprecationMessage",
  "doNotSuggest",
  "errorMessage",
  "patternErrorMessage",
];

const validate = new Ajv({ keywords: HINTS, strictTypes: false }).compile(
  schema,
);

/** The schema's complaints; empty if it has none. */
export function schemaErrors(text) {
  return validate(YAML.parse(text, { merge: true }))
    ? ""
    : JSON.stringify(validate.errors);
}

/** The loader's complaints; empty if it loads the file. */
export function loaderErrors(file, env = {}) {
  const { status, stderr } = spawnSync(MESHCTL, ["check", file], {
    env: { ...process.env, ...env },
    encoding: "utf8",
  });

  assert.ok(status === 0 || stderr.startsWith(`${file}:`), stderr);

  return status === 0 ? "" : stderr;
}
