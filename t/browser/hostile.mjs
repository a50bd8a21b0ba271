// Whatever an agent, a caller or a mesh file wrote is text, and does nothing.

import assert from "node:assert/strict";

import { until } from "../lib/gateway.mjs";
import { act, button, confirm, scenario, sees, suite } from "./lib/browser.mjs";

// It has no space, so that it fits in a path, and is short enough for a skill.
const evil = (field) =>
  `'"><img/src="x"onerror="ran()"><script>ran()</script>${field}`;

const URLS = ["javascript:ran()", "data:text/html,<script>ran()</script>"];
const MARKUP = `</textarea></pre></title><svg onload=ran()><iframe srcdoc="<script>top.ran()</script>"></iframe><a href="${URLS[0]}">x</a><style>*{display:none}</style>`;
const HANDOFF = {
  amount: 25000,
  [evil("key")]: evil("value"),
  nested: { markup: MARKUP, urls: URLS },
  url: URLS[0],
};
const IN_HANDOFF = [evil("key"), evil("value"), MARKUP, ...URLS];
const CONDITION = `get(note, 0) != ${JSON.stringify(evil("rule"))}`;

const SETTINGS = {
  agents: {
    triage: {
      keep_inputs: true,
      can_call: [{ agent: "payments", condition: CONDITION }, "mailer"],
    },
    payments: {
      review: [
        { name: evil("review"), when: CONDITION, pattern: "pause", hold: "5m" },
      ],
    },
  },
  server: "location /named/ { mesh_admin user=$http_x_user; }",
  prefix: "/named/",
};

/** Runs in the page: no text may become an element, a handler or a link. */
function watchMarkup() {
  const ACTIVE = "script, iframe, object, embed, style, base, img";

  function inspect(element) {
    const { src, href } = element.attributes;

    if (
      (element.matches(ACTIVE) && !src?.value.startsWith("console/")) ||
      (href && !/^(#|console\/)/.test(href.value)) ||
      element.getAttributeNames().some((name) => name.startsWith("on"))
    ) {
      globalThis.fault(`markup: ${element.localName}`);
    }
  }

  globalThis.ran = () => globalThis.fault("a script ran");

  new MutationObserver((changes) => {
    for (const { type, target, addedNodes } of changes) {
      for (const node of type === "attributes" ? [target] : addedNodes) {
        if (node instanceof Element) {
          [node, ...node.querySelectorAll("*")].forEach(inspect);
        }
      }
    }
  }).observe(document, { subtree: true, childList: true, attributes: true });
}

/** Waits until each text can be read in full, as it is or as a JSON string. */
async function reads(within, texts) {
  for (const text of texts) {
    await until(`this is shown: ${text}`, async () => {
      const shown = await within.innerText();

      return [text, JSON.stringify(text).slice(1, -1)].some((form) =>
        shown.includes(form),
      );
    });
  }
}

/** Puts hostile text wherever it can go, in the session "hostile". */
async function poison(mesh) {
  const hop = { from: "triage", path: evil("path") };

  await mesh.call(
    "triage",
    { text: evil("first") },
    {
      session: "hostile",
      headers: { "X-Correlation-ID": evil("correlation") },
    },
  );

  const letter = await mesh.lose(
    HANDOFF,
    { ...hop, headers: { "Content-Type": evil("header") } },
    evil("error") + MARKUP,
  );
  const help = await mesh.escalate("triage", {
    reason: evil("reason"),
    skill: evil("skill"),
    data: HANDOFF,
  });
  const payment = await mesh.hold("payments", HANDOFF, hop);
  const question = await mesh.hold("editor", evil("question") + MARKUP);

  return { letter, help, payment: payment.id, question: question.id };
}

async function enter({ page, home }, view) {
  await page.addInitScript(watchMarkup);
  await page.goto(`${home}#/${view}`);
  await reads(page.getByRole("banner"), [evil("actor")]);
}

async function readEverything(stage) {
  const { page, mesh, visit } = stage;
  const { letter, help, payment, question } = await poison(mesh);
  const main = page.getByRole("main");
  const search = encodeURIComponent(evil("search"));

  const views = {
    "?show=table": [evil("rule")],
    "agents/payments": [evil("rule")],
    inbox: [evil("reason"), evil("skill"), evil("rule")],
    "inbox/stats": [evil("review")],
    [`inbox/${help}`]: [evil("reason"), evil("skill"), ...IN_HANDOFF],
    [`inbox/${payment}`]: [
      ...["review", "rule", "path", "first", "correlation"].map(evil),
      ...IN_HANDOFF,
    ],
    [`inbox/${question}`]: [evil("question"), MARKUP],
    "sessions/hostile": ["review", "rule", "correlation"].map(evil),
    [`dead-letters/${letter}`]: [
      ...["error", "path", "header", "correlation"].map(evil),
      ...IN_HANDOFF,
    ],
    "dead-letters": [`letter ${letter}`],
    sessions: ["hostile"],
    agents: ["payments"],
    [`activity?correlation_id=${search}`]: ["No event matches"],
    [`agents/${encodeURIComponent(URLS[0])}`]: [URLS[0], "Not found"],
  };

  await enter(stage, "");
  await main.getByRole("link", { name: /^payments/ }).hover();
  await reads(page.getByRole("tooltip"), ["payments"]);

  for (const [view, texts] of Object.entries(views)) {
    await visit(view);
    await reads(main, texts);
  }

  await visit("activity?type=human.*");
  await sees(main, "payments");

  for (const toggle of await button(main, /details of event/).all()) {
    await toggle.click();
  }

  await reads(main, ["review", "correlation"].map(evil));
}

async function actOnEverything(stage) {
  const { page, mesh, visit } = stage;
  const { letter, help, payment } = await poison(mesh);
  const main = page.getByRole("main");

  mesh.plans.mailer = mesh.plans.triage = () => ({ body: evil("reply") });

  await enter(stage, `dead-letters/${letter}`);
  await act(page, "Replay", { Reason: evil("why") });
  await reads(main, [evil("reply"), evil("actor")]);

  await visit("inbox");
  await page.getByLabel(`Select item ${payment}`).check();
  await button(page, "Approve").click();
  await reads(page.getByRole("dialog"), [evil("key"), evil("value")]);
  await confirm(page, "Cancel");

  await visit(`inbox/${payment}`);
  await button(page, "Correct").click();
  await page
    .getByLabel("Corrected handoff")
    .fill(JSON.stringify({ [evil("new")]: evil("fix") }));
  await reads(page.getByRole("list", { name: "Changes" }), [
    ...["new", "fix"].map(evil),
    ...IN_HANDOFF,
  ]);
  await page.getByLabel("Message").fill(evil("message"));
  await button(page, "Approve with correction").click();
  await sees(main, "What was corrected");
  await reads(main, ["actor", "message", "fix"].map(evil));

  await visit("sessions/hostile");
  await page.getByRole("treeitem").first().click();
  await act(page, "Rerun");
  await reads(main, ["reply", "reason"].map(evil));
  await act(page, "Halt", { Reason: evil("halt") });
  await reads(main, ["halt", "actor"].map(evil));

  await visit(`inbox/${help}`);
  await act(page, "Answer", { Answer: evil("answer") });
  await reads(main, [evil("answer")]);

  await visit("activity?type=admin.*");
  await reads(main, ["actor", "halt", "why"].map(evil));
}

async function readToolName(stage) {
  const params = { name: evil("tool"), arguments: HANDOFF };
  const request = { jsonrpc: "2.0", id: 1, method: "tools/call", params };
  const { id } = await stage.mesh.hold("contracts", request);

  await enter(stage, `inbox/${id}`);
  await reads(stage.page.getByRole("main"), [evil("tool"), ...IN_HANDOFF]);
}

const settings = (bypassCSP) => ({
  ...SETTINGS,
  browser: { bypassCSP, extraHTTPHeaders: { "X-User": evil("actor") } },
});

suite("hostile text", () => {
  for (const bypassed of [false, true]) {
    const how = bypassed ? "without the CSP" : "with the CSP";
    const given = settings(bypassed);

    scenario(`is text in every view, ${how}`, given, readEverything);
    scenario(`is text after every action, ${how}`, given, actOnEverything);
    scenario(
      `is text in a tool's name, ${how}`,
      { ...given, protocol: "mcp" },
      readToolName,
    );
  }

  scenario("cannot disguise an amount", async ({ page, mesh, open }) => {
    const { id } = await mesh.hold("contracts", { sum: "\u202e00\u200b52" });

    await open(`inbox/${id}`);
    await sees(page, "\\u202e00\\u200b52");
    assert.doesNotMatch(
      await page.getByRole("main").innerText(),
      /[\u202e\u200b]/,
    );
  });

  const inject = (page) =>
    page.evaluate((html) => (document.body.innerHTML = html), evil(""));

  scenario("would be noticed if it ran", settings(true), async (stage) => {
    await enter(stage, "agents");
    await inject(stage.page);
    await until("the script runs", () => stage.faults.includes("a script ran"));

    assert.deepEqual(stage.faults.splice(0).sort(), [
      "a script ran",
      "markup: img",
      "markup: script",
    ]);
  });

  scenario("would be stopped by the CSP", settings(false), async (stage) => {
    await enter(stage, "agents");
    await assert.rejects(inject(stage.page), /TrustedHTML/);
    await until("that is reported", () => stage.faults.length > 0);

    assert.match(stage.faults.shift(), /^CSP: require-trusted-types-for/);
  });
});
