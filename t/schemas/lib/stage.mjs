// A gateway whose mesh uses every kind of setting, and the agents behind it.

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { once } from "node:events";
import fs from "node:fs/promises";
import http from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";

import YAML from "yaml";

import { gateway } from "../../lib/gateway.mjs";
import { Client } from "./client.mjs";

const POLICY = YAML.parse(`
name: everything
entry_points:
  [writer, flaky, broken, slow, booking, payments, archive, editor, absent]
mesh:
  backoff: {base: 1ms}
  max_retries: 1
  token_budget: 1000000
  circuit_breaker: {failure_threshold: 1000}
manager:
  routing: {mode: learning}
  coordination_rules:
    agent_rules:
      payments: {max_items: 2}
  escalation:
    targets:
      - {type: webhook, connection: hook, priorities: P1}
      - {type: channel, provider: discord, connection: hook, priorities: P1}
      - {type: human_agent, agent: editor}
agents:
  writer:
    keep_inputs: true
    heartbeat: true
    can_call: [{agent: critic, condition: "done == false", max_traversals: 1}]
  critic: {yields: {usage: object}, enforce_yields: true, call_timeout: 1m}
  flaky:
    idempotent: true
    fallback: [{agent: broken}, {defer: true}, {response: {text: ""}}]
  broken: {}
  slow: {}
  booking: {compensate: broken}
  payments:
    review: [{name: large, when: "amount > 10000", hold: 0, skill: finance}]
  archive:
    review: [{pattern: queue}]
  editor: {agent_type: human, hold: 0}
  absent:
    agent_type: human
    hold: 0
    human_timeout_seconds: 1ms
    fallback_on_timeout: true
`);

const ADVICE = { decision: "continue", confidence: 1, targets: ["archive"] };
const COMPLETION = JSON.stringify({
  choices: [
    { message: { content: JSON.stringify(ADVICE) }, finish_reason: "stop" },
  ],
});

const TOKENS = { ada: "token-of-the-operator", bob: "token-of-the-reader" };

export class Stage {
  #held = new Map([["slow", new Promise(() => {})]]);
  #sessions = 0;

  static async start(t, adminDescription, agentsDescription, settings = {}) {
    const { policy = POLICY, cluster } = settings;
    const stage = new Stage();
    const url = await stage.#serve(t);
    const folder = await fs.mkdtemp(join(tmpdir(), "mesh-schemas-"));
    const tokens = join(folder, "tokens");

    t.after(() => fs.rm(folder, { recursive: true }));

    await fs.writeFile(tokens, `ada:${TOKENS.ada}\nbob:${TOKENS.bob}:read\n`, {
      mode: 0o600,
    });

    const { origin } = await gateway(t, {
      protocol: "http",
      policy,
      cluster,
      agents: Object.fromEntries(
        Object.keys(policy.agents).map((name) => [
          name,
          { url: `${url}/${name}` },
        ]),
      ),
      server: `
        mesh_body_limit 64k;
        location /ops/ { mesh_admin ${tokens}; }
        location /agents/nobody/ { mesh_agent $arg_name; proxy_pass ${url}; }
        location /observed/critic/ {
            mesh_agent critic;
            mesh_mode observe;
            proxy_pass ${url};
        }
        location = /model {
            internal;
            mesh_connection manager-model;
            proxy_pass ${url}/model;
        }
        location = /hook {
            internal;
            mesh_connection hook;
            proxy_pass ${url};
        }`,
    });

    const anonymous = new Client(adminDescription, `${origin}/ops`);

    return Object.assign(stage, {
      origin,
      anonymous,
      admin: anonymous.with({ Authorization: `Bearer ${TOKENS.ada}` }),
      reader: anonymous.with({ Authorization: `Bearer ${TOKENS.bob}` }),
      agents: new Client(agentsDescription, `${origin}/mesh`),
    });
  }

  async #serve(t) {
    const server = http.createServer(async (request, response) => {
      const name = request.url.slice(1);
      const body = Buffer.concat(await request.toArray());
      const context = request.headers["mesh-context"];

      await this.#held.get(name);

      response.statusCode = ["flaky", "broken"].includes(name) ? 500 : 200;
      response.setHeader("Content-Type", "application/json");
      response.end(
        { archive: body, model: COMPLETION }[name] ??
          JSON.stringify({ context, usage: { total_tokens: 7 } }),
      );
    });

    await once(server.listen(0, "127.0.0.1"), "listening");

    t.after(() => {
      server.close();
      server.closeAllConnections();
    });

    return `http://127.0.0.1:${server.address().port}`;
  }

  /** The agent answers nothing until `work` is done. */
  async holding(agent, work) {
    const done = Promise.resolve().then(work);

    this.#held.set(agent, Promise.allSettled([done]));
    await done;
  }

  async call(agent, { context, session, body = "{}", folder = "agents" }) {
    const reply = await fetch(`${this.origin}/${folder}/${agent}/`, {
      method: "POST",
      headers: context
        ? { "Mesh-Context": context }
        : { "Mesh-Session": session },
      body,
    });

    return { headers: reply.headers, text: await reply.text() };
  }

  async contextOf(agent, session) {
    return JSON.parse((await this.call(agent, { session })).text).context;
  }

  #session() {
    return `session-${++this.#sessions}`;
  }

  /** The id of a new dead letter. */
  async letter(body) {
    const session = this.#session();

    await this.call("broken", { session, body });

    const { items } = await this.admin.ok("listDeadLetters", { session });

    return items[0].id;
  }

  /** The id and the ticket of a new item of the inbox. */
  async item(agent, body = '{"amount": 20000}') {
    const session = this.#session();
    const { headers, text } = await this.call(agent, { session, body });
    const { items } = await this.admin.ok("listItems", { session });

    assert.ok(headers.has("Mesh-Ticket"), text);

    return { item: items[0].id, ticket: headers.get("Mesh-Ticket") };
  }

  /** The least that an operation needs in order to succeed. */
  async least(id, { parameters }) {
    const makers = {
      agent: () => "writer",
      file: () => "main.mjs",
      key: () => "progress",
      letter: () => this.letter(),
      item: async () => (await this.item("payments")).item,
      name: () => "writer",
      run: async () => {
        const { session } = await this.agents.ok("enter", { name: "writer" });

        return (await this.admin.ok("listRuns", { session })).items[0].id;
      },
      ticket: async () => (await this.item("payments")).ticket,
      to: () => "payments",
      session: async () => {
        const session = this.#session();

        await this.admin.ok("resetBreaker", { agent: "writer" });
        await this.contextOf("writer", session);

        return session;
      },
    };
    const values = {
      decideItem: { body: { decision: "approve" } },
      discardDeadLetters: { all: true },
      escalate: { body: { reason: "Stuck." } },
      putState: { body: { page: 12 } },
      replayDeadLetter: { force: true, wait: 0 },
      replayDeadLetters: { all: true },
      // Another store's id gets a frame at once, whatever the filter.
      streamEvents: { after: "1000000" },
    }[id];
    const least = { ...values };

    for (const { name } of parameters.filter((p) => p.required)) {
      least[name] = await makers[name]();
    }

    return least;
  }
}
