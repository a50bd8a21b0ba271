// Every view on a phone, and to a checker of accessibility in both themes.

import assert from "node:assert/strict";

import axe from "axe-core";

import { button, confirm, scenario, sees, suite } from "./lib/browser.mjs";
import { fill, loaded } from "./lib/views.mjs";

/**
 * Runs `check` on the sign-in, on each view, and on what opens within them. It
 * gives a list of faults, and there must be none.
 */
async function tour({ page, mesh, home, open, visit }, check) {
  const views = await fill(mesh);
  const faults = [];

  async function inspect(place) {
    faults.push(...(await check(page)).map((fault) => `${place}: ${fault}`));
  }

  await page.goto(home);
  await button(page, "Sign in").waitFor();
  await inspect("sign-in");
  await open();

  for (const [name, view] of Object.entries(views)) {
    await visit(view.url);
    await loaded(page, view);

    if (name === "activity") {
      await button(page, /details of event/)
        .first()
        .click();
    }

    if (name === "payment") {
      await button(page, "Correct").click();
      await page.getByLabel("Corrected handoff").fill('{"amount": 1}');
      await sees(page, "2 changes");
    }

    await inspect(name);

    if (name === "halted") {
      await button(page, "Resume").click();
      await page.getByRole("dialog").waitFor();
      await inspect("a dialog");
      await confirm(page, "Cancel");
    }
  }

  assert.ok(faults.length === 0, faults.join("\n"));
}

function overflow(page) {
  return page.evaluate(() =>
    [
      ...document.querySelectorAll(
        "html, main, main > *, section, :has(> table), dialog",
      ),
    ]
      .filter(({ scrollWidth, clientWidth }) => scrollWidth > clientWidth)
      .map((box) => `${box.localName} is ${box.scrollWidth} px wide`),
  );
}

async function barriers(page) {
  if (!(await page.evaluate(() => "axe" in globalThis))) {
    await page.evaluate(axe.source);
  }

  return page.evaluate(async () => {
    const { violations } = await globalThis.axe.run({
      resultTypes: ["violations"],
      preload: false,
    });

    return violations
      .filter(({ impact }) => impact === "serious" || impact === "critical")
      .flatMap(({ id, nodes }) =>
        nodes.map((node) => `${id} at ${node.target}. ${node.failureSummary}`),
      );
  });
}

/** Whether the page's text is lighter than a middle grey. */
const isDark = (page) =>
  page.evaluate(
    () => getComputedStyle(document.body).color.match(/\d+/)[0] > 128,
  );

suite("the console", () => {
  scenario(
    "fits a phone",
    { browser: { viewport: { width: 375, height: 700 } } },
    (stage) => tour(stage, overflow),
  );

  for (const colorScheme of ["light", "dark"]) {
    scenario(
      `passes axe, ${colorScheme}`,
      { browser: { colorScheme } },
      async (stage) => {
        await tour(stage, barriers);
        assert.equal(await isDark(stage.page), colorScheme === "dark");
      },
    );
  }

  scenario("keeps the theme that was chosen", async ({ page, open }) => {
    await open("agents");
    await button(page, "Theme: system").click();
    await button(page, "Theme: light").click();
    await page.reload();
    await button(page, "Theme: dark").waitFor();

    assert.ok(await isDark(page));
  });
});
