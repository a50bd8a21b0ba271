// An operator's night: signing in, a runaway, a held call and a dead letter.

import assert from "node:assert/strict";

import { TOKEN } from "../lib/gateway.mjs";
import {
  act,
  button,
  heading,
  link,
  row,
  scenario,
  sees,
  signIn,
  suite,
} from "./lib/browser.mjs";
import { HOPS } from "./lib/mesh.mjs";

suite("the story", () => {
  scenario("a deep link survives a wrong token", async ({ page, home }) => {
    const address = `${home}#/agents?name=pay`;

    await page.goto(address);
    await page.getByLabel("Token").fill("not-the-token");
    await button(page, "Sign in").click();
    await sees(page.getByRole("alert"), "does not know this token");
    assert.equal(await page.getByRole("navigation").count(), 0);

    await signIn(page, TOKEN);
    await row(page, "Agents", "payments").waitFor();
    assert.equal(await row(page, "Agents", "mailer").count(), 0);
    assert.equal(page.url(), address);
  });

  scenario("a loop is halted live, and its tree opens", async (stage) => {
    const { page, mesh, open } = stage;
    const events = page.getByRole("list", { name: "Events" });
    const calls = page.getByRole("tree").getByRole("treeitem");
    let loads = 0;

    await open("activity");
    await sees(page, "No events yet");
    page.on("load", () => loads++);

    assert.equal((await mesh.loop("runaway")).status, 508);

    const halt = events
      .getByRole("listitem")
      .filter({ hasText: /session.halted/i });

    await link(halt.first(), "runaway").click();
    await heading(page, /ChainCapExceeded/).waitFor();
    await sees(page, "It went round");

    // The entry call, the hops that were allowed, and the one that was not.
    await calls.nth(HOPS + 1).waitFor();

    const tree = await calls.evaluateAll((all) =>
      all.map((call) => `${call.ariaLevel} ${call.innerText.match(/\w+/)}`),
    );

    assert.deepEqual(
      tree,
      Array.from(
        { length: HOPS + 2 },
        (_, at) => `${at + 1} ${at % 2 ? "critic" : "writer"}`,
      ),
    );
    assert.equal(await calls.last().getAttribute("aria-selected"), "true");
    await sees(calls.last(), "refused: ChainCapExceeded");
    await sees(
      page.getByRole("listitem").filter({ hasText: "Refused" }),
      "rule max_chain_events",
    );
    assert.equal(loads, 0);
  });

  scenario("the overview follows the mesh", async ({ page, mesh, open }) => {
    await open();
    await sees(page, "nothing needs attention");
    await mesh.loop("runaway");

    await link(page, /1 session halted/).click();
    await heading(page, "runaway").waitFor();
  });

  scenario("a held call is approved, and completes", async (stage) => {
    const { page, gw, mesh, open } = stage;

    await open("inbox");
    await sees(page, "Nothing waits");
    await mesh.call("triage");

    const { id, reply } = await mesh.hold(
      "payments",
      { amount: 25000 },
      { from: "triage" },
    );

    await link(page, "triage wants to call payments").click();
    await sees(page, "25000");
    await sees(page, "amount > 10000");
    assert.deepEqual(mesh.received("payments"), []);

    await act(page, "Approve", { Message: "Checked by phone." });
    await heading(page, "approved by operator").waitFor();
    await sees(page, "The call has completed. Status 200.");

    const { status, body } = await reply;

    assert.deepEqual([status, body], [200, '{"from":"payments"}']);
    assert.deepEqual(mesh.received("payments"), ['{"amount":25000}']);
    assert.equal((await gw.admin(`inbox/${id}`)).message, "Checked by phone.");
  });

  scenario("a dead letter is replayed", async ({ page, mesh, open }) => {
    const id = await mesh.lose({ to: "ada" });
    const attempts = mesh.received("mailer").length;

    await open("dead-letters");
    await row(page, "Causes", "mailer").waitFor();
    await link(page, `letter ${id}`).click();
    await sees(page, "No mail today.");

    await act(page, "Replay");
    await sees(page, "It was replayed, and the agent took it.");
    assert.deepEqual(mesh.received("mailer").slice(attempts), ['{"to":"ada"}']);

    await link(page.getByRole("main"), "Dead letters").click();
    await sees(page, "No dead letters");
  });
});
