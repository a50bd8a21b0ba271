// A writer in Node, which passes the mesh context on.
//
// The lines that matter are `context`, `call` and `context.run`. With them,
// each call belongs to the session of the request being served. In Express or
// Fastify, `context.run(header, next)` goes in a middleware.
//
//     GATEWAY=http://127.0.0.1:8080 PORT=9001 node node_writer.mjs

import { AsyncLocalStorage } from "node:async_hooks";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const gateway = process.env.GATEWAY ?? "http://127.0.0.1:8080";

/** @type {AsyncLocalStorage<string>} */
const context = new AsyncLocalStorage();

/**
 * Calls another agent. A context is a credential: send it to the gateway alone.
 * @param {string} agent
 * @param {unknown} handoff
 * @returns {Promise<Response>}
 */
function call(agent, handoff) {
  const token = context.getStore();

  return fetch(`${gateway}/agents/${agent}/`, {
    method: "POST",
    headers: {
      "Content-Type": "application/json",
      ...(token ? { "Mesh-Context": token } : {}),
    },
    body: JSON.stringify(handoff),
    redirect: "manual",
  });
}

/**
 * @param {import("node:http").IncomingMessage} request
 * @param {import("node:http").ServerResponse} response
 * @returns {Promise<void>}
 */
async function write(request, response) {
  response.setHeader("Content-Type", "application/json");

  try {
    const reply = await call("critic", await json(request));

    response.statusCode = reply.ok ? 200 : 502;
    response.end(await reply.text());
  } catch (error) {
    response.statusCode = error instanceof SyntaxError ? 400 : 502;
    response.end(JSON.stringify({ error: String(error) }));
  }
}

createServer((request, response) => {
  const token = String(request.headers["mesh-context"] ?? "");

  context.run(token, write, request, response);
}).listen(Number(process.env.PORT ?? 9001), "127.0.0.1");
