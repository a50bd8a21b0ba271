// A runaway between two agents that have no code for the mesh.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import test from "node:test";
import { fileURLToPath } from "node:url";

import { A2A } from "./lib/a2a.mjs";
import { BOUNDED, freePort, gateway } from "./lib/rig.mjs";

const LIMIT = 6;

const NODE = [
  "--require=@opentelemetry/auto-instrumentations-node/register",
  ...(process.version.startsWith("v18.")
    ? ["--experimental-global-webcrypto"]
    : []),
];

// Nothing is exported, and no detector asks a cloud what machine this is.
const ENVIRONMENT = {
  OTEL_LOGS_EXPORTER: "none",
  OTEL_METRICS_EXPORTER: "none",
  OTEL_TRACES_EXPORTER: "none",
  OTEL_NODE_RESOURCE_DETECTORS: "none",
  OTEL_NODE_ENABLED_INSTRUMENTATIONS: "http,undici",
};

async function relay(t, kit, peer) {
  const child = spawn(
    process.execPath,
    [...NODE, "lib/relay.mjs", kit.name, peer],
    {
      cwd: fileURLToPath(new URL(".", import.meta.url)),
      env: ENVIRONMENT,
      stdio: ["pipe", "pipe", "inherit"],
    },
  );

  const exited = once(child, "exit");

  t.after(() => {
    child.stdin.end();
    return exited;
  });

  const [url] = await once(child.stdout, "data");

  return { url: String(url) };
}

for (const kit of A2A.filter(({ binding }) => binding === "JSONRPC")) {
  const name = "two agents that call each other for ever stop at the limit";

  test(`${kit.name}: ${name}`, BOUNDED, async (t) => {
    const port = await freePort();
    const [ping, pong] = await Promise.all(
      ["pong", "ping"].map((peer) =>
        relay(t, kit, `http://127.0.0.1:${port}/agents/${peer}/`),
      ),
    );

    const gw = await gateway(t, {
      port,
      protocol: "a2a",
      agents: { ping, pong },
      server: "mesh_baggage on;",
      policy: {
        mesh: {
          max_chain_events: LIMIT,
          circuit_breaker: { failure_threshold: 1 },
        },
        agents: { ping: { can_call: ["pong"] }, pong: { can_call: ["ping"] } },
      },
    });

    const client = await kit.connect(gw.url("ping"));

    await assert.rejects(client.call({ ball: 1 }), /ChainCapExceeded: \w+/);

    const { items } = await gw.settled("sessions");

    assert.deepEqual(
      items.map(({ state, cause, hops }) => ({ state, cause, hops })),
      [{ state: "halted", cause: "ChainCapExceeded", hops: LIMIT }],
    );

    // The tasks that failed as it unwound are no fault of either agent.
    for (const agent of ["ping", "pong"]) {
      assert.equal((await gw.breaker(agent)).state, "closed");
    }

    assert.deepEqual((await gw.admin("dead-letters")).items, []);
  });
}
