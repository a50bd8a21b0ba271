// What waits for a person, the most urgent first.

import { list } from "../lib/api.mjs";
import { h, update } from "../lib/dom.mjs";
import { count, plural } from "../lib/format.mjs";
import { may, status } from "../lib/status.mjs";
import { href, setQuery } from "../lib/url.mjs";
import { badge } from "../parts/badge.mjs";
import { gatewayColumn } from "../parts/cluster.mjs";
import { filters } from "../parts/form.mjs";
import { sessionLink } from "../parts/links.mjs";
import { button, card, notice, pageHeader } from "../parts/page.mjs";
import { empty, live } from "../parts/states.mjs";
import { table } from "../parts/table.mjs";
import { ago } from "../parts/time.mjs";
import { decideMany } from "./decide.mjs";
import { deadline, inboxTabs } from "./inbox-parts.mjs";
import { byUrgency, headline, undecided, verdict } from "./items.mjs";
import { Selection, report, selectable } from "./selection.mjs";

/**
 * @typedef {import("./items.mjs").Verb} Verb
 * @typedef {import("../lib/url.mjs").Route} Route
 * @typedef {{ items: any[], more: boolean }} Listing
 */

const PAGE = 50;
const MAX_OPEN = 10_000;
const MAX_DECIDED = 1000;
const DECIDED = "approved,rejected,resolved,answered,timed_out";

const TOO_MANY = `There are more items than are listed: up to ${count(MAX_OPEN)} of the oldest open ones, or ${count(MAX_DECIDED)} of the newest decided. Use a filter to see the rest.`;

// A long inbox is fetched less often: this much later for each item.
const REST_MS = 4;

/** @type {import("../parts/form.mjs").Field[]} */
const FILTERS = [
  {
    name: "state",
    label: "State",
    options: [
      ["", "Not decided"],
      [DECIDED, "Decided"],
      ...["approved", "rejected", "resolved", "answered"],
      ["timed_out", "timed out"],
    ],
  },
  {
    name: "kind",
    label: "Kind",
    options: [
      ["", "Any"],
      "pause",
      "queue",
      "handover",
      "question",
      "escalation",
    ],
  },
  {
    name: "priority",
    label: "Priority",
    options: [["", "Any"], "P1", "P2", "P3"],
  },
  { name: "skill", label: "Skill", placeholder: "Any" },
  { name: "agent", label: "Agent", placeholder: "Any" },
  { name: "session", label: "Session", placeholder: "Any" },
];

/** @type {import("../parts/form.mjs").Field} */
const OTHERS = { name: "others", label: "Other skills too", type: "checkbox" };

const reviewer = () => status.user.scope === "review";

/**
 * @param {Route} route
 * @param {AbortSignal} signal
 * @returns {Promise<Listing>}
 */
async function fetchItems({ query }, signal) {
  const state = query.state ?? "open,waiting";
  const open = state.split(",").every((state) => undecided({ state }));
  const given = FILTERS.map(({ name }) => [name, query[name]]);
  const own = reviewer() && !query.others && !query.skill;

  const { items, next } = await list("inbox", {
    query: {
      ...Object.fromEntries(given),
      state,
      order: open ? "asc" : "desc",
    },
    limit: open ? MAX_OPEN : MAX_DECIDED,
    signal,
  });
  const wanted = items.filter((item) => !own || may("decide", item.skill));

  return { items: open ? byUrgency(wanted) : wanted, more: next !== null };
}

/** @type {import("../parts/table.mjs").Column<any>[]} */
const COLUMNS = [
  {
    label: "Item",
    class: "inbox-what",
    cell: (item) => [
      h("a", { href: href(["inbox", item.id]) }, headline(item)),
      h("span", { class: "muted" }, ` #${item.id}`),
      h("p", { class: "muted" }, item.reason),
    ],
  },
  {
    label: "When",
    class: "tight",
    cell: (item) =>
      undecided(item)
        ? deadline(item)
        : [
            h("div", { title: verdict(item) }, badge(item.state)),
            h("small", {}, item.decided_by, " ", ago(item.decided_at)),
          ],
  },
  { label: "Priority", class: "tight", cell: (item) => badge(item.priority) },
  { label: "Kind", class: "tight wide-only", cell: (item) => item.kind },
  { label: "Skill", cell: (item) => item.skill },
  {
    label: "Session",
    class: "inbox-session wide-only",
    cell: (item) => sessionLink(item.session),
  },
];

/** @param {Route} route */
function nothing({ query }) {
  if (FILTERS.some(({ name }) => query[name])) {
    return empty("No item matches", "Clear the filters to see what waits.");
  }

  return empty(
    reviewer() && !query.others ? "Nothing waits for you" : "Nothing waits",
    "A call that needs a person shows up here by itself.",
  );
}

/**
 * @param {number} page From 0.
 * @param {number} total
 * @param {(page: number) => unknown} turn
 */
function pager(page, total, turn) {
  const [first, last] = [page * PAGE + 1, Math.min((page + 1) * PAGE, total)];

  return h(
    "div",
    { class: "row inbox-pager", key: "pager" },
    total <= PAGE
      ? h("span", { class: "muted" }, plural(total, "item"))
      : [
          h(
            "span",
            { class: "muted" },
            `${count(first)}–${count(last)} of ${count(total)}`,
          ),
          button("Previous", () => turn(page - 1), {
            small: true,
            disabled: page === 0,
          }),
          button("Next", () => turn(page + 1), {
            small: true,
            disabled: last === total,
          }),
        ],
  );
}

/**
 * Gives a function that loads the listing, unless it has just been.
 * @param {Route} route
 * @param {AbortSignal} signal
 */
function source(route, signal) {
  /** @type {Listing} */
  let listing;
  let due = 0;

  async function load() {
    if (Date.now() >= due) {
      const query = route.query;

      listing = await fetchItems(route, signal);
      due =
        query === route.query ? Date.now() + listing.items.length * REST_MS : 0;
    }

    return listing;
  }

  return { load, expire: () => (due = 0) };
}

/**
 * One page of the items, under the controls for them.
 * @param {any[]} items
 * @param {Route} route
 * @param {Selection} selection
 * @param {(items: any[], verb: Verb) => unknown} decide
 */
function itemsTable(items, route, selection, decide) {
  const asked = Math.max(Number.parseInt(route.query.page) || 1, 1);
  const page = Math.min(asked, Math.ceil(items.length / PAGE)) - 1;
  const rows = items.slice(page * PAGE, (page + 1) * PAGE);
  const tickable = rows.filter(selectable);
  const columns = [...COLUMNS, ...gatewayColumn()];

  /** @param {number} to */
  function turn(to) {
    setQuery(route, { page: to > 0 && to + 1 });
    selection.redraw();
  }

  return [
    h(
      "div",
      { class: "row inbox-tools" },
      selection.controls(items, tickable, decide),
      pager(page, items.length, turn),
    ),
    table({
      label: "Inbox",
      columns: tickable.length ? [selection.column(), ...columns] : columns,
      rows,
      key: (item) => item.id,
      href: (item) => href(["inbox", item.id]),
    }),
  ];
}

/** @type {import("../routes.mjs").View["mount"]} */
export function mount(root, route, signal) {
  const body = h("div", { class: "stack" });
  const results = h("div", { role: "status" });
  const selection = new Selection(redraw);
  const { load, expire } = source(route, signal);

  /** @type {Listing} The one that is shown. */
  let listing;

  function reload() {
    expire();

    return refresh();
  }

  function redraw() {
    update(body, render(listing));
  }

  /**
   * @param {any[]} items
   * @param {Verb} verb
   */
  async function decide(items, verb) {
    const outcome = await decideMany(items, verb);

    if (outcome) {
      const done = new Set(outcome.map(({ item, done }) => done && item.id));

      // A long list takes a while to come anew.
      listing.items = listing.items.filter(({ id }) => !done.has(id));
      selection.ids.clear();
      redraw();

      update(
        results,
        report(outcome, () => update(results)),
      );
      results.querySelector("ul")?.focus();
      await reload();
    }
  }

  /** @param {Listing} loaded */
  function render(loaded) {
    const { items, more } = (listing = loaded);

    return [
      more && notice("warn", TOO_MANY),
      card(
        { flush: true },
        items.length === 0
          ? nothing(route)
          : itemsTable(items, route, selection, decide),
      ),
    ];
  }

  const refresh = live(body, signal, { load, render, every: 2000 });

  root.append(
    pageHeader({
      title: "Inbox",
      text: reviewer() && `Your skills: ${status.user.skills.join(", ")}.`,
    }),
    inboxTabs("items"),
    filters(route, reviewer() ? [...FILTERS, OTHERS] : FILTERS, () => {
      setQuery(route, { page: null });
      selection.ids.clear();
      reload();
    }),
    results,
    body,
  );
}
