// Servers and clients of the MCP SDKs, as kits like those of a2a.mjs.  Two
// tools, "write" and "erase", do the work; work that throws gives isError.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";

import * as v2Client from "@modelcontextprotocol/client";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import * as v2Server from "@modelcontextprotocol/server";
import { z } from "zod";

const INFO = { name: "interop", version: "1.0.0" };

function withTools(server, work) {
  async function tool(input, context) {
    const { _meta, notify = context.sendNotification } =
      context.mcpReq ?? context;
    let progress = 0;

    const output = await work(input, (message) =>
      notify({
        method: "notifications/progress",
        params: {
          progressToken: _meta.progressToken,
          progress: ++progress,
          message,
        },
      }),
    );

    return {
      content: [{ type: "text", text: JSON.stringify(output) }],
      structuredContent: output,
    };
  }

  for (const name of ["write", "erase"]) {
    server.registerTool(name, { inputSchema: z.looseObject({}) }, tool);
  }

  return server;
}

/** The 1.x server, with a session for the one client that it gets. */
async function serveV1({ router }, work, enableJsonResponse) {
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    enableJsonResponse,
  });

  await withTools(new McpServer(INFO), work).connect(transport);

  router.all("/mcp", (request, response) =>
    transport.handleRequest(request, response),
  );
}

async function serveV2({ router }, work) {
  const handler = v2Server.createMcpHandler(() =>
    withTools(new v2Server.McpServer(INFO), work),
  );

  router.all("/mcp", toNodeHandler(handler));
}

function wrap(sdk, callTool) {
  async function run(name, input, options) {
    const result = await callTool({ name, arguments: input }, options);

    if (result.isError) {
      throw new Error(`tool failed: ${result.content[0].text}`);
    }

    return result.structuredContent;
  }

  return {
    sdk,
    call: (input, tool = "write") => run(tool, input),
    stream: (input, onProgress) =>
      run("write", input, { onprogress: ({ message }) => onProgress(message) }),
    close: () => sdk.close(),
  };
}

async function connectV1(url, headers = {}) {
  const sdk = new Client(INFO);

  await sdk.connect(
    new StreamableHTTPClientTransport(new URL("mcp", url), {
      requestInit: { headers },
    }),
  );

  return wrap(sdk, (call, options) => sdk.callTool(call, undefined, options));
}

async function connectV2(url, headers = {}) {
  const sdk = new v2Client.Client(INFO, {
    versionNegotiation: { mode: "auto" },
  });

  await sdk.connect(
    new v2Client.StreamableHTTPClientTransport(new URL("mcp", url), {
      requestInit: { headers },
    }),
  );

  assert.equal(sdk.getNegotiatedProtocolVersion(), "2026-07-28");

  return wrap(sdk, (call, options) => sdk.callTool(call, options));
}

export const MCP = [
  {
    name: "MCP 2025 with events",
    serve: (site, work) => serveV1(site, work, false),
    connect: connectV1,
    alwaysStreams: true,
  },
  {
    name: "MCP 2025 with JSON",
    serve: (site, work) => serveV1(site, work, true),
    connect: connectV1,
    neverStreams: true,
  },
  { name: "MCP 2026", serve: serveV2, connect: connectV2 },
].map((kit) => ({ ...kit, protocol: "mcp" }));
