// Who gets in, what each may press, and what another site cannot do.

import assert from "node:assert/strict";
import fs from "node:fs/promises";
import { join } from "node:path";

import { TOKEN, until } from "../lib/gateway.mjs";
import {
  act,
  button,
  heading,
  row,
  scenario,
  sees,
  signIn,
  suite,
} from "./lib/browser.mjs";
import { READER, REVIEWER, STAFF, USER, serve } from "./lib/mesh.mjs";
import { fill, loaded } from "./lib/views.mjs";

// The buttons that change only what is shown. Any other counts as an action.
const HARMLESS =
  /^(Zoom|Collapse|Expand|Pause|Clear|Download|Load older|Graph|Table|Total|Per minute|Fit|\d+ (min|hour))|details of event/;

const DECISIONS = ["Approve", "Correct", "Escalate", "Reject"];

const ACTIONS = {
  operator: {
    halted: ["Resume"],
    session: ["Halt", "Rerun"],
    undoable: ["Halt", "Rerun", "Roll back"],
    doubt: ["Fail the step", "It was done", "Send it again"],
    payment: DECISIONS,
    contract: DECISIONS,
    question: ["Send answer"],
    letters: ["Discard", "Discard all", "Replay", "Replay all"],
    letter: ["Discard", "Replay"],
    agents: ["Force open", "Reset"],
    agent: ["Force open", "Reset", "Reset rate"],
    rates: ["Force open", "Reset rate"],
  },
  reviewer: { payment: DECISIONS },
  reader: {},
};

const BASIC = {
  server: STAFF,
  prefix: "/staff/",
  browser: { httpCredentials: USER },
};

async function actions(page) {
  const names = await page
    .getByRole("main")
    .getByRole("button")
    .evaluateAll((all) => all.map((b) => b.ariaLabel ?? b.textContent));

  return [...new Set(names)].filter((name) => !HARMLESS.test(name)).sort();
}

const stored = (page) =>
  page.evaluate(() => JSON.stringify([localStorage, sessionStorage]));

suite("access", () => {
  for (const [who, token, ticks] of [
    ["operator", TOKEN, 5],
    ["reviewer", REVIEWER, 1],
    ["reader", READER, 0],
  ]) {
    scenario(`the ${who} sees only the ${who}'s buttons`, async (stage) => {
      const { page, mesh, open, visit } = stage;
      const views = await fill(mesh);
      const found = {};

      await open("inbox?others=on", token);
      await sees(page, "wants to call contracts");
      assert.equal(await page.getByLabel(/^Select item/).count(), ticks);

      for (const [name, view] of Object.entries(views)) {
        await visit(view.url);
        await loaded(page, view);

        const offered = await actions(page);

        if (offered.length > 0) {
          found[name] = offered;
        }
      }

      assert.deepEqual(found, ACTIONS[who]);
    });
  }

  scenario("a reviewer rejects a call", async ({ page, mesh, open }) => {
    const { id, reply } = await mesh.hold("payments", { amount: 25000 });

    await open(`inbox/${id}`, REVIEWER);
    await act(page, "Reject", { Message: "No invoice." });
    await heading(page, "rejected by rita").waitFor();

    assert.equal((await reply).status, 403);
    assert.match((await reply).body, /No invoice\./);
    assert.deepEqual(mesh.received("payments"), []);
  });

  scenario("nginx's own auth needs no sign-in", BASIC, async (stage) => {
    const { page, mesh, home } = stage;
    const { id, reply } = await mesh.hold("payments", { amount: 25000 });

    await page.goto(`${home}#/inbox/${id}`);
    await act(page, "Approve");
    await heading(page, `approved by ${USER.username}`).waitFor();

    assert.equal((await reply).status, 200);
    assert.equal(await button(page, "Sign out").count(), 0);
  });

  scenario(
    "another origin can neither write nor frame",
    BASIC,
    async (stage) => {
      const { t, page, gw, home, origins } = stage;
      const action = `${home}v1/agents/mailer/open`;
      const other = await serve(t, (request, response) => {
        response.setHeader("Content-Type", "text/html");
        response.end(`
        <form method="post" enctype="text/plain" action="${action}">
          <input type="hidden" name='{"reason":"' value='"}'><button>Win</button>
        </form>
        <iframe src="${home}"></iframe>`);
      });

      // A browser hides these replies from the page, so nginx's log has to tell.
      const writes = async () => {
        const log = await fs.readFile(join(gw.folder, "staff.log"), "utf8");

        return [...log.matchAll(/ - (\S+) \[.*"POST [^"]*" (\d+)/g)]
          .filter(([, user]) => user === USER.username)
          .map(([, , status]) => Number(status));
      };

      origins.push(other);
      await page.goto(`${home}#/agents`);
      await row(page, "Agents", "mailer").waitFor();

      const refusal = page.waitForEvent("console", (message) =>
        /frame-ancestors 'none'/.test(message.text()),
      );

      await page.goto(other);
      await refusal;
      assert.equal(
        await page.frameLocator("iframe").getByRole("navigation").count(),
        0,
      );

      await page.evaluate(async (url) => {
        const post = { method: "POST", credentials: "include", body: "{}" };
        const headers = { "Content-Type": "application/json" };

        await Promise.allSettled([
          fetch(url, { ...post, mode: "no-cors" }),
          fetch(url, post),
          fetch(url, { ...post, headers }),
        ]);
      }, action);
      await button(page, "Win").click();

      // The third fetch does not get past its preflight.
      await until(
        "the writes arrive",
        async () => (await writes()).length >= 3,
      );
      assert.deepEqual(await writes(), [403, 403, 403]);
      assert.equal((await gw.breaker("mailer")).state, "closed");
    },
  );

  scenario("a token stays in its tab, unless asked", async (stage) => {
    const { page, home, open } = stage;
    const tab = await page.context().newPage();

    await open("agents");
    await tab.goto(home);
    await tab.getByLabel("Stay signed in").check();
    await signIn(tab, TOKEN);

    const later = await page.context().newPage();

    await later.goto(home);
    await button(later, "Sign out").click();
    await button(tab, "Sign in").waitFor();
  });

  scenario("signing out forgets the token", async ({ page, home }) => {
    await page.goto(`${home}#/agents`);

    for (const stay of [false, true]) {
      await page.getByLabel("Stay signed in").setChecked(stay);
      await signIn(page, TOKEN);
      await row(page, "Agents", "mailer").waitFor();
      assert.ok((await stored(page)).includes(TOKEN));

      await button(page, "Sign out").click();
      assert.equal(await page.getByLabel("Token").inputValue(), "");
      assert.equal(await page.getByText("mailer").count(), 0);
      assert.ok(!(await stored(page)).includes(TOKEN));

      await page.reload();
      await button(page, "Sign in").waitFor();
    }
  });
});
