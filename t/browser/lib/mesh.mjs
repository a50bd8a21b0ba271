// A small mesh of mock agents, and ways to get it into trouble.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs/promises";
import http from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";

import { gateway, redis, until } from "../../lib/gateway.mjs";

export const HOPS = 6;
export const READER = "a-token-that-only-reads";
export const REVIEWER = "a-token-that-reviews-finance";
export const USER = { username: "grace", password: "open sesame" };

export const AGENTS = {
  triage: {
    keep_inputs: true,
    can_call: [{ agent: "payments", condition: "amount > 0" }, "mailer"],
  },
  writer: { can_call: [{ agent: "critic", max_traversals: 100 }] },
  critic: { can_call: ["writer"] },
  payments: {
    review: [
      {
        when: "amount > 10000",
        pattern: "pause",
        skill: "finance",
        hold: "5m",
      },
    ],
  },
  contracts: { review: [{ when: "always", pattern: "queue", skill: "legal" }] },
  mailer: { idempotent: true },
  editor: { agent_type: "human" },
  planner: { can_call: ["photos", "columnist"] },
  photos: { can_call: ["layout"], compensate: "returns" },
  columnist: { can_call: ["layout"] },
  layout: { wait_for: "photos AND columnist", wait_for_timeout: 600 },
  returns: {},
};

/** A location that nginx's own auth guards, for USER. */
export const STAFF = `
    location /staff/ {
        auth_basic staff;
        auth_basic_user_file staff.passwd;
        mesh_admin user=$remote_user;
        access_log staff.log;
    }`;

/** A web server on a port of its own, until the end of the test. */
export async function serve(t, handler) {
  const server = http.createServer(handler).listen(0, "127.0.0.1");

  await once(server, "listening");

  t.after(() => {
    server.close();
    server.closeAllConnections();
  });

  return `http://127.0.0.1:${server.address().port}`;
}

/** A POST that, unlike fetch(), sends its path as it is written. */
async function post(origin, path, body, headers) {
  const request = http.request(origin, { method: "POST", path, headers });

  request.end(typeof body === "string" ? body : JSON.stringify(body));

  const [reply] = await once(request, "response");

  return {
    status: reply.statusCode,
    headers: reply.headers,
    body: await text(reply),
  };
}

class Mesh {
  #requests = [];

  /** How each agent answers: (request) => { status, body }. */
  plans = {};

  async answer(request, response) {
    const name = request.url.split("/")[1];
    const got = { name, headers: request.headers, body: await text(request) };

    this.#requests.push(got);

    const { status = 200, body = `{"from":"${name}"}` } =
      (await this.plans[name]?.(got)) ?? {};

    response.writeHead(status, { "Content-Type": "application/json" });
    response.end(body);
  }

  /** The bodies that an agent got. */
  received(agent) {
    return this.#requests.filter((r) => r.name === agent).map((r) => r.body);
  }

  /** The context that an agent was last given. */
  context(agent) {
    const { headers } = this.#requests.findLast((r) => r.name === agent);

    return headers["mesh-context"];
  }

  /** A call that is cut off, as when its test ends, has the status 0. */
  call(agent, body = {}, { session, from, path = "", headers } = {}) {
    return post(this.gw.origin, `/agents/${agent}/${path}`, body, {
      ...(session && { "Mesh-Session": session }),
      ...(from && { "Mesh-Context": this.context(from) }),
      ...headers,
    }).catch(() => ({ status: 0 }));
  }

  /** The writer and the critic call each other until they are stopped. */
  loop(session) {
    this.plans.writer = () => this.call("critic", {}, { from: "writer" });
    this.plans.critic = () => this.call("writer", {}, { from: "critic" });

    return this.call("writer", {}, { session });
  }

  /** Makes a call that needs a person: its item's `id`, and its `reply` to come. */
  async hold(agent, body, options) {
    const items = async () =>
      (await this.gw.admin(`inbox?agent=${agent}`)).items;
    const known = (await items()).length;
    const reply = this.call(agent, body, options);
    const { id } = await until(
      `a call to ${agent} is held`,
      async () => (await items())[known],
    );

    return { id, reply };
  }

  /** Has the mailer fail a call, and then recover. Gives the letter's id. */
  async lose(body, options, error = '{"error":"No mail today."}') {
    this.plans.mailer = () => ({ status: 500, body: error });

    const { headers } = await this.call("mailer", body, options);

    delete this.plans.mailer;
    assert.ok(headers["mesh-dead-letter"], "the call left a letter");

    return headers["mesh-dead-letter"];
  }

  /** Has the gateway run the planner's mesh. Gives its reply, as data. */
  async enter(session, { wait = 30 } = {}) {
    const path = `/mesh/v1/entry/planner?wait=${wait}`;
    const headers = { "Mesh-Session": session };
    const reply = await post(this.gw.origin, path, {}, headers);

    assert.ok(reply.status < 300, reply.body);

    return JSON.parse(reply.body);
  }

  /** A run whose join fails, so that its photos are given back. */
  async spoil(session) {
    this.plans.layout = () => ({ status: 500 });

    const { run, status } = await this.enter(session);

    delete this.plans.layout;
    assert.equal(status, "failed");

    return run;
  }

  /** Stops nginx while a step is at the columnist. Gives `run` and `item`. */
  async doubt(session) {
    const before = this.received("columnist").length;

    this.plans.columnist = () => new Promise(() => {});

    const { run } = await this.enter(session, { wait: 0 });
    const step = async (state) =>
      (await this.gw.admin(`runs/${run}`)).steps.find((s) => s.state === state);

    await until("the join waits", () => step("joining"));
    await until("the step has come", () => this.received("columnist")[before]);
    await this.gw.stop();
    delete this.plans.columnist;
    await this.gw.start();

    const { item } = await until("it is doubted", () => step("doubted"));

    return { run, item };
  }

  /** An agent calls for help. Gives the item's id. */
  async escalate(agent, request) {
    const reply = await post(this.gw.origin, "/mesh/v1/escalate", request, {
      "Mesh-Context": this.context(agent),
    });

    assert.equal(reply.status, 202, reply.body);

    return JSON.parse(reply.body).item;
  }
}

/**
 * Runs the mesh until the end of the test. The settings, all optional, are more
 * `agents`, more lines for the `server`, and the agents' `protocol`. With
 * `clustered`, the options of mesh_cluster, the gateway is "a", the `other` mesh
 * is at "b", and they share the server `redis`.
 */
export async function mesh(t, settings) {
  if (settings.clustered === undefined) {
    return member(t, settings);
  }

  const server = await redis(t);
  const join = (name) =>
    member(t, {
      ...settings,
      cluster: `${server.url} name=${name} ${settings.clustered}`,
    });
  const [a, b] = [await join("a"), await join("b")];

  for (const { gw } of [a, b]) {
    await until("the gateways know each other", async () => {
      const { state, gateways } = (await gw.admin("status")).cluster;

      return state === "joined" && gateways.filter((g) => g.up).length === 2;
    });
  }

  return { ...a, other: b.mesh, redis: server };
}

async function member(t, { agents: more, server, protocol, cluster }) {
  const self = new Mesh();
  const agents = { ...AGENTS, ...more };
  const names = Object.keys(agents);
  const origin = await serve(t, (...exchange) => self.answer(...exchange));

  self.gw = await gateway(t, {
    agents: Object.fromEntries(
      names.map((n) => [n, { url: `${origin}/${n}/` }]),
    ),
    policy: {
      entry_points: names.map((name) => ({ name, target: name })),
      mesh: { max_chain_events: HOPS, backoff: { base: "1ms" } },
      manager: {
        coordination_rules: { max_retries: 1 },
        routing: { mode: "learning", min_samples: 2 },
      },
      agents,
    },
    tokens: `auditor:${READER}:read\nrita:${REVIEWER}:review=finance\n`,
    server,
    protocol,
    cluster,
  });

  await fs.writeFile(
    join(self.gw.folder, "staff.passwd"),
    `${USER.username}:{PLAIN}${USER.password}\n`,
  );

  return { gw: self.gw, mesh: self };
}
