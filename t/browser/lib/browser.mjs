// Chromium, and pages that are watched for what the console must never do.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, before, describe, it } from "node:test";

import { chromium } from "playwright-core";

import { PATIENCE, TOKEN } from "../../lib/gateway.mjs";
import { mesh } from "./mesh.mjs";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

const OFFLINE = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-gpu",
  "--disable-quic",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  "--no-proxy-server",
];

let browser;

function executable() {
  const folders = process.env.PATH.split(delimiter);
  const found =
    process.env.TEST_MESH_CHROMIUM ??
    NAMES.flatMap((name) => folders.map((at) => join(at, name))).find(
      existsSync,
    );

  assert.ok(found, "There is no chromium on PATH: set TEST_MESH_CHROMIUM.");

  return found;
}

/** Tests that share a browser. */
export function suite(name, define) {
  describe(name, () => {
    before(async () => {
      browser = await chromium.launch({
        executablePath: executable(),
        args: OFFLINE,
      });
    });
    after(() => browser?.close());
    define();
  });
}

/** Runs in each page, before the page's own scripts. */
function watch() {
  addEventListener("securitypolicyviolation", (event) =>
    globalThis.fault(`CSP: ${event.violatedDirective} ${event.blockedURI}`),
  );
}

/** A fresh profile, whose misdeeds go into `faults`. */
async function profile(origins, faults, options) {
  const context = await browser.newContext({
    viewport: { width: 1280, height: 900 },
    locale: "en-US",
    reducedMotion: "reduce",
    ...options,
  });

  context.setDefaultTimeout(PATIENCE);
  context.on("weberror", (event) => faults.push(`error: ${event.error()}`));
  context.on("dialog", (dialog) => {
    faults.push(`dialog: ${dialog.message()}`);
    return dialog.dismiss();
  });
  context.on("request", (request) => {
    if (!origins.includes(new URL(request.url()).origin)) {
      faults.push(`request: ${request.url()}`);
    }
  });

  await context.exposeFunction("fault", (text) => faults.push(text));
  await context.addInitScript(watch);

  return context;
}

/** Shows what the page said when a test failed, which a timeout does not. */
async function explain(t, page) {
  const seen = await page
    .locator("body")
    .ariaSnapshot({ timeout: 5000 })
    .catch(String);

  t.diagnostic(`${page.url()}\n${seen}`);
}

/**
 * A test with a gateway and a page of its own. `settings` are those of mesh(),
 * and the options of Playwright's newContext() as `browser`.
 */
export function scenario(name, settings, run) {
  if (!run) {
    return scenario(name, {}, settings);
  }

  it(name, { timeout: 10 * PATIENCE }, async (t) => {
    const stage = await mesh(t, settings);
    const [origins, faults] = [[stage.gw.origin], []];
    const context = await profile(origins, faults, settings.browser);
    const page = await context.newPage();
    const home = stage.gw.origin + (settings.prefix ?? "/admin/");

    /** Loads a view, such as "inbox/1", and signs in. */
    async function open(view = "", token = TOKEN) {
      await page.goto(`${home}#/${view}`);
      await signIn(page, token);
    }

    /** Goes to a view, as by the address bar, once the last one is gone. */
    async function visit(view) {
      const left = await page.locator("main > *").elementHandle();

      if (page.url() !== `${home}#/${view}`) {
        await page.goto(`${home}#/${view}`);
        await left.waitForElementState("hidden");
      }
    }

    try {
      await run({ ...stage, t, page, home, open, visit, origins, faults });
    } catch (error) {
      await explain(t, page);
      t.diagnostic(`faults: ${JSON.stringify(faults)}`);
      throw error;
    } finally {
      await context.close();
    }

    assert.deepEqual(faults, []);
  });
}

const named = (role) => (within, name) =>
  within.getByRole(role, { name, exact: true });

export const button = named("button");
export const heading = named("heading");
export const link = named("link");

/** The row of a table that has this text. */
export const row = (within, table, hasText) =>
  named("table")(within, table).getByRole("row").filter({ hasText });

/** Waits until a text, or a match of a pattern, can be seen. */
export const sees = (within, text) =>
  within.getByText(text).filter({ visible: true }).first().waitFor();

export async function signIn(page, token) {
  await page.getByLabel("Token").fill(token);
  await button(page, "Sign in").click();
  await button(page, "Sign out").waitFor();
}

/** Fills in the open dialog's fields, by label, and confirms it. */
export async function confirm(page, verb, fields = {}) {
  const dialog = page.getByRole("dialog");

  for (const [label, value] of Object.entries(fields)) {
    await dialog.getByLabel(label).fill(value);
  }

  await button(dialog, verb).click();
  await dialog.waitFor({ state: "detached" });
}

/** Presses a button that asks first, once it is not busy, and confirms. */
export async function act(page, verb, fields, within = page) {
  await button(within, verb).and(page.locator(":not([aria-busy])")).click();
  await confirm(page, verb, fields);
}
