// Activity's filters, and the search.

import assert from "node:assert/strict";

import { until } from "../lib/gateway.mjs";
import { button, heading, scenario, sees, suite } from "./lib/browser.mjs";

/** Waits until the page lists the very events that the API has for a query. */
async function lists(page, gw, query) {
  const { items } = await gw.settled(`events?order=desc&${query}`);
  const wanted = items.map(({ id }) => id).join();

  assert.notEqual(wanted, "");

  await until(`the events of "${query}" are listed: ${wanted}`, async () => {
    const ids = await button(page, /details of event/).evaluateAll((all) =>
      all.map(({ ariaLabel }) => ariaLabel.match(/\d+$/)),
    );

    return ids.join() === wanted;
  });
}

async function traffic(mesh) {
  const headers = { "X-Correlation-ID": "order-17" };

  await mesh.call("triage", {}, { session: "one", headers });
  await mesh.call("mailer", {}, { from: "triage" });
  await mesh.call("critic", {}, { from: "triage" });
  await mesh.call("mailer", {}, { session: "two" });
}

suite("activity", () => {
  scenario("filters narrow the past and the stream", async (stage) => {
    const { page, gw, mesh, open } = stage;
    const filters = page.getByRole("form", { name: "Filters" });

    await traffic(mesh);
    await open("activity");
    await lists(page, gw, "");

    await filters.getByLabel("Type").selectOption("Refused calls");
    await lists(page, gw, "type=mesh.call.refused");
    await button(filters, "Clear").click();
    await lists(page, gw, "");

    await filters
      .getByRole("combobox", { name: "Agent" })
      .selectOption("mailer");
    await lists(page, gw, "agent=mailer");
    await filters.getByRole("textbox", { name: "Session" }).fill("two");
    await page.keyboard.press("Enter");
    await lists(page, gw, "agent=mailer&session=two");

    await traffic(mesh);
    await lists(page, gw, "agent=mailer&session=two");
    await page.reload();
    await lists(page, gw, "agent=mailer&session=two");
  });

  scenario("the search finds either kind of id", async (stage) => {
    const { page, gw, mesh, open } = stage;

    async function search(id) {
      await page.getByRole("searchbox").fill(id);
      await page.keyboard.press("Enter");
    }

    await traffic(mesh);
    await open("agents");

    await search("two");
    await heading(page, "two").waitFor();
    await search("order-17");
    await lists(page, gw, "correlation_id=order-17");
    await search("nothing-like-it");
    await sees(page, "No event matches");
  });
});
