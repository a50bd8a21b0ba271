// Every view by its URL: full, empty, and with nginx away.

import assert from "node:assert/strict";

import { button, link, scenario, sees, suite } from "./lib/browser.mjs";
import { fill, loaded } from "./lib/views.mjs";

const PREFIX = "/ops/v1/console/mesh-2.js/";

const ODD = {
  prefix: PREFIX,
  server: `
    location ${PREFIX} { mesh_admin admin.tokens; }
    location ~* \\.(js|css|svg|png|ico)$ { return 410; }
    location /admin/console/ { return 410; }`,
};

const EMPTY = {
  "": "No calls yet",
  activity: "Call an agent through the gateway",
  sessions: "A call to an entry point begins one.",
  "sessions/none": "Not found",
  runs: "No runs yet",
  "runs?kind=dispatch": "Clear the filters",
  "runs/404": "Not found",
  inbox: "A call that needs a person shows up here",
  "inbox?kind=queue": "Clear the filters",
  "inbox/stats": "No items in this period",
  "inbox/404": "Not found",
  "dead-letters": "A call that the gateway gives up on is kept here",
  "dead-letters/404": "Not found",
  "agents?name=none": "Clear the filters",
  "agents/mailer": "Calls to it appear here.",
  "agents/none": "Not found",
  nowhere: "The console has no view at this address",
};

suite("every view", () => {
  scenario("loads from its URL, under an odd prefix", ODD, async (stage) => {
    const { page, mesh, home, open } = stage;
    const views = await fill(mesh);
    const failed = [];

    await open();
    page.on(
      "response",
      (reply) => reply.status() < 400 || failed.push(reply.url()),
    );

    for (const view of Object.values(views)) {
      await page.goto(`${home}#/${view.url}`);
      await page.reload();
      await loaded(page, view);
      assert.equal(page.url(), `${home}#/${view.url}`);
    }

    assert.deepEqual(failed, []);
  });

  scenario("says what to do when it is empty", async (stage) => {
    await stage.open();

    for (const [view, text] of Object.entries(EMPTY)) {
      await stage.visit(view);
      await sees(stage.page.getByRole("main"), text);
    }
  });

  scenario("tells of an outage, and recovers", async (stage) => {
    const { page, gw, mesh, open, visit } = stage;
    const views = await fill(mesh);
    const alert = page.getByRole("main").getByRole("alert");

    await open();

    // A view's own files come from nginx too.
    for (const view of Object.values(views)) {
      await visit(view.url);
      await loaded(page, view);
    }

    await gw.stop();
    await sees(alert, "This may be out of date.");
    await sees(page, "Gateway unreachable");

    for (const { url } of [...Object.values(views), views.sessions]) {
      await visit(url);
      await sees(alert, "The gateway cannot be reached.");
      await button(alert, "Try again").first().waitFor();
    }

    await gw.start();
    await loaded(page, views.sessions);
    await sees(page, "Gateway ok");
    assert.equal(await alert.count(), 0);
  });

  scenario("that streams goes on after a restart", async (stage) => {
    const { page, gw, mesh, open } = stage;

    await mesh.call("triage", {}, { session: "before" });
    await open("activity");
    await link(page, "before").first().waitFor();

    await gw.stop();
    await gw.start();
    await mesh.call("triage", {}, { session: "after" });
    await link(page, "after").first().waitFor();
  });
});
