// The sessions, newest first, below those that are halted.

import { get, list } from "../lib/api.mjs";
import { h } from "../lib/dom.mjs";
import { count, duration } from "../lib/format.mjs";
import { href, setQuery } from "../lib/url.mjs";
import { badge } from "../parts/badge.mjs";
import { filters } from "../parts/form.mjs";
import { sessionLink } from "../parts/links.mjs";
import { card, pageHeader } from "../parts/page.mjs";
import { empty, live } from "../parts/states.mjs";
import { table } from "../parts/table.mjs";
import { ago } from "../parts/time.mjs";
import { BUDGETS, CAUSES, allowance } from "./limits.mjs";
import { meter } from "./session-story.mjs";

const PAGE = 100;
const HALTED = 5;

/** @type {import("../parts/form.mjs").Field[]} */
const FILTERS = [
  {
    name: "state",
    label: "State",
    options: [["", "Any"], "active", "paused", "halted", "ended"],
  },
  {
    name: "cause",
    label: "Cause",
    options: [["", "Any"], ...Object.keys(CAUSES)],
  },
];

/**
 * @param {import("./limits.mjs").Budget} budget
 * @param {any} limits
 * @returns {import("../parts/table.mjs").Column<any>}
 */
function spending(budget, limits) {
  /** @param {any} session */
  function cell(session) {
    const [spent, most] = [
      session[budget.name],
      allowance(budget, session, limits),
    ];

    return most == null
      ? spent > 0 && count(spent)
      : h(
          "span",
          { class: "session-spent" },
          h("span", {}, count(spent), h("small", {}, ` of ${count(most)}`)),
          meter(spent, most),
        );
  }

  return { label: budget.label, class: "number", cell };
}

/**
 * @param {string} label
 * @param {any[]} rows
 * @param {any} limits
 */
function listing(label, rows, limits) {
  return table({
    label,
    rows,
    key: (s) => s.id,
    href: (s) => href(["sessions", s.id]),
    columns: [
      { label: "Session", class: "session-id", cell: (s) => sessionLink(s.id) },
      { label: "State", class: "tight", cell: (s) => badge(s.state) },
      {
        label: "Cause",
        cell: ({ cause }) =>
          cause && h("span", { title: cause }, CAUSES[cause] ?? cause),
      },
      ...BUDGETS.map((budget) => spending(budget, limits)),
      {
        label: "Lasted",
        class: "number wide-only",
        cell: (s) => duration(Date.parse(s.updated) - Date.parse(s.created)),
      },
      { label: "Last changed", class: "number", cell: (s) => ago(s.updated) },
    ],
  });
}

/** @type {import("../routes.mjs").View["mount"]} */
export function mount(root, route, signal) {
  const body = h("div", { class: "stack" });

  /**
   * @param {import("../lib/url.mjs").Query} query
   * @param {number} limit
   */
  const newest = (query, limit) =>
    list("sessions", { query: { ...query, order: "desc" }, limit, signal });

  /**
   * @param {string} label
   * @param {import("../lib/url.mjs").Query} changes
   */
  const link = (label, changes) =>
    h(
      "a",
      {
        class: "button small",
        href: href(["sessions"], { ...route.query, ...changes }),
      },
      label,
    );

  async function load() {
    const { state, cause, after } = route.query;
    const filtered = Boolean(state || cause || after);
    const [page, halted, { limits }] = await Promise.all([
      newest({ state, cause, after }, PAGE),
      filtered ? null : newest({ state: "halted" }, HALTED),
      get("mesh", { signal }),
    ]);

    return { page, halted, limits, filtered };
  }

  /** @param {Awaited<ReturnType<typeof load>>} data */
  function render({ page, halted, limits, filtered }) {
    const none = filtered
      ? empty("No session matches", "Clear the filters to see them all.")
      : empty("No sessions yet", "A call to an entry point begins one.");
    const paging = [
      route.query.after && link("Newest", { after: null }),
      page.next && link("Older", { after: page.next }),
    ];

    return [
      halted?.items[0] &&
        card(
          {
            title: "Halted",
            flush: true,
            actions: halted.next && link("All halted", { state: "halted" }),
          },
          listing("Halted sessions", halted.items, limits),
        ),
      card(
        { title: "Newest first", flush: true, actions: paging },
        page.items.length ? listing("Sessions", page.items, limits) : none,
      ),
    ];
  }

  const refresh = live(body, signal, { load, render });

  root.append(
    pageHeader({ title: "Sessions" }),
    filters(route, FILTERS, () => {
      setQuery(route, { after: null });
      refresh();
    }),
    body,
  );
}
