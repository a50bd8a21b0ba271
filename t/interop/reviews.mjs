// Calls that wait for a person, with every client.

import assert from "node:assert/strict";
import test from "node:test";

import { A2A } from "./lib/a2a.mjs";
import { MCP } from "./lib/mcp.mjs";
import { BOUNDED, stage, until } from "./lib/rig.mjs";

const LARGE = { amount: 20000, to: 'Café "du" Quai' };

/** Runs `steps` with an agent whose large amounts get that review. */
function each(name, review, steps) {
  for (const kit of [...A2A, ...MCP]) {
    test(`${kit.name}: ${name}`, BOUNDED, async (t) =>
      steps({
        kit,
        ...(await stage(t, kit, {
          agent: { review: { when: "amount > 10000", ...review } },
          headers: { "Mesh-Session": "one" },
        })),
      }),
    );
  }
}

/** The ticket in a ReviewPending, wherever its SDK has put the details. */
async function ticketOf(call) {
  const error = await call.then(assert.fail, (thrown) => thrown);

  assert.match(error.message, /ReviewPending/);

  const all = JSON.stringify({ ...error, message: error.message });
  const [, ticket] = all.match(/ticket\W+([\w-]{40})/) ?? assert.fail(all);

  return ticket;
}

each("a held call passes once approved", { hold: "1h" }, async (staged) => {
  const { gw, client, inputs, kit } = staged;
  const small = { amount: 1 };

  assert.deepEqual(await client.call(small), small);

  const held = client.call(LARGE);

  await until("it is held", async () => (await gw.admin("inbox")).items[0]);

  assert.deepEqual(inputs, [small]);
  assert.deepEqual((await gw.admin("inbox/1")).handoff, {
    ...LARGE,
    ...(kit.protocol === "mcp" && { _tool: "write" }),
  });

  await gw.decide("approve");

  assert.deepEqual(await held, LARGE);
  assert.deepEqual(inputs, [small, LARGE]);
});

each("a rejection has its reviewer's words", { hold: "1h" }, async (staged) => {
  const { gw, client, inputs } = staged;

  await Promise.all([
    assert.rejects(client.call(LARGE), /ReviewRejected: .*Too much/),
    gw.decide("reject", { message: "Too much." }),
  ]);

  assert.deepEqual(inputs, []);
});

// The client gives each call a new JSON-RPC id, and a new message id.
each("a call sent again attaches to its item", { hold: 0 }, async (staged) => {
  const { gw, client, inputs } = staged;
  const ticket = await ticketOf(client.call(LARGE));

  assert.equal(await ticketOf(client.call(LARGE)), ticket);

  await gw.decide("approve");

  assert.notEqual(
    await ticketOf(client.call({ ...LARGE, amount: 20001 })),
    ticket,
  );
  assert.deepEqual(await client.call(LARGE), LARGE);

  await until(
    "its reply is kept",
    async () => (await gw.admin("inbox/1")).outcome === "done",
  );

  assert.deepEqual(await client.call(LARGE), LARGE);
  assert.deepEqual(inputs, [LARGE]);
});

each("the server sees the correction", { hold: "1h" }, async (staged) => {
  const { gw, client, inputs } = staged;
  const correction = { amount: 9, note: "Halved,\nthen halved again." };

  for (const send of [client.call, (input) => client.stream(input, () => {})]) {
    const [output] = await Promise.all([
      send({ ...LARGE, after: inputs.length }),
      gw.decide("approve", { correction }),
    ]);

    assert.deepEqual(output, correction);
  }

  assert.deepEqual(inputs, [correction, correction]);
});

each("a reviewer edits what is shown", { hold: "1h" }, async (staged) => {
  const { gw, client, inputs } = staged;
  const held = client.call(LARGE);

  await until("it is held", async () => (await gw.admin("inbox")).items[0]);

  const { handoff } = await gw.admin("inbox/1");

  await gw.decide("approve", { correction: { ...handoff, amount: 9 } });
  await held;

  assert.deepEqual(inputs, [{ ...LARGE, amount: 9 }]);
});

each("a queue gives a ticket", { pattern: "queue" }, async (staged) => {
  const { gw, client, inputs } = staged;
  const ticket = await ticketOf(client.call(LARGE));

  assert.equal((await gw.ticket(ticket)).status, "pending");
  assert.deepEqual(inputs, []);

  await gw.decide("approve");

  const { reply } = await until("it is delivered", async () => {
    const shown = await gw.ticket(ticket);
    return shown.status === "delivered" && shown;
  });

  assert.ok([200, 201].includes(reply.status));
  assert.match(JSON.stringify(reply.body), /20000/);
  assert.deepEqual(inputs, [LARGE]);
});
