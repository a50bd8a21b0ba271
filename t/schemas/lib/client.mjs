// A client that knows only an OpenAPI description, and holds every request and
// every reply to it.

import assert from "node:assert/strict";

import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import YAML from "yaml";

import { follow, read } from "./product.mjs";

// A longer enumeration is compared with the product's table instead.
const MOST_SAMPLES = 8;

/** The JSON texts in a body that is a sequence of them. */
const SPLITTERS = {
  "application/x-ndjson": (text) => text.split("\n").filter(Boolean),
  "text/event-stream": (text) => text.match(/(?<=^data: ).*(?=\n)/gm) ?? [],
};

export class Description {
  #ajv = addFormats(new Ajv({ strictTypes: false, inlineRefs: false }));
  #validators = new Map();

  /** The fields and the answers that nothing has shown to be real so far. */
  unseen = new Set();

  constructor(file) {
    this.document = YAML.parse(read(file));
    this.schemas = this.document.components.schemas;
    this.operations = new Map();

    for (const [path, item] of Object.entries(this.document.paths)) {
      for (const [method, operation] of Object.entries(item)) {
        this.#addOperation(path, method.toUpperCase(), operation);
      }
    }

    this.#ajv.addKeyword({
      keyword: "place",
      validate: (place) => this.unseen.delete(place) || true,
    });

    for (const [name, schema] of Object.entries(this.schemas)) {
      this.#ajv.addSchema(this.#tighten(schema, name), name);
    }
  }

  #addOperation(path, method, operation) {
    const id = operation.operationId;
    const body = operation.requestBody?.content["application/json"].schema;

    assert.ok(!this.operations.has(id), `${id} occurs once`);

    this.operations.set(id, {
      ...operation,
      path,
      method,
      parameters: (operation.parameters ?? []).map((p) => this.follow(p)),
      body,
      fields: this.follow(body)?.properties ?? {},
    });

    for (const status of Object.keys(operation.responses)) {
      if (status < 400) {
        this.unseen.add(`${id} ${status}`);
      }
    }
  }

  follow(node) {
    return follow(this.document, node);
  }

  // The description lets replies grow, for the sake of clients.  The copy that
  // is tested allows no field that it does not name.
  #tighten(schema, place) {
    const copy = { ...schema };

    if (schema.$ref) {
      copy.$ref = schema.$ref.split("/").pop();
    }

    for (const key of ["allOf", "anyOf", "oneOf"].filter((k) => schema[k])) {
      copy[key] = schema[key].map((part) => this.#tighten(part, place));
    }

    if (schema.propertyNames) {
      copy.propertyNames = this.#tighten(schema.propertyNames, place);
    }

    if (schema.items) {
      copy.items = this.#close(schema.items, place);
    }

    for (const [key, field] of Object.entries(schema.properties ?? {})) {
      const inner = `${place}.${key}`;

      this.unseen.add(inner);
      copy.properties = {
        ...copy.properties,
        [key]: { ...this.#close(field, inner), place: inner },
      };
    }

    return copy;
  }

  #close(schema, place) {
    const isAnyJson = !["type", "$ref", "anyOf", "oneOf"].some(
      (key) => key in schema,
    );

    return isAnyJson
      ? schema
      : { ...this.#tighten(schema, place), unevaluatedProperties: false };
  }

  check(schema, value, what) {
    const key = JSON.stringify(schema);

    if (!this.#validators.has(key)) {
      this.#validators.set(key, this.#ajv.compile(this.#close(schema, what)));
    }

    const validate = this.#validators.get(key);

    if (!validate(value)) {
      assert.fail(`${what}: ${JSON.stringify([validate.errors, value])}`);
    }
  }

  /** The values that the description suggests for a parameter or a field. */
  samples(node) {
    const schema = this.follow(node);
    const samples =
      schema.examples ??
      schema.enum?.slice(0, MOST_SAMPLES) ??
      (schema.items && [this.samples(schema.items)]) ??
      (schema.type === "boolean" ? [true] : [schema.default]);

    assert.notEqual(samples[0], undefined, JSON.stringify(node));

    return samples;
  }
}

/** Reads a stream up to its first whole frame with data, and hangs up. */
async function firstFrames(reply) {
  const reader = reply.body.getReader();
  const decoder = new globalThis.TextDecoder();
  let text = "";

  while (!/^data: .*\n/m.test(text)) {
    const { value, done } = await reader.read();

    assert.ok(!done, "the stream goes on");
    text += decoder.decode(value, { stream: true });
  }

  await reader.cancel();

  return text;
}

export class Client {
  constructor(description, base, headers = {}) {
    Object.assign(this, { description, base, headers });
  }

  with(headers) {
    return new Client(this.description, this.base, {
      ...this.headers,
      ...headers,
    });
  }

  /** Sends an operation, and gives its status, headers and parsed body. */
  async send(id, { body, ...values } = {}) {
    const operation = this.description.operations.get(id);

    for (const { name, schema } of operation.parameters) {
      if (name in values) {
        this.description.check(schema, values[name], `${id} ${name}`);
      }
    }

    if (body !== undefined) {
      this.description.check(operation.body, body, `${id} body`);
    }

    return this.force(id, { body, ...values });
  }

  /** The same for a request that the description need not allow. */
  async force(id, { body, method, ...values } = {}) {
    const operation = this.description.operations.get(id);
    const headers = { ...this.headers };
    const query = new globalThis.URLSearchParams();
    let path = operation.path;

    for (const [name, value] of Object.entries(values)) {
      const parameter = operation.parameters.find((p) => p.name === name);

      if (parameter?.in === "path") {
        path = path.replace(`{${name}}`, value);
      } else if (parameter?.in === "header") {
        headers[name] = value;
      } else {
        assert.ok(!Array.isArray(value) || parameter.explode === false);
        query.set(name, value);
      }
    }

    const reply = await fetch(`${this.base}${path}?${query}`, {
      method: method ?? operation.method,
      headers,
      body: JSON.stringify(body),
    });

    return this.#read(operation, reply);
  }

  /** Sends an operation that must succeed, and gives its body. */
  async ok(id, values) {
    const { status, body } = await this.send(id, values);

    assert.ok(status < 300, JSON.stringify([id, values, body]));

    return body;
  }

  async #read({ operationId, responses }, reply) {
    const { description } = this;
    const { status, headers } = reply;
    const what = `${operationId} ${status}`;
    const response = description.follow(
      responses[status === 405 ? "default" : status],
    );

    assert.ok(response, `${what} is described`);
    description.unseen.delete(what);

    for (const [name, { required }] of Object.entries(response.headers ?? {})) {
      assert.ok(!required || headers.has(name), `${what} has ${name}`);
    }

    for (const name of headers.keys()) {
      assert.ok(
        !name.startsWith("mesh-") ||
          Object.keys(response.headers ?? {}).some(
            (known) => known.toLowerCase() === name,
          ),
        `${what} describes ${name}`,
      );
    }

    const body = response.content && (await this.#body(response, reply, what));

    return { status, headers, body };
  }

  async #body({ content }, reply, what) {
    const [type] = reply.headers.get("Content-Type").split(";");
    const media = content[type];

    assert.ok(media, `${what} may be ${type}`);

    const text = await (type === "text/event-stream"
      ? firstFrames(reply)
      : reply.text());

    if (type in SPLITTERS) {
      const items = SPLITTERS[type](text).map((item) => JSON.parse(item));

      for (const item of items) {
        this.description.check(media["x-item-schema"], item, what);
      }

      return items;
    }

    const body = type.endsWith("json") ? JSON.parse(text) : text;

    this.description.check(media.schema, body, what);

    return body;
  }
}
