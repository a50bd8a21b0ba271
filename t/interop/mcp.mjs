// MCP's tools, errors and connections.

import assert from "node:assert/strict";
import test from "node:test";

import { MCP } from "./lib/mcp.mjs";
import { BOUNDED, stage, stageHop } from "./lib/rig.mjs";

const DRAFT = { text: "Done." };

function each(name, steps) {
  for (const kit of MCP) {
    test(`${kit.name}: ${name}`, BOUNDED, (t) => steps(t, kit));
  }
}

async function failFiveTimes(t, kit, agent) {
  const staged = await stage(t, kit, {
    agent,
    work: (input) => (input.text ? input : assert.fail("no text")),
  });

  for (let n = 0; n < 5; n++) {
    await assert.rejects(staged.client.call({}), /tool failed: no text/);
  }

  return staged;
}

each("connecting and listing spend no budget", async (t, kit) => {
  const { gw, client } = await stage(t, kit, {
    headers: { "Mesh-Session": "one" },
    policy: { manager: { coordination_rules: { max_agent_calls: 1 } } },
  });

  assert.equal((await client.sdk.listTools()).tools.length, 2);
  assert.deepEqual(await client.call(DRAFT), DRAFT);
  await assert.rejects(client.call(DRAFT), /CallLimitExceeded/);
  assert.equal((await gw.events("mesh.call.admitted")).length, 1);
});

each("conditions see _tool, which no argument can forge", async (t, kit) => {
  const { client, inputs } = await stageHop(t, kit, "_tool == 'write'");

  assert.deepEqual(await client.call(DRAFT, "write"), DRAFT);
  await assert.rejects(client.call(DRAFT, "erase"), /ConditionNotMet/);
  await assert.rejects(
    client.call({ _tool: "write" }, "erase"),
    /ConditionNotMet|BadRequest/,
  );
  assert.deepEqual(inputs, [DRAFT]);
});

each("after a refusal the connection still works", async (t, kit) => {
  const { client } = await stageHop(t, kit, "text == 'Done.'");

  await assert.rejects(client.call({ text: "" }), (error) => {
    assert.equal(error.data.code, "ConditionNotMet");
    return true;
  });

  assert.equal((await client.sdk.listTools()).tools.length, 2);
  assert.deepEqual(await client.call(DRAFT), DRAFT);
});

each("a tool's isError does not open the breaker", async (t, kit) => {
  const { gw, client } = await failFiveTimes(t, kit, {});

  assert.deepEqual(
    (await gw.events("mesh.call.failed")).map(({ code }) => code),
    Array(5).fill("CallRejected"),
  );
  assert.equal((await gw.breaker("writer")).state, "closed");
  assert.deepEqual(await client.call(DRAFT), DRAFT);
});

each("with count_tool_errors, isError opens the breaker", async (t, kit) => {
  const { gw, client } = await failFiveTimes(t, kit, {
    count_tool_errors: true,
  });

  assert.equal((await gw.breaker("writer")).state, "open");
  await assert.rejects(client.call(DRAFT), /CircuitOpen/);
});

test("MCP 2025: Mcp-Session-Id can name the session", BOUNDED, async (t) => {
  const { gw, client } = await stage(t, MCP[0], {
    server: "mesh_session $http_mcp_session_id;",
  });

  await client.call(DRAFT);
  await client.call(DRAFT);

  assert.deepEqual(
    (await gw.settled("sessions")).items.map(({ id, calls }) => [id, calls]),
    [[client.sdk.transport.sessionId, 2]],
  );
});
