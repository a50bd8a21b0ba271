// Every view of the console, with something in it.

import { heading, sees } from "./browser.mjs";

/**
 * Fills a mesh. Each view that it gives has its `url`, its `title`, and a `text`
 * that is there only once its data has come.
 */
export async function fill(mesh) {
  const long = "ticket-0195565e-3c10-7d2a-8f41-6b0c9e7a5d13-and-then-some-more";
  const order = { amount: 25000, iban: "DE89370400440532013000".repeat(4) };

  const doubt = await mesh.doubt("cut-off");
  const spoilt = await mesh.spoil("spoilt");

  await mesh.loop("runaway");
  await mesh.call("triage", { text: "Refund me." }, { session: long });
  await mesh.call("critic", {}, { from: "triage" });

  const letter = await mesh.lose({ to: "ada" }, { from: "triage" });
  const payment = await mesh.hold("payments", order, { from: "triage" });
  const contract = await mesh.hold("contracts", { party: "Acme" });
  const question = await mesh.hold("editor", { text: "Which title?" });
  const decided = await mesh.hold("contracts", { party: "Initech" });

  await mesh.gw.admin(`inbox/${decided.id}/decision`, "POST", {
    decision: "approve",
    correction: { party: "Initrode" },
  });

  const views = {
    overview: ["", "Overview", "1 session halted"],
    edges: ["?show=table", "Overview", "amount > 0"],
    activity: ["activity", "Activity", "ChainCapExceeded"],
    sessions: ["sessions", "Sessions", long],
    halted: ["sessions/runaway", "runaway", "Selected call"],
    session: [`sessions/${long}`, long, "Selected call"],
    undoable: ["sessions/cut-off", "cut-off", "Compensations"],
    runs: ["runs", "Runs", "entry at"],
    paused: [`runs/${doubt.run}`, `Run ${doubt.run}`, "photos AND columnist"],
    spoilt: [`runs/${spoilt}`, `Run ${spoilt}`, "undone"],
    doubt: [`inbox/${doubt.item}`, /Did columnist act/, "Find out from"],
    inbox: ["inbox", "Inbox", "triage wants to call payments"],
    stats: ["inbox/stats", "Inbox", "contracts"],
    payment: [`inbox/${payment.id}`, "triage wants to call payments", "25000"],
    contract: [`inbox/${contract.id}`, /to call contracts/, "Acme"],
    question: [`inbox/${question.id}`, /asks editor/, "Which title?"],
    decided: [`inbox/${decided.id}`, /to call contracts/, "Initrode"],
    letters: ["dead-letters", "Dead letters", `letter ${letter}`],
    letter: [`dead-letters/${letter}`, `Letter ${letter}`, "No mail today."],
    agents: ["agents", "Agents", "mailer"],
    agent: ["agents/mailer", "mailer", "Breaker and health"],
    rates: ["agents/planner", "planner", "in use"],
  };

  return Object.fromEntries(
    Object.entries(views).map(([name, [url, title, text]]) => [
      name,
      { url, title, text },
    ]),
  );
}

/** Waits until a view has loaded in full. */
export async function loaded(page, { title, text }) {
  const main = page.getByRole("main");

  await heading(main, title).and(main.locator("h1")).waitFor();
  await sees(main, text);
  await main.getByText("Loading…").first().waitFor({ state: "detached" });
}
