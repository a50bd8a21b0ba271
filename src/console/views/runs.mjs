// The entries and dispatches that the gateway runs, newest first.

import { list } from "../lib/api.mjs";
import { h } from "../lib/dom.mjs";
import { count, percent, plural } from "../lib/format.mjs";
import { status } from "../lib/status.mjs";
import { href, setQuery } from "../lib/url.mjs";
import { ownOnly } from "../parts/cluster.mjs";
import { filters } from "../parts/form.mjs";
import { card, pageHeader, stats } from "../parts/page.mjs";
import { empty, live } from "../parts/states.mjs";
import { learned } from "./rates.mjs";
import { runTable } from "./run-parts.mjs";

const PAGE = 100;

/** @type {import("../parts/form.mjs").Field[]} */
const FILTERS = [
  {
    name: "state",
    label: "State",
    options: [["", "Any"], "running", "paused", "compensating", "ended"],
  },
  { name: "kind", label: "Kind", options: [["", "Any"], "entry", "dispatch"] },
  { name: "session", label: "Session" },
];

/** @param {import("./rates.mjs").Routes | null} routes */
function summary(routes) {
  const { runs, model } = status;
  const dropped = routes?.items.filter((route) => route.dropped).length ?? 0;

  return stats([
    { label: "Live runs", value: count(runs?.live), note: "not yet ended" },
    {
      label: "Learning mode",
      value: routes ? "On" : "Off",
      note: routes
        ? h(
            "a",
            { href: href([], { show: "table" }) },
            `${plural(dropped, "route")} dropped, below ${percent(routes.threshold)}`,
          )
        : "Every edge that holds is taken",
      tone: dropped > 0 && "warn",
    },
    {
      label: "Manager's model",
      value: model?.enabled ? "On" : "Off",
      note: model?.enabled
        ? `${model.name}: ${count(model.in_flight)} in flight, ${count(model.waiting)} waiting`
        : "No advice and no narration",
    },
  ]);
}

/** @type {import("../routes.mjs").View["mount"]} */
export function mount(root, route, signal) {
  const body = h("div", { class: "stack" });

  /**
   * @param {string} label
   * @param {string | null} after
   */
  const link = (label, after) =>
    h(
      "a",
      {
        class: "button small",
        href: href(["runs"], { ...route.query, after }),
      },
      label,
    );

  function load() {
    const { state, kind, session, after } = route.query;
    const query = { state, kind, session, after, order: "desc" };

    return Promise.all([
      list("runs", { query, limit: PAGE, signal }),
      learned(signal),
    ]);
  }

  /** @param {Awaited<ReturnType<typeof load>>} data */
  function render([{ items, next }, routes]) {
    const none = FILTERS.some(({ name }) => route.query[name])
      ? empty("No run matches", "Clear the filters to see them all.")
      : empty("No runs yet", "POST v1/entry/NAME or v1/dispatch begins one.");
    const paging = [
      route.query.after && link("Newest", null),
      next && link("Older", next),
    ];

    return [
      summary(routes),
      status.cluster && h("p", { class: "muted" }, ownOnly("These three figures")),
      card(
        { title: "Newest first", flush: true, actions: paging },
        items.length ? runTable(items, true) : none,
      ),
    ];
  }

  const refresh = live(body, signal, { load, render, every: 2000 });

  root.append(
    pageHeader({
      title: "Runs",
      text: "Calls that the gateway makes itself, along the mesh's edges.",
    }),
    filters(route, FILTERS, () => {
      setQuery(route, { after: null });
      refresh();
    }),
    body,
  );
}
