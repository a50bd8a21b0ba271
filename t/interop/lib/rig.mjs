// A real nginx with the module, and the web server that an SDK's agent sits in.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID, webcrypto } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs/promises";
import net from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

// The SDKs expect this global, which Debian 12's Node 18 lacks.
globalThis.crypto ??= webcrypto;

const NGINX = process.env.TEST_NGINX_BINARY ?? "nginx";
const MODULE =
  process.env.TEST_MESH_MODULE ??
  fileURLToPath(new URL("../../../build/ngx_mesh_module.so", import.meta.url));
const PATIENCE = 1000 * Number(process.env.TEST_MESH_PATIENCE ?? 30);
const TOKEN = randomUUID();

/** Options for a test, so that one that hangs fails. */
export const BOUNDED = { timeout: 2 * PATIENCE };

/** Waits until `probe` gives something true, and returns that. */
export async function until(what, probe) {
  const deadline = Date.now() + PATIENCE;

  for (;;) {
    const found = await probe();

    if (found) {
      return found;
    }

    assert.ok(Date.now() < deadline, `gave up waiting until ${what}`);
    await sleep(10);
  }
}

export async function freePort() {
  const server = net.createServer().listen(0, "127.0.0.1");

  await once(server, "listening");

  const { port } = server.address();

  await once(server.close(), "close");

  return port;
}

/**
 * A web server for one agent, whose routes go on `router`, below `path`.
 * `direct` lists the requests that did not come through the gateway, and the
 * next `outages` POSTs get 503.
 */
export async function site(t, path = "/") {
  // Not imported above: suites that lack the SDKs use the rest of this file.
  const { default: express } = await import("express");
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

function configuration({ port, protocol, agents, server = "" }) {
  const locations = Object.entries(agents).map(
    ([name, { url }]) => `
        location /agents/${name}/ {
            mesh_agent ${name} protocol=${protocol};
            proxy_pass ${url};
        }`,
  );
  const temporary = ["client_body", "proxy", "fastcgi", "scgi", "uwsgi"].map(
    (kind) => `${kind}_temp_path temp;`,
  );

  return `
    load_module ${MODULE};
    daemon off;
    pid nginx.pid;
    error_log stderr warn;
    events {}
    http {
        access_log off;
        ${temporary.join("\n")}
        mesh_policy mesh.yaml;
        mesh_store store;
        proxy_http_version 1.1;
        proxy_set_header Via "1.1 gateway";
        server {
            listen 127.0.0.1:${port};
            ${server}
            ${locations.join("\n")}
            location /admin/ { mesh_admin admin.tokens; }
            location /mesh/ { mesh_api; }
        }
    }`;
}

class Gateway {
  constructor(port) {
    this.origin = `http://127.0.0.1:${port}`;
  }

  url(agent) {
    return `${this.origin}/agents/${agent}/`;
  }

  async admin(route, method = "GET", body = undefined) {
    const reply = await fetch(`${this.origin}/admin/v1/${route}`, {
      method,
      headers: { Authorization: `Bearer ${TOKEN}` },
      body: body && JSON.stringify(body),
    });

    assert.equal(reply.status, 200, route);

    return reply.json();
  }

  /** Reads once every call has ended, which may trail its reply. */
  async settled(route) {
    await until("no call is in flight", async () => {
      const { zone } = await this.admin("status");
      return zone.calls === 0 && zone.ring_bytes === 0;
    });

    return this.admin(route);
  }

  async events(type) {
    return (await this.settled(`events?limit=1000&type=${type}`)).items;
  }

  /** Waits for an open item of the inbox, and decides it. */
  async decide(decision, more = {}) {
    const { id } = await until(
      "an item is open",
      async () => (await this.admin("inbox?state=open")).items[0],
    );

    return this.admin(`inbox/${id}/decision`, "POST", { decision, ...more });
  }

  async ticket(ticket) {
    const reply = await fetch(`${this.origin}/mesh/v1/tickets/${ticket}`);

    assert.equal(reply.status, 200, "the ticket is known");

    return reply.json();
  }

  async breaker(agent) {
    return (await this.settled(`agents/${agent}`)).breaker;
  }
}

/**
 * Runs nginx until the end of the test, which fails if nginx logs an alert.
 * The settings are `protocol`, `agents` (each with its `url`), `policy` (the
 * mesh file, as data), and optionally `port` and more lines for the `server`.
 */
export async function gateway(t, settings) {
  const port = settings.port ?? (await freePort());
  const folder = await fs.mkdtemp(join(tmpdir(), "mesh-interop-"));
  const write = (name, text) =>
    fs.writeFile(join(folder, name), text, { mode: 0o600 });

  await fs.chmod(folder, 0o755);
  await write("nginx.conf", configuration({ ...settings, port }));
  await write("mesh.yaml", JSON.stringify(settings.policy, null, 2));
  await write("admin.tokens", `interop:${TOKEN}\n`);

  // nginx would take NGINX for a list of sockets to inherit.
  const nginx = spawn(
    NGINX,
    ["-p", folder, "-e", "stderr", "-c", "nginx.conf"],
    {
      env: { ...process.env, NGINX: undefined },
      stdio: ["ignore", "ignore", "pipe"],
    },
  );
  const closed = once(nginx, "close");
  const running = new Gateway(port);
  let log = "";

  nginx.stderr.on("data", (text) => (log += text));

  t.after(async () => {
    nginx.kill();
    await closed;
    await fs.rm(folder, { recursive: true });
    assert.doesNotMatch(log, /\[(alert|crit|emerg)\]/);
  });

  await until("nginx answers", () => {
    assert.equal(nginx.exitCode, null, log);
    return running.admin("status").catch(() => false);
  });

  return running;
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
