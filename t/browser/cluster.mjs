// The console of gateway a, in a cluster with gateway b.

import assert from "node:assert/strict";

import {
  act,
  heading,
  link,
  row,
  scenario,
  sees,
  suite,
} from "./lib/browser.mjs";

const TWO = { clustered: "" };
const NOTICE = "No answer from gateway b";

const callTo = (page, agent) =>
  page.getByRole("treeitem").filter({ hasText: agent });

const eventWith = (page, hasText) =>
  page
    .getByRole("list", { name: "Events" })
    .getByRole("listitem")
    .filter({ hasText });

/** The options of a call that an agent makes through any gateway. */
const from = (mesh, agent) => ({
  headers: { "Mesh-Context": mesh.context(agent) },
});

suite("a cluster", () => {
  scenario("a session crosses gateways", TWO, async (stage) => {
    const { page, mesh, other, open, visit } = stage;

    await mesh.call("triage", {}, { session: "both" });
    await open("sessions/both");
    await sees(callTo(page, "triage"), "on a");

    const letter = await other.lose({}, from(mesh, "triage"));

    await sees(callTo(page, "mailer"), "on b");
    await link(page, /Dead letters 1 open/).waitFor();
    assert.equal(await callTo(page, "mailer").getAttribute("aria-level"), "2");

    await callTo(page, "mailer").click();
    await link(page, `letter ${letter}`).first().click();
    await heading(page, "Letter b.1").waitFor();
    await act(page, "Replay");
    await sees(page, "It was replayed");

    // Both gateways have an event of each low number.
    await visit("activity?session=both");
    await sees(page, "The events of every gateway");
    await sees(eventWith(page, "triage").last(), "on a");
    await other.call("critic", {}, from(mesh, "triage"));
    await sees(eventWith(page, "RouteNotAllowed"), "on b");

    const { items } = await mesh.gw.admin("events?session=both");

    assert.equal(await eventWith(page, /on [ab]/).count(), items.length);

    await visit("activity");
    await sees(page, "The events of gateway a alone");
    assert.equal(await eventWith(page, "on b").count(), 0);
    await page.getByLabel("Gateway").selectOption("b");
    await sees(eventWith(page, "RouteNotAllowed"), "on b");
  });

  scenario("the other's items are decided here", TWO, async (stage) => {
    const { page, mesh, other, open, visit } = stage;

    await open("inbox");
    await sees(page, "Nothing waits");

    const payment = await other.hold("payments", { amount: 25000 });

    await link(page, "A client wants to call payments").click();
    await sees(page, "Item b.1");
    await act(page, "Approve");
    assert.equal((await payment.reply).status, 200);

    await other.hold("contracts", { party: "Acme" });
    await mesh.hold("contracts", { party: "Initech" });
    await visit("inbox");
    await row(page, "Inbox", "#a.1").waitFor();
    assert.deepEqual(
      await row(page, "Inbox", "#").getByText(/#/).allInnerTexts(),
      [" #b.2", " #a.1"],
    );

    await page.getByLabel("Select page").first().check();
    await act(page, "Reject");
    await heading(page, "Decided 2 of 2 items").waitFor();
  });

  scenario("a gateway is down, and comes back", TWO, async (stage) => {
    const { page, mesh, other, open, visit } = stage;

    await mesh.call("triage", {}, { session: "both" });
    await other.call("mailer", {}, from(mesh, "triage"));
    await open();
    await sees(row(page, "Gateways", "this one"), "up");
    await sees(page, "2 of 2 up");
    await sees(page, "are those of gateway a alone");
    assert.equal(await page.getByText(NOTICE).count(), 0);

    await other.gw.stop();
    await sees(row(page, "Gateways", "down"), "b");
    await visit("sessions/both");
    await callTo(page, "triage").waitFor();
    await sees(page, NOTICE);
    assert.equal(await callTo(page, "mailer").count(), 0);

    await other.gw.start();
    await callTo(page, "mailer").waitFor();
    await page.getByText(NOTICE).waitFor({ state: "detached" });
  });

  const LOCAL = { clustered: "on_error=local" };

  scenario("the server is away", LOCAL, async ({ page, mesh, open, redis }) => {
    await open("activity");
    await redis.stop();
    await sees(page, /cut off from the cluster. It goes by its own counters/);
    await mesh.call("triage");
    await sees(eventWith(page, /call.admitted/i), "alone");
  });
});
