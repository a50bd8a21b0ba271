// The frame around every view.

import { hasToken, news } from "./lib/api.mjs";
import { h, update } from "./lib/dom.mjs";
import { compact } from "./lib/format.mjs";
import { forgetMissing } from "./lib/missing.mjs";
import { poll } from "./lib/poll.mjs";
import { loadStatus, status } from "./lib/status.mjs";
import { href } from "./lib/url.mjs";
import { badge } from "./parts/badge.mjs";
import { clusterNotices } from "./parts/cluster.mjs";
import { icon } from "./parts/icon.mjs";
import { button, notice } from "./parts/page.mjs";
import { explain } from "./parts/states.mjs";
import { startRouter } from "./router.mjs";
import { searchBox } from "./search.mjs";
import { themeSwitch } from "./theme.mjs";

const STATUS_MS = 3000;

/**
 * The last of each names the counts that the store has of it.
 * @type {[string, string, import("./parts/icon.mjs").IconName, string?][]}
 */
const SECTIONS = [
  ["", "Overview", "overview"],
  ["activity", "Activity", "activity"],
  ["sessions", "Sessions", "sessions"],
  ["runs", "Runs", "run"],
  ["inbox", "Inbox", "inbox", "inbox"],
  ["dead-letters", "Dead letters", "letter", "dead_letters"],
  ["agents", "Agents", "agent"],
];

/** @param {{ open: number, overdue?: number } | undefined} counts */
function tally(counts) {
  if (!counts?.open) {
    return null;
  }

  const more = counts.overdue ? ` open, ${counts.overdue} overdue` : " open";

  return h(
    "span",
    { class: ["tally", counts.overdue && "bad"], title: counts.open + more },
    compact(counts.open),
    h("span", { class: "unseen" }, more),
  );
}

/** @param {string} current */
function links(current) {
  return SECTIONS.map(([path, label, name, counts]) =>
    h(
      "a",
      { href: href([path]), "aria-current": path === current ? "page" : null },
      icon(name),
      h("span", { class: "label" }, label),
      counts && tally(status.store[counts]),
    ),
  );
}

/** Why the gateway calls itself degraded. */
function trouble() {
  const { state, error, dead_letters, idempotency } = status.store;

  return [
    state === "unavailable" && `The store is unavailable: ${error}.`,
    state === "full" && "The store is full: new sessions are refused.",
    dead_letters?.full && "There is no room for more dead letters.",
    idempotency?.full && "There is no room for more idempotency keys.",
  ]
    .filter(Boolean)
    .join(" ");
}

/** @param {string} outage Why there is no fresh status; or empty. */
function health(outage) {
  return outage
    ? badge("Gateway unreachable", "bad")
    : badge(
        `Gateway ${status.status}`,
        status.status === "ok" ? "good" : "warn",
      );
}

function user() {
  const { name, scope, skills } = status.user;
  const rights =
    scope === "review" ? `reviews ${skills.join(", ")}` : "read-only";

  return [
    icon("person"),
    h("span", { class: "unseen" }, "Signed in as "),
    h("span", { class: "name" }, name),
    scope !== "all" && h("span", { class: "muted" }, rights),
  ];
}

/**
 * @param {HTMLElement} app
 * @param {AbortSignal} signal It aborts when the user is signed out.
 * @param {() => void} signOut
 */
export function showLayout(app, signal, signOut) {
  const name = h("span", { class: "name" });
  const home = h(
    "a",
    { class: "brand", href: href([]) },
    h("img", { src: "console/icon", alt: "", width: 26, height: 26 }),
    name,
  );
  const nav = h("nav", { "aria-label": "Views" });
  const versions = h("p", { class: "versions" });
  const light = h("span", { class: "health", role: "status" });
  const who = h("span", { class: "user" });
  const banner = h("div", { class: "banner stack" });
  const main = h("main", { tabindex: -1 });
  let [section, outage] = ["", ""];

  function show() {
    update(name, status.policy.name || "Mesh");
    update(nav, links(section));
    update(
      versions,
      status.cluster && [`gateway ${status.cluster.name}`, h("br")],
      `mesh ${status.version} · nginx ${status.nginx}`,
    );
    update(light, health(outage));
    update(who, user());
    update(banner, trouble() && notice("warn", trouble()), clusterNotices());
    light.title = outage;
  }

  const refresh = poll(signal, STATUS_MS, async () => {
    outage = await loadStatus(signal).then(() => "", explain);
    show();
  });

  app.replaceChildren(
    h(
      "div",
      { class: "frame" },
      button("Skip to content", () => main.focus(), { class: "button skip" }),
      h("aside", { class: "side" }, home, nav, versions),
      h(
        "header",
        { class: "top" },
        searchBox(signal),
        light,
        who,
        h(
          "div",
          { class: "controls" },
          themeSwitch(),
          hasToken() &&
            button("Sign out", signOut, { kind: "quiet", icon: "leave" }),
        ),
      ),
      h("div", { class: "content" }, banner, main),
    ),
  );

  news.addEventListener("acted", refresh, { signal });
  news.addEventListener("missing", show, { signal });

  startRouter(main, signal, ({ path }) => {
    section = path[0] ?? "";
    forgetMissing();
    show();
  });
}
