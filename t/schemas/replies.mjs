// Every operation of both descriptions, through a real nginx.  The client
// validates whatever it sends and gets, so a bare request is a check too.

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { test } from "node:test";

import YAML from "yaml";

import { BOUNDED, redis, until } from "../lib/gateway.mjs";
import { Description } from "./lib/client.mjs";
import { same, tables } from "./lib/product.mjs";
import { Stage } from "./lib/stage.mjs";

const ADMIN = new Description("docs/openapi-admin.yaml");
const AGENTS = new Description("docs/openapi-agents.yaml");

const BINARY = Buffer.from([0xff, 0xfe, 0]);
const HUGE = { reason: "x".repeat(70000) };

const ROUTED = YAML.parse(`
entry_points:
  - writer
  - booking
  - payments
  - {name: never, target: critic, condition: "false"}
mesh: {max_retries: 0}
manager: {model: any}
agents:
  writer:
    can_call: [flaky, broken, {agent: payments, condition: "get(pay, false)"}]
    narration: Have archive keep it.
  booking: {compensate: archive, can_call: [broken]}
  payments: {review: [{hold: 0}]}
  flaky: {fallback: [{response: {}}]}
  broken: {}
  archive: {}
  critic: {}
`);

// These take 10,000 letters, a tree 200 deep, a resume that lags, and a worker
// that leaves.
const OUT_OF_REACH = [
  "BulkDiscard.next",
  "BulkReplay.next",
  "Call.parent",
  "decideItem 202",
  "dispatch 202",
];

async function refused(reply, verdict) {
  const { status, body } = await reply;

  assert.equal(`${status} ${body.code}`, verdict);
}

async function sessions(stage) {
  const { admin } = stage;
  const session = "ticket-4711";
  const context = await stage.contextOf("writer", session);
  const rerun = (agent, values) =>
    admin.send("rerunAgent", { session, agent, ...values });

  await stage.call("critic", { context, body: '{"done": false}' });
  await stage.call("critic", { context, body: '{"done": false}' });
  await stage.call("payments", { context });
  await stage.call("flaky", { session });
  await stage.call("nobody", { session });
  await stage.call("critic", { context, folder: "observed" });

  assert.equal((await rerun("writer")).body.status, "completed");
  assert.equal(
    (await rerun("slow", { wait: 0, body: { new_input: {} } })).status,
    202,
  );
  await refused(rerun("critic"), "409 NoInput");

  await admin.ok("haltSession", { session });
  await refused(rerun("writer"), "409 SessionHalted");
  await admin.ok("resumeSession", { session });
  await admin.ok("getSession", { session });

  await stage.call("booking", { session: "trip" });
  await admin.ok("getSession", { session: "trip" });
  await admin.ok("rollBackSession", { session: "trip" });

  await until("the compensation has failed", async () => {
    const { compensations } = await admin.ok("getSession", { session: "trip" });

    return compensations[0].dead_letter;
  });

  for (const to of ["critic", "payments", "nobody"]) {
    await admin.ok("explainCall", { to, body: { amount: 20000 } });
    await admin.ok("explainCall", { from: "writer", to, body: {} });
  }
}

async function routes(stage) {
  const { admin } = stage;
  const context = await stage.contextOf("writer", "routes");

  await stage.call("critic", { context, body: '{"done": false}' });
  await until(
    "a route has a rate",
    async () => (await admin.ok("listRoutes")).items.length > 0,
  );
}

async function letters(stage) {
  const { admin } = stage;
  const letter = await stage.letter(BINARY);

  await admin.ok("getDeadLetter", { letter });
  await admin.ok("listDeadLetterGroups");
  await refused(admin.send("replayDeadLetter", { letter }), "409 ForceNeeded");

  const failed = await admin.ok("replayDeadLetter", { letter, force: true });

  assert.equal(failed.state, "open");
  await admin.ok("listDeadLetters");

  await admin.ok("discardDeadLetter", { letter });
  await refused(admin.send("discardDeadLetter", { letter }), "409 NotOpen");

  const values = { letter: await stage.letter(), force: true, wait: 0 };

  await stage.holding("broken", async () => {
    assert.equal((await admin.send("replayDeadLetter", values)).status, 202);
  });
}

async function inbox(stage) {
  const { admin, agents } = stage;
  const decide = ({ item }, body) => admin.send("decideItem", { item, body });
  const ends = ({ ticket }, status) =>
    until(
      `a ticket is ${status}`,
      async () => (await agents.ok("getTicket", { ticket })).status === status,
    );

  for (const body of [BINARY, "text", '{"amount": 20000}']) {
    const queued = await stage.item("archive", body);

    await ends(queued, "pending");
    await decide(queued, { decision: "approve", hops: 1 });
    await ends(queued, "delivered");
  }

  const paused = await stage.item("payments");
  const correction = { items: [1, 2, 3] };

  await refused(
    decide(paused, { decision: "approve", correction }),
    "422 BadCorrection",
  );
  await decide(paused, { decision: "reject" });
  await refused(decide(paused, { decision: "reject" }), "409 NotOpen");

  const question = await stage.item("editor");

  await decide(question, { decision: "Ship it.", data: { by: "Friday" } });
  await ends(question, "answered");
  await ends(await stage.item("absent"), "timed_out");

  const page = await admin.send("exportFeedback", { limit: 2 });

  assert.equal(page.body.length, 2);
  assert.ok(page.headers.has("Mesh-Next"));
}

async function help(stage) {
  const { admin, agents } = stage;
  const context = await stage.contextOf("writer", "help");
  const writer = agents.with({ "Mesh-Context": context });
  const body = { reason: "Stuck." };
  const { ticket, item } = await writer.ok("escalate", { body });

  await admin.ok("getItem", { item });
  await agents.ok("getTicket", { ticket });
  await writer.ok("sendHeartbeat");

  for (const id of ["sendHeartbeat", "escalate"]) {
    const forger = agents.with({ "Mesh-Context": "forged" });

    await refused(agents.force(id), "403 ContextMissing");
    await refused(forger.force(id), "403 ContextInvalid");
    await refused(writer.force(id, { body: { agent: "x" } }), "403 Forbidden");
    await refused(writer.force(id, { body: [] }), "400 BadRequest");
    await refused(writer.force(id, { body: HUGE }), "413 BodyTooLarge");
    await refused(writer.force(id, { method: "PUT" }), "405 MethodNotAllowed");
  }

  await refused(agents.send("getTicket", { ticket: "x" }), "404 NotFound");
  await refused(
    agents.send("sendHeartbeat", { body: { agent: "x" } }),
    "404 UnknownAgent",
  );
}

async function checkpoints(stage) {
  const context = await stage.contextOf("writer", "checkpoints");
  const writer = stage.agents.with({ "Mesh-Context": context });
  const put = (key, body = 1) => writer.force("putState", { key, body });

  await refused(writer.send("getState", { key: "a" }), "404 NotFound");
  await refused(put("a,b"), "400 BadRequest");
  await refused(put("a", HUGE), "413 BodyTooLarge");
  await Promise.all(Array.from({ length: 64 }, (_, key) => put(key)));
  await refused(put("a"), "409 TooManyKeys");
}

async function runs(_, t) {
  const stage = await Stage.start(t, ADMIN, AGENTS, { policy: ROUTED });
  const { admin, agents } = stage;
  const session = "runs";
  const context = await stage.contextOf("writer", session);
  const writer = agents.with({ "Mesh-Context": context });
  const enter = (name, values) => agents.send("enter", { name, ...values });

  await stage.holding("model", async () => {
    assert.equal((await writer.ok("dispatch")).advice, "pending");
  });

  const { run } = await writer.ok("dispatch", {
    advice: "wait",
    body: { pay: true },
  });
  const paused = await enter("payments", { wait: 0 });
  const failed = await enter("booking", { advice: "wait" });

  assert.equal(paused.status, 202);
  assert.equal(failed.body.compensation.undone, 1);

  for (const { body } of [paused, failed]) {
    await agents.ok("getTicket", { ticket: body.ticket });
    await admin.ok("getSession", { session: body.session });
  }

  await admin.ok("getRun", { run });
  await admin.ok("listRuns");
  await admin.ok("listEvents");
  await admin.ok("haltSession", { session });

  await refused(writer.send("dispatch"), "403 SessionHalted");
  await refused(agents.send("dispatch"), "403 ContextMissing");
  await refused(writer.send("enter", { name: "writer" }), "403 SessionHalted");
  await refused(enter("never"), "403 ConditionNotMet");
  await refused(enter("nowhere"), "404 NotFound");
  await refused(enter("writer", { body: HUGE }), "413 BodyTooLarge");
}

async function events({ admin }) {
  const [first] = await admin.ok("streamEvents", { after: "0" });
  const [notice] = await admin.ok("streamEvents", { after: "1000000" });

  assert.equal(first.id, 1);
  assert.equal(notice.type, "stream.reset");
}

async function files({ anonymous }) {
  for (const path of tables.assets) {
    const file = path.replace("console/", "");
    const [id, values] = path ? ["getConsoleFile", { file }] : ["getConsole"];
    const { status, headers } = await anonymous.send(id, values);
    const again = { ...values, "If-None-Match": headers.get("ETag") };

    assert.equal(status, 200);
    assert.equal((await anonymous.send(id, again)).status, 304);
  }

  const missing = await anonymous.send("getConsoleFile", { file: "x" });

  assert.equal(missing.status, 404);
}

/** Each value that is suggested for each parameter and field, one at a time. */
async function parameters(stage) {
  const context = await stage.contextOf("writer", "samples");
  const writer = stage.agents.with({ "Mesh-Context": context });

  for (const client of [stage.admin, writer]) {
    const { description } = client;

    for (const [id, operation] of description.operations) {
      const send = async (values, fields) => {
        const least = await stage.least(id, operation);
        const body = fields ? { ...least.body, ...fields } : least.body;
        const sender = id === "enter" ? stage.agents : client;

        await sender.ok(id, { ...least, ...values, body });
      };

      await send();

      for (const { name, schema, in: place } of operation.parameters) {
        for (const value of place === "path" || name === "gateway"
          ? []
          : description.samples(schema)) {
          await send({ [name]: value });
        }
      }

      for (const [name, schema] of Object.entries(operation.fields)) {
        for (const value of description.samples(schema)) {
          await send({}, { [name]: value });
        }
      }
    }
  }
}

async function errors(stage) {
  const { admin, anonymous, reader } = stage;

  for (const [id, operation] of ADMIN.operations) {
    if (operation.security) {
      continue;
    }

    const least = await stage.least(id, operation);
    const send = (client, more) => client.force(id, { ...least, ...more });

    await refused(send(anonymous), "401 Unauthorized");
    await refused(send(admin, { colour: "red" }), "400 BadRequest");
    await refused(send(admin, { method: "PUT" }), "405 MethodNotAllowed");

    for (const { name } of operation.parameters.filter(
      (p) => p.in === "path",
    )) {
      await refused(send(admin, { [name]: "999999" }), "404 NotFound");
    }

    if (operation.method === "POST") {
      await refused(send(admin, { body: HUGE }), "413 BodyTooLarge");
    }

    if (operation.method === "POST" && id !== "explainCall") {
      await refused(send(reader), "403 Forbidden");
    }
  }

  assert.equal((await reader.ok("getStatus")).user.scope, "read");
}

/** The refusals that take a crowd. */
async function crowds(stage) {
  const { admin, agents } = stage;
  const context = await stage.contextOf("writer", "crowd");
  const writer = agents.with({ "Mesh-Context": context });
  const ask = () => writer.send("escalate", { body: { reason: "Stuck." } });
  const leave = new globalThis.AbortController();
  const options = { headers: admin.headers, signal: leave.signal };

  await Promise.all(Array.from({ length: 100 }, ask));
  await refused(ask(), "503 InboxFull");

  const streams = await Promise.all(
    Array.from({ length: 64 }, () =>
      fetch(`${admin.base}/v1/events/stream`, options),
    ),
  );

  await refused(
    admin.send("streamEvents", { after: "0" }),
    "429 TooManyStreams",
  );
  assert.ok(streams.some((stream) => stream.ok));
  leave.abort();
}

/** What the steps before have left behind, to the last page. */
async function lists({ admin }) {
  for (const id of ["listEvents", "listItems", "listSessions"]) {
    let page = await admin.ok(id);

    while (page.next) {
      page = await admin.ok(id, { after: page.next });
    }
  }
}

/** Each operation on what one gateway has, through another. */
async function cluster(_, t) {
  const server = await redis(t);
  const start = (name) =>
    Stage.start(t, ADMIN, AGENTS, {
      cluster: `${server.url} name=${name} on_error=local`,
    });
  const [{ admin }, other] = [await start("a"), await start("b")];

  for (const [id, operation] of ADMIN.operations) {
    if (operation.parameters.some((p) => p.name === "gateway")) {
      for (const only of [{}, { gateway: "b" }]) {
        await admin.ok(id, { ...(await other.least(id, operation)), ...only });
      }
    }
  }

  const session = "shared";

  await other.call("broken", { session });
  await admin.ok("listDeadLetters");
  await admin.ok("listEvents", { session });
  await admin.ok("listRuns");

  await server.stop();
  await other.call("writer", { session });
  await other.admin.ok("listEvents", { session });
}

const STEPS = [
  sessions,
  routes,
  letters,
  inbox,
  help,
  checkpoints,
  runs,
  events,
  files,
  parameters,
  errors,
  crowds,
  lists,
  cluster,
];

test("both APIs are as described", BOUNDED, async (t) => {
  const stage = await Stage.start(t, ADMIN, AGENTS);

  for (const step of STEPS) {
    await t.test(step.name, (test) => step(stage, test));
  }

  await t.test("every field and every success has been seen", () => {
    same([...ADMIN.unseen, ...AGENTS.unseen], OUT_OF_REACH, "unseen");
  });
});
