// What people have decided, by rule and by week, and the export of it.

import { get, request } from "../lib/api.mjs";
import { h } from "../lib/dom.mjs";
import { count, duration, percent, plural } from "../lib/format.mjs";
import { ownOnly } from "../parts/cluster.mjs";
import { filters } from "../parts/form.mjs";
import { agentLink } from "../parts/links.mjs";
import { button, card, pageHeader, stats } from "../parts/page.mjs";
import { empty, explain, live } from "../parts/states.mjs";
import { table } from "../parts/table.mjs";
import { toast } from "../parts/toast.mjs";
import { inboxTabs } from "./inbox-parts.mjs";

/** @typedef {import("../parts/table.mjs").Column<any>} Column */

const MAX_EXPORT = 256 * 1024 * 1024;

// The browser must have begun to save a file before its URL may go.
const SAVING_MS = 60_000;

/** @type {import("../parts/form.mjs").Field[]} */
const FILTERS = [
  {
    name: "weeks",
    label: "Period",
    options: [
      ["", "12 weeks"],
      ["1", "This week"],
      ["4", "4 weeks"],
      ["53", "A year"],
    ],
  },
  { name: "agent", label: "Agent", placeholder: "Any" },
  { name: "rule", label: "Rule", placeholder: "Any" },
];

/** @param {number | undefined} seconds */
const span = (seconds) => (seconds == null ? null : duration(seconds * 1000));

/** @type {[string, (figures: any) => string | false | null][]} */
const FIGURES = [
  ["Of calls", (f) => f.escalation_rate != null && percent(f.escalation_rate)],
  ["Approved", (f) => f.decisions.approved > 0 && count(f.decisions.approved)],
  ["Corrected", (f) => f.corrected > 0 && count(f.corrected)],
  ["Rejected", (f) => f.decisions.rejected > 0 && count(f.decisions.rejected)],
  [
    "Unchanged",
    (f) => f.approved_unchanged != null && percent(f.approved_unchanged),
  ],
  ["Median wait", (f) => span(f.time_to_first_decision?.median)],
  [
    "Missed deadlines",
    (f) => f.missed_deadlines > 0 && count(f.missed_deadlines),
  ],
];

/**
 * @param {string} title
 * @param {any[]} rows
 * @param {Column} first
 */
function breakdown(title, rows, first) {
  const most = Math.max(...rows.map(({ items }) => items), 1);

  /** @param {any} row */
  const bar = ({ items }) => [
    items > 0 &&
      h("span", { class: "inbox-bar", style: { "--share": items / most } }),
    count(items),
  ];

  return card(
    { title, flush: true },
    table({
      label: title,
      rows,
      key: (row) => row.week ?? `${row.agent} ${row.rule}`,
      columns: [
        first,
        { label: "Items", class: "nowrap", cell: bar },
        ...FIGURES.map(([label, cell]) => ({ label, cell, class: "number" })),
      ],
    }),
  );
}

/** @param {{ total: any, rules: any[], weeks: any[] }} figures */
function render({ total, rules, weeks }) {
  const wait = total.time_to_first_decision;

  if (total.items === 0) {
    return card(
      {},
      empty(
        "No items in this period",
        "Choose a longer one, or clear the filters.",
      ),
    );
  }

  return [
    stats([
      {
        label: "Items",
        value: count(total.items),
        note: `and ${plural(total.second_reviews, "second review")}`,
      },
      {
        label: "Calls that needed a person",
        value: percent(total.escalation_rate),
        note: `of ${plural(total.calls, "call")}`,
      },
      {
        label: "Approved unchanged",
        value: percent(total.approved_unchanged),
        note: `${count(total.corrected)} corrected`,
      },
      {
        label: "Median wait",
        value: span(wait?.median),
        note: wait && `9 in 10 within ${span(wait.p90)}`,
      },
      {
        label: "Missed deadlines",
        value: count(total.missed_deadlines),
        tone: total.missed_deadlines > 0 && "bad",
        note: `${count(total.decisions.timed_out)} timed out`,
      },
    ]),
    breakdown(
      "By rule",
      rules.toSorted((a, b) => b.items - a.items),
      {
        label: "Rule",
        cell: ({ rule, agent }) =>
          h("p", {}, h("code", {}, rule), agent && [" at ", agentLink(agent)]),
      },
    ),
    h(
      "p",
      { class: "muted" },
      "A rule whose calls are nearly all approved unchanged only costs time. One that misses deadlines needs more people.",
    ),
    breakdown("By week", weeks.toReversed(), {
      label: "Week",
      cell: ({ week, start }) => [
        week,
        h("small", {}, ` from ${start.slice(0, 10)}`),
      ],
    }),
  ];
}

/**
 * Saves every decided item that is kept, byte for byte as the API gives it.
 * @param {import("../lib/url.mjs").Query} filter
 * @param {AbortSignal} signal
 */
async function download(filter, signal) {
  const pages = [];
  let [after, size] = [/** @type {string | null} */ (null), 0];

  do {
    const query = { ...filter, after, limit: 1000 };
    const reply = await request("inbox/feedback", { query, signal });
    const page = await reply.blob();

    pages.push(page);
    size += page.size;
    after = reply.headers.get("Mesh-Next");
  } while (after && size < MAX_EXPORT);

  if (size === 0) {
    toast("No item has been decided yet.", "warn");
    return;
  }

  const file = URL.createObjectURL(
    new Blob(pages, { type: "application/x-ndjson" }),
  );

  h("a", { href: file, download: "feedback.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(file), SAVING_MS);

  if (after) {
    toast("The file stops at 256 MiB. Choose an agent or a rule.", "warn");
  }
}

/** @type {import("../routes.mjs").View["mount"]} */
export function mount(root, route, signal) {
  const body = h("div", { class: "stack" });
  const filter = () => ({ agent: route.query.agent, rule: route.query.rule });
  const save = () =>
    download(filter(), signal).catch(
      (error) => signal.aborted || toast(explain(error), "bad"),
    );

  const refresh = live(body, signal, {
    load: () =>
      get("inbox/stats", {
        query: { ...filter(), weeks: route.query.weeks },
        signal,
      }),
    render,
    every: 15_000,
  });

  root.append(
    pageHeader({
      title: "Inbox",
      text: ownOnly("The statistics and the feedback"),
      actions: button("Download feedback", save, { icon: "download" }),
    }),
    inboxTabs("stats"),
    filters(route, FILTERS, refresh),
    body,
  );
}
