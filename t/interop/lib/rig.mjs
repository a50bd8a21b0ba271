// The web server that an SDK's agent sits in, and a gateway in front of it.

import { webcrypto } from "node:crypto";
import { once } from "node:events";

import express from "express";

import { gateway } from "../../lib/gateway.mjs";

export { BOUNDED, freePort, gateway, until } from "../../lib/gateway.mjs";

// The SDKs expect this global, which Debian 12's Node 18 lacks.
globalThis.crypto ??= webcrypto;

/**
 * A web server for one agent, whose routes go on `router`, below `path`.
 * `direct` lists the requests that did not come through the gateway, and the
 * next `outages` POSTs get 503.
 */
export async function site(t, path = "/") {
  const app = express();
  const self = { router: express.Router(), direct: [], outages: 0 };

  app.use((request, response, next) => {
    if (request.get("Via") !== "1.1 gateway") {
      self.direct.push(`${request.method} ${request.url}`);
    }

    if (request.method === "POST" && self.outages > 0) {
      self.outages--;
      response.sendStatus(503);
    } else {
      next();
    }
  });
  app.use(path, self.router);

  const server = app.listen(0, "127.0.0.1");

  await once(server, "listening");

  t.after(() => {
    server.close();
    server.closeAllConnections();
  });

  self.url = `http://127.0.0.1:${server.address().port}${path}`;

  return self;
}

/**
 * One agent of a kit's SDK, named "writer", behind a gateway, and a client that
 * knows only the gateway's URL.  The agent does `work(input, progress)`, and
 * `inputs` has what it was given.  `agent` is its part of the mesh file.
 */
export async function stage(t, kit, options = {}) {
  const { work = (input) => input, agent = {}, policy = {}, headers } = options;
  const inputs = [];

  const writer = await site(t, options.path);

  await kit.serve(
    writer,
    async (input, progress) => {
      inputs.push(input);
      return work(input, progress);
    },
    options.card,
  );

  const gw = await gateway(t, {
    protocol: kit.protocol,
    agents: { writer },
    policy: {
      mesh: { backoff: { base: "1ms" } },
      agents: { writer: agent },
      ...policy,
    },
    port: options.port,
    server: options.server,
  });

  const client = await kit.connect(gw.url("writer"), headers);

  t.after(() => client.close?.());

  return { gw, client, writer, inputs };
}

/**
 * A gateway with an edge from "planner" to "writer" under `condition`, and a
 * client that calls with the planner's context.
 */
export async function stageHop(t, kit, condition) {
  const [planner, writer] = [await site(t), await site(t)];
  const inputs = [];
  let context;

  planner.router.use((request, response, next) => {
    context ??= request.get("Mesh-Context");
    next();
  });

  await kit.serve(planner, async () => ({}));
  await kit.serve(writer, async (input) => {
    inputs.push(input);
    return input;
  });

  const gw = await gateway(t, {
    protocol: kit.protocol,
    agents: { planner, writer },
    policy: {
      entry_points: [{ name: "plan", target: "planner" }],
      agents: {
        planner: { can_call: [{ agent: "writer", condition }] },
        writer: {},
      },
    },
  });

  const first = await kit.connect(gw.url("planner"));

  await first.call({});
  await first.close?.();

  const client = await kit.connect(gw.url("writer"), {
    "Mesh-Context": context,
  });

  t.after(() => client.close?.());

  return { gw, client, inputs };
}
