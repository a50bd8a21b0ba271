// relay.mjs KIT PEER_URL
//
// An A2A agent that hands every task on to its peer.  It knows nothing of
// tracing or of the mesh.  It prints its URL, and ends when stdin closes.

import express from "express";

import { A2A } from "./a2a.mjs";

const [name, peer] = process.argv.slice(2);
const kit = A2A.find((each) => each.name === name);
const router = express();

// Should the gateway not stop the loop, the test still ends.
let turns = 25;

async function work(input) {
  if (turns-- <= 0) {
    throw new Error("nothing stopped the loop");
  }

  return (await kit.connect(peer)).call(input);
}

const server = router.listen(0, "127.0.0.1", async () => {
  const url = `http://127.0.0.1:${server.address().port}/`;

  await kit.serve({ url, router }, work);
  process.stdout.write(url);
});

process.stdin.resume().on("end", () => process.exit());
