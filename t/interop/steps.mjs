// The gateway's own A2A messages, at the SDK's servers.

import assert from "node:assert/strict";
import test from "node:test";

import { A2A } from "./lib/a2a.mjs";
import { BOUNDED, gateway, site } from "./lib/rig.mjs";

/** A run from "planner" to "writer", which does `work`. */
async function run(t, kit, work) {
  const [planner, writer] = [await site(t), await site(t)];
  const part = (name) => ({
    path: `/agents/${name}/rpc`,
    a2a_version: kit.version.name,
  });

  await kit.serve(planner, async ({ topic }) => ({ outline: `On ${topic}` }));
  await kit.serve(writer, work);

  const gw = await gateway(t, {
    protocol: kit.protocol,
    agents: { planner, writer },
    policy: {
      entry_points: [{ name: "plan", target: "planner" }],
      agents: {
        planner: {
          ...part("planner"),
          can_call: [{ agent: "writer", condition: "len(outline) > 0" }],
        },
        writer: part("writer"),
      },
    },
  });

  const reply = await fetch(`${gw.origin}/mesh/v1/entry/plan`, {
    method: "POST",
    body: JSON.stringify({ topic: "owls" }),
  });

  assert.equal(reply.status, 200);

  return reply.json();
}

for (const kit of A2A.filter(({ binding }) => binding === "JSONRPC")) {
  test(`${kit.name}: an output is the next input`, BOUNDED, async (t) => {
    const { status, results } = await run(t, kit, async ({ outline }) => ({
      text: `${outline}.`,
    }));

    assert.equal(status, "completed");
    assert.deepEqual(results[0].body, { text: "On owls." });
  });

  test(`${kit.name}: a failed task fails its step`, BOUNDED, async (t) => {
    const { status, results } = await run(t, kit, async () => {
      throw new Error("No ink.");
    });

    assert.equal(status, "failed");
    assert.equal(results[0].agent, "writer");
    assert.equal(results[0].error, "AgentError");
  });
}
