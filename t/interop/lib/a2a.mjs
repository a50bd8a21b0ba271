// Agents and clients of the A2A SDK, in each version and binding, as kits:
//
//   serve(site, work, card)  puts an agent on the site; work that throws fails
//   connect(url, headers)    gives a client: call(input) and
//                            stream(input, onProgress) return the output

import { randomUUID } from "node:crypto";

import * as v1 from "@a2a-js/sdk";
import * as v1Client from "@a2a-js/sdk/client";
import * as v1Server from "@a2a-js/sdk/server";
import * as v1Express from "@a2a-js/sdk/server/express";
import * as v03Client from "a2a-0.3/client";
import * as v03Server from "a2a-0.3/server";
import * as v03Express from "a2a-0.3/server/express";

const CARD = {
  name: "writer",
  description: "Writes.",
  version: "1.0.0",
  capabilities: { streaming: true },
  defaultInputModes: ["application/json"],
  defaultOutputModes: ["application/json"],
  skills: [],
};

const interfaces = (url) => [
  ["JSONRPC", `${url}rpc`],
  ["HTTP+JSON", `${url}rest`],
  ["GRPC", new URL(url).host],
];

// How each version spells things.

const V1 = {
  name: "1.0",
  sdk: { ...v1Client, ...v1Server, ...v1Express },

  card: (url) =>
    v1.AgentCard.fromJSON({
      ...CARD,
      supportedInterfaces: interfaces(url).map(([protocolBinding, url]) => ({
        protocolBinding,
        url,
        protocolVersion: "1.0",
      })),
    }),
  addresses: (card) => card.supportedInterfaces.map(({ url }) => url),

  part: (value) =>
    v1.Part.fromJSON(
      typeof value === "string" ? { text: value } : { data: value },
    ),
  value: (part) => part.content.value,
  message: (role, parts) => ({
    ...v1.Message.fromJSON({
      messageId: randomUUID(),
      role: `ROLE_${role.toUpperCase()}`,
    }),
    parts,
  }),
  state: (name) => v1.TaskState[`TASK_STATE_${name.toUpperCase()}`],

  task: (task) => v1Server.AgentEvent.task(task),
  status: (update) => v1Server.AgentEvent.statusUpdate(update),
  artifact: (update) => v1Server.AgentEvent.artifactUpdate(update),
  unwrap: (event) => event.payload.value,
};

const V03 = {
  name: "0.3",
  sdk: { ...v03Client, ...v03Server, ...v03Express },

  card: (url) => ({
    ...CARD,
    protocolVersion: "0.3.0",
    url: `${url}rpc`,
    preferredTransport: "JSONRPC",
    additionalInterfaces: interfaces(url).map(([transport, url]) => ({
      transport,
      url,
    })),
  }),
  addresses: (card) => [
    ...new Set([card, ...card.additionalInterfaces].map(({ url }) => url)),
  ],

  part: (value) =>
    typeof value === "string"
      ? { kind: "text", text: value }
      : { kind: "data", data: value },
  value: (part) => part.data ?? part.text,
  message: (role, parts) => ({
    kind: "message",
    messageId: randomUUID(),
    role,
    parts,
  }),
  state: (name) => name,

  task: (task) => ({ kind: "task", ...task }),
  status: (update, final) => ({ kind: "status-update", ...update, final }),
  artifact: (update) => ({ kind: "artifact-update", ...update }),
  unwrap: (event) => event,
};

function executor(version, work) {
  async function execute({ taskId, contextId, userMessage }, bus) {
    const report = (state, text) => {
      const status = {
        state: version.state(state),
        message: text && version.message("agent", [version.part(text)]),
      };

      bus.publish(
        version.status({ taskId, contextId, status }, state !== "working"),
      );
    };

    bus.publish(
      version.task({
        id: taskId,
        contextId,
        status: { state: version.state("submitted") },
        artifacts: [],
        history: [userMessage],
      }),
    );

    try {
      const output = await work(
        version.value(userMessage.parts.at(-1)),
        (text) => report("working", text),
      );
      const artifact = { artifactId: "output", parts: [version.part(output)] };

      bus.publish(version.artifact({ taskId, contextId, artifact }));
      report("completed");
    } catch (error) {
      report("failed", error.message);
    }

    bus.finished();
  }

  return { execute, cancelTask: async () => {} };
}

async function serve(version, { url, router }, work, edit = (card) => card) {
  const { sdk } = version;
  const requestHandler = new sdk.DefaultRequestHandler(
    await edit(version.card(url)),
    new sdk.InMemoryTaskStore(),
    executor(version, work),
  );
  const options = {
    requestHandler,
    userBuilder: sdk.UserBuilder.noAuthentication,
  };

  router.use(
    "/.well-known/agent-card.json",
    sdk.agentCardHandler({ agentCardProvider: requestHandler }),
  );
  router.use("/rpc", sdk.jsonRpcHandler(options));
  router.use("/rest", sdk.restHandler(options));
}

/** The output in a task, a message or an event.  A failed task throws. */
function outputOf(version, { status, artifacts, artifact, parts }) {
  if (status?.state === version.state("failed")) {
    throw new Error(`task failed: ${version.value(status.message.parts[0])}`);
  }

  const part = (artifacts?.[0]?.parts ?? artifact?.parts ?? parts)?.[0];

  return part && version.value(part);
}

async function connect(version, binding, url, headers = {}) {
  const { ClientFactory, ClientFactoryOptions } = version.sdk;
  const sdk = await new ClientFactory({
    ...ClientFactoryOptions.default,
    preferredTransports: [binding],
  }).createFromUrl(url);

  const options = { serviceParameters: headers };

  // The data part is not the first, so the gateway has to look for it.
  const request = (input) => ({
    message: version.message("user", ["Please.", input].map(version.part)),
  });
  const send = (input) => sdk.sendMessage(request(input), options);

  async function stream(input, onProgress) {
    let output;

    for await (const each of sdk.sendMessageStream(request(input), options)) {
      const event = version.unwrap(each);

      output = outputOf(version, event) ?? output;

      if (event.status?.state === version.state("working")) {
        onProgress(version.value(event.status.message.parts[0]));
      }
    }

    return output;
  }

  return {
    sdk,
    send,
    stream,
    call: async (input) => outputOf(version, await send(input)),
    poll: async (id) => outputOf(version, await sdk.getTask({ id }, options)),
  };
}

export const A2A = [V1, V03].flatMap((version) =>
  ["JSONRPC", "HTTP+JSON"].map((binding) => ({
    name: `A2A ${version.name} ${binding}`,
    protocol: "a2a",
    version,
    binding,
    serve: (...rest) => serve(version, ...rest),
    connect: (...rest) => connect(version, binding, ...rest),
  })),
);
