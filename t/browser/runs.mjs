// Runs, rollbacks and learned rates, from the console to the agents.

import assert from "node:assert/strict";

import { until } from "../lib/gateway.mjs";
import {
  act,
  button,
  heading,
  link,
  row,
  scenario,
  sees,
  suite,
} from "./lib/browser.mjs";

/** Waits until a run has ended, and gives its status. */
const outcome = (gw, id) =>
  until("the run has ended", async () => {
    const { state, status } = await gw.admin(`runs/${id}`);

    return state === "ended" && status;
  });

suite("a run", () => {
  scenario("that failed leads to its letter and session", async (stage) => {
    const { page, mesh, open } = stage;
    const run = await mesh.spoil("spoilt");
    const failed = row(page, "Steps", "failed");

    await open("runs");
    await sees(row(page, "Runs", "spoilt"), "failed");
    await sees(page, "No advice and no narration");
    await link(page, `run ${run}`).click();
    await sees(failed, "AgentError");
    await sees(row(page, "Compensations", "photos"), "undone");

    await link(failed, /^letter/).click();
    await heading(page, /^Letter/).waitFor();
    await page.goBack();

    await link(failed, "call").click();
    await sees(row(page, "Runs", `run ${run}`), "failed");
    assert.equal(await button(page, "Roll back").count(), 0);
  });

  scenario("is rolled back from its session", async (stage) => {
    const { page, mesh, open } = stage;

    await mesh.enter("printed");
    await open("sessions/printed");
    await sees(row(page, "Compensations", "photos"), "standing");
    assert.deepEqual(mesh.received("returns"), []);

    await act(page, "Roll back", { Reason: "A wrong photo." });
    await sees(row(page, "Compensations", "photos"), "undone");
    await button(page, "Roll back").waitFor({ state: "detached" });

    assert.deepEqual(
      mesh.received("returns").map((body) => JSON.parse(body).reason),
      ["A wrong photo."],
    );
  });
});

suite("a step that was cut off", () => {
  for (const [choice, fields, status, calls, column] of [
    ["Send it again", {}, "completed", 2, { from: "columnist" }],
    ["It was done", { Output: '{"words":6}' }, "completed", 1, { words: 6 }],
    ["Fail the step", {}, "failed", 1, undefined],
  ]) {
    scenario(choice, async ({ page, gw, mesh, open }) => {
      const { run, item } = await mesh.doubt("cut-off");

      await open(`runs/${run}`);
      await link(row(page, "Steps", "doubted"), `item ${item}`).click();
      await link(page, `run ${run}`).waitFor();
      await act(page, choice, fields);

      assert.equal(await outcome(gw, run), status);
      assert.equal(mesh.received("columnist").length, calls);

      const [joined = "{}"] = mesh.received("layout");

      assert.deepEqual(JSON.parse(joined).upstream_yields?.columnist, column);
    });
  }
});

suite("a route that fails", () => {
  const agents = { planner: { can_call: ["mailer", "returns"] } };

  scenario("shows as dropped, until it is reset", { agents }, async (stage) => {
    const { page, gw, mesh, open, visit } = stage;
    const dropped = async () =>
      (await gw.admin("routes")).items.some((route) => route.dropped);

    mesh.plans.mailer = () => ({ status: 500 });
    await mesh.enter("one");
    await mesh.enter("two");
    await until("it is dropped", dropped);

    const { run } = await mesh.enter("three");

    await open(`runs/${run}`);
    await sees(row(page, "Steps", "skipped"), "mailer");
    await visit("");
    await page.locator(".graph .edge.dropped").waitFor({ state: "attached" });
    await visit("?show=table");
    await sees(row(page, "The mesh's edges", "dropped"), "0% of 2");

    await visit("agents/planner");
    await act(page, "Reset rate", {}, row(page, "Learned rates", "dropped"));
    await row(page, "Learned rates", "mailer").waitFor({ state: "detached" });
    await sees(row(page, "Learned rates", "returns"), "in use");
    assert.equal(await dropped(), false);
  });
});
