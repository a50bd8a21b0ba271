// A real nginx with the module, for the suites that run under Node.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs/promises";
import net from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const NGINX = process.env.TEST_NGINX_BINARY ?? "nginx";
const MODULE =
  process.env.TEST_MESH_MODULE ??
  fileURLToPath(new URL("../../build/ngx_mesh_module.so", import.meta.url));
export const PATIENCE = 1000 * Number(process.env.TEST_MESH_PATIENCE ?? 30);

/** An admin token with no scope, whose name is "operator". */
export const TOKEN = randomUUID();

const SECRET = randomUUID() + randomUUID();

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

/** Runs a redis-server that keeps nothing, until the end of the test. */
export async function redis(t) {
  const port = await freePort();
  const server = spawn(
    process.env.TEST_MESH_REDIS ?? "redis-server",
    ["--bind", "127.0.0.1", "--port", port, "--save", ""],
    { cwd: tmpdir(), stdio: ["ignore", "pipe", "inherit"] },
  );
  const closed = once(server, "close");
  let log = "";

  async function stop() {
    server.kill("SIGKILL");
    await closed;
  }

  server.stdout.on("data", (text) => (log += text));
  t.after(stop);
  await until("redis-server listens", () => /Ready to accept/.test(log));

  return { url: `redis://127.0.0.1:${port}`, stop };
}

function configuration(settings) {
  const { port, protocol = "http", agents, server = "", cluster } = settings;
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
        ${cluster ? `mesh_cluster ${cluster}; mesh_secret_file cluster.key;` : ""}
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
  log = "";

  constructor(port, folder) {
    this.origin = `http://127.0.0.1:${port}`;
    this.folder = folder;
  }

  async start() {
    // nginx would take NGINX for a list of sockets to inherit.
    this.nginx = spawn(
      NGINX,
      ["-p", this.folder, "-e", "stderr", "-c", "nginx.conf"],
      {
        env: { ...process.env, NGINX: undefined },
        stdio: ["ignore", "ignore", "pipe"],
      },
    );
    this.closed = once(this.nginx, "close");
    this.nginx.stderr.on("data", (text) => (this.log += text));

    await until("nginx answers", () => {
      assert.equal(this.nginx.exitCode, null, this.log);
      return this.admin("status").catch(() => false);
    });
  }

  async stop() {
    this.nginx.kill();
    await this.closed;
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
 * The settings are `agents` (each with its `url`), `policy` (the mesh file, as
 * data), and optionally `protocol`, `port`, and more lines for the `server` and
 * for its file of `tokens`, and the arguments of mesh_cluster as `cluster`.
 */
export async function gateway(t, settings) {
  const port = settings.port ?? (await freePort());
  const folder = await fs.mkdtemp(join(tmpdir(), "mesh-test-"));
  const running = new Gateway(port, folder);
  const write = (name, text) =>
    fs.writeFile(join(folder, name), text, { mode: 0o600 });

  await fs.chmod(folder, 0o755);
  await write("nginx.conf", configuration({ ...settings, port }));
  await write("mesh.yaml", JSON.stringify(settings.policy, null, 2));
  await write("admin.tokens", `operator:${TOKEN}\n${settings.tokens ?? ""}`);
  await write("cluster.key", SECRET);

  t.after(async () => {
    await running.stop();
    await fs.rm(folder, { recursive: true });
    assert.doesNotMatch(running.log, /\[(alert|crit|emerg)\]/);
  });

  await running.start();

  return running;
}
