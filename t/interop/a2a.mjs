// A2A's cards, polls and failures.

import assert from "node:assert/strict";
import test from "node:test";

import {
  generateAgentCardSignature,
  verifyAgentCardSignature,
} from "@a2a-js/sdk";
import { generateKeyPair } from "jose";

import { A2A } from "./lib/a2a.mjs";
import { BOUNDED, freePort, stage } from "./lib/rig.mjs";

const DRAFT = { text: "Done." };

function each(name, steps, kits = A2A) {
  for (const kit of kits) {
    test(`${kit.name}: ${name}`, BOUNDED, (t) => steps(t, kit));
  }
}

async function cardAt(url) {
  return (await fetch(`${url}.well-known/agent-card.json`)).json();
}

async function signer() {
  const { privateKey, publicKey } = await generateKeyPair("ES256");
  const header = { alg: "ES256", kid: "writer", typ: "JOSE" };

  return {
    sign: generateAgentCardSignature(privateKey, header),
    verify: verifyAgentCardSignature(async () => publicKey),
  };
}

for (const path of ["/agents/writer/", "/", "/inner/v2/"]) {
  each(
    `a client never contacts the agent at ${path} directly`,
    async (t, kit) => {
      const { gw, client, writer } = await stage(t, kit, { path });
      const task = await client.send(DRAFT);

      assert.deepEqual(await client.poll(task.id), DRAFT);
      assert.deepEqual(await client.stream(DRAFT), DRAFT);
      assert.deepEqual(writer.direct, []);
      assert.equal((await gw.events("mesh.call.completed")).length, 2);
    },
  );
}

each(
  "a client given the agent's own URL is seen to go direct",
  async (t, kit) => {
    const { writer } = await stage(t, kit);

    await (await kit.connect(writer.url)).call(DRAFT);

    assert.match(
      writer.direct.at(-1),
      kit.binding === "JSONRPC" ? /^POST \/rpc$/ : /^POST \/rest\/.*:send$/,
    );
  },
);

each(
  "a card's gRPC entry is dropped",
  async (t, kit) => {
    const { gw, writer } = await stage(t, kit);
    const url = gw.url("writer");

    assert.equal(kit.version.addresses(await cardAt(writer.url)).length, 3);
    assert.deepEqual(kit.version.addresses(await cardAt(url)), [
      `${url}rpc`,
      `${url}rest`,
    ]);
  },
  A2A.filter(({ binding }) => binding === "JSONRPC"),
);

// Only the 1.x SDK signs cards.
const SIGNING = A2A.filter(({ version }) => version.name === "1.0");

each(
  "a signed card that is rewritten has no broken signature",
  async (t, kit) => {
    const { sign, verify } = await signer();
    const { gw, client, writer } = await stage(t, kit, { card: sign });

    assert.deepEqual(await client.call(DRAFT), DRAFT);
    assert.deepEqual(writer.direct, []);
    assert.deepEqual((await cardAt(gw.url("writer"))).signatures ?? [], []);

    await verify(await cardAt(writer.url));
  },
  SIGNING,
);

each(
  "a signed card that names the gateway still verifies",
  async (t, kit) => {
    const { sign, verify } = await signer();
    const port = await freePort();
    const card = kit.version.card(`http://127.0.0.1:${port}/agents/writer/`);

    card.supportedInterfaces.pop(); // gRPC

    const { gw, client, writer } = await stage(t, kit, {
      port,
      card: () => sign(card),
    });

    await verify(await cardAt(gw.url("writer")));

    assert.deepEqual(await client.call(DRAFT), DRAFT);
    assert.deepEqual(writer.direct, []);
  },
  SIGNING,
);

each("polls and card requests spend no budget", async (t, kit) => {
  const headers = { "Mesh-Session": "one" };

  const { gw, client } = await stage(t, kit, {
    headers,
    policy: { manager: { coordination_rules: { max_agent_calls: 2 } } },
  });

  const task = await client.send(DRAFT);
  const card = `${gw.url("writer")}.well-known/agent-card.json`;

  for (let n = 0; n < 3; n++) {
    assert.deepEqual(await client.poll(task.id), DRAFT);
    assert.equal(
      (await (await fetch(card, { headers })).json()).name,
      "writer",
    );
  }

  assert.deepEqual(await client.call(DRAFT), DRAFT);
  await assert.rejects(client.call(DRAFT), /CallLimitExceeded/);
  assert.equal((await gw.events("mesh.call.admitted")).length, 2);
});

for (const way of ["call", "stream"]) {
  each(`five failed tasks open the breaker (${way})`, async (t, kit) => {
    const { gw, client, inputs } = await stage(t, kit, {
      work: () => assert.fail("out of ink"),
    });

    for (let n = 0; n < 5; n++) {
      await assert.rejects(client[way](DRAFT), /task failed: out of ink/);
    }

    assert.equal((await gw.breaker("writer")).state, "open");
    await assert.rejects(client[way](DRAFT), /CircuitOpen/);
    assert.equal(inputs.length, 5);
  });
}

each("five invalid-params errors do not open the breaker", async (t, kit) => {
  const { gw, client } = await stage(t, kit);
  const message = { ...kit.version.message("user", []), messageId: "" };

  for (let n = 0; n < 5; n++) {
    await assert.rejects(client.sdk.sendMessage({ message }), /messageId/);
  }

  assert.deepEqual(
    (await gw.events("mesh.call.failed")).map(({ code }) => code),
    Array(5).fill("CallRejected"),
  );
  assert.equal((await gw.breaker("writer")).state, "closed");
  assert.deepEqual(await client.call(DRAFT), DRAFT);
});
