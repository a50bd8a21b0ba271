// What holds for every client, whatever its protocol.

import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import test from "node:test";

import { A2A } from "./lib/a2a.mjs";
import { MCP } from "./lib/mcp.mjs";
import { BOUNDED, stage, stageHop } from "./lib/rig.mjs";

const DRAFT = { text: 'Café "du" Quai\n', words: 3 };
const CONTRACT = { yields: { approved: "boolean" }, enforce_yields: true };

function each(name, steps, kits = [...A2A, ...MCP]) {
  for (const kit of kits) {
    test(`${kit.name}: ${name}`, BOUNDED, (t) => steps(t, kit));
  }
}

/** The setting by which work that throws is the agent's failure. */
const counting = (kit) =>
  kit.protocol === "mcp" ? { count_tool_errors: true } : {};

each("conditions see the data part, or the arguments", async (t, kit) => {
  const { client, inputs } = await stageHop(t, kit, "order.total < 100");
  const small = { order: { total: 99 } };

  assert.deepEqual(await client.call(small), small);
  await assert.rejects(
    client.call({ order: { total: 100 } }),
    /ConditionNotMet/,
  );
  await assert.rejects(client.call({}), /ConditionNotMet/);
  assert.deepEqual(inputs, [small]);
});

each("a refusal shows with its code, on streams too", async (t, kit) => {
  const { client, inputs } = await stageHop(t, kit, "approved");

  await assert.rejects(client.call({ approved: false }), (error) => {
    assert.match(error.message, /ConditionNotMet: .*approved/);

    if (kit.binding !== "HTTP+JSON") {
      const { envelopeCode, errorResponse, code } = error;
      assert.equal(envelopeCode ?? errorResponse?.error.code ?? code, -31001);
    }

    return true;
  });

  await assert.rejects(
    client.stream({ approved: false }),
    /ConditionNotMet: .*approved/,
  );
  assert.deepEqual(inputs, []);
});

each(
  "streamed events arrive one by one",
  async (t, kit) => {
    const steps = ["one", "two", "three"];
    const [arrivals, seen] = [new EventEmitter(), []];

    // The agent sends no event until the client has had the one before.
    const { gw, client } = await stage(t, kit, {
      server: "proxy_buffering on; proxy_ignore_headers X-Accel-Buffering;",
      agent: { idempotent: true },
      async work(input, progress) {
        for (const step of steps) {
          await Promise.all([once(arrivals, step), progress(step)]);
        }

        return input;
      },
    });

    const output = await client.stream(DRAFT, (step) => {
      seen.push(step);
      arrivals.emit(step);
    });

    assert.deepEqual(seen, steps);
    assert.deepEqual(output, DRAFT);
    assert.equal((await gw.events("mesh.call.completed")).length, 1);
  },
  [...A2A, ...MCP].filter((kit) => !kit.neverStreams),
);

each("a fixed response stands in as a success", async (t, kit) => {
  const { gw, client, inputs } = await stage(t, kit, {
    agent: { fallback: [{ response: DRAFT }] },
  });

  await gw.admin("agents/writer/open", "POST");

  assert.deepEqual(await client.call({}), DRAFT);
  assert.deepEqual(await client.stream({}), DRAFT);
  assert.deepEqual(inputs, []);
});

each("enforce_yields asks again, and then refuses", async (t, kit) => {
  const answers = ["perhaps", true, "no", "never"];

  const { client, inputs } = await stage(t, kit, {
    agent: { ...CONTRACT, enforce_yields_retry: 1 },
    work: () => ({ approved: answers.shift() }),
  });

  // A task's history repeats this input, which would keep the contract.
  assert.deepEqual(await client.call({ approved: false }), { approved: true });

  const { _rerun_context: context, ...rest } = inputs[1];

  assert.deepEqual(rest, inputs[0]);
  assert.deepEqual(context.previous_output, { approved: "perhaps" });
  assert.match(context.error, /approved/);

  await assert.rejects(client.call({}), /YieldContractFailure/);
  assert.equal(inputs.length, 4);
});

each(
  "a failure under HTTP 200 is retried",
  async (t, kit) => {
    let failures = 2;

    const { gw, client, inputs } = await stage(t, kit, {
      agent: { idempotent: true, ...counting(kit) },
      work: (input) => (failures-- > 0 ? assert.fail("not yet") : input),
    });

    assert.deepEqual(await client.call(DRAFT), DRAFT);
    assert.deepEqual(inputs, [DRAFT, DRAFT, DRAFT]);
    assert.equal((await gw.events("mesh.call.completed"))[0].attempts, 3);
  },

  // A stream is never retried once it has begun.
  [...A2A, ...MCP].filter((kit) => !kit.alwaysStreams),
);

each("a 503 is retried", async (t, kit) => {
  const { client, writer, inputs } = await stage(t, kit, {
    agent: { idempotent: true },
  });

  writer.outages = 2;

  assert.deepEqual(await client.call(DRAFT), DRAFT);
  assert.equal(writer.outages, 0);
  assert.deepEqual(inputs, [DRAFT]);
});

each("a repeated Idempotency-Key gets the first reply", async (t, kit) => {
  let runs = 0;

  const { gw, client } = await stage(t, kit, {
    headers: { "Idempotency-Key": "order-17" },
    work: () => ({ run: ++runs }),
  });

  assert.deepEqual(await client.call(DRAFT), { run: 1 });
  await gw.settled("status");

  // The client gives this one a new JSON-RPC id and a new message id.
  assert.deepEqual(await client.call(DRAFT), { run: 1 });

  await assert.rejects(client.call({ other: 1 }), /IdempotencyKeyReused/);
  assert.equal(runs, 1);
});
