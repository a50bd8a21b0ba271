// The graph in words: the details of one node or edge, and a table of them all.

import { h } from "../lib/dom.mjs";
import { count, percent, plural } from "../lib/format.mjs";
import { href } from "../lib/url.mjs";
import { badge, breakerBadge } from "../parts/badge.mjs";
import { agentLink } from "../parts/links.mjs";
import { facts } from "../parts/page.mjs";
import { empty } from "../parts/states.mjs";
import { table } from "../parts/table.mjs";
import { ago } from "../parts/time.mjs";
import { calls, title, trouble } from "./model.mjs";

/**
 * @typedef {import("./model.mjs").Node} Node
 * @typedef {import("./model.mjs").Edge} Edge
 */

const LISTED = 6;
const ROWS = 300;

/** @param {number} time */
const when = (time) => time > 0 && ago(new Date(time).toISOString());

/**
 * @param {any} rule An edge or an entry point of the policy.
 */
function terms({ condition, max_traversals, on_exhausted }) {
  return h(
    "div",
    {},
    condition ? ["if ", h("code", {}, condition)] : "always",
    max_traversals != null && `, at most ${plural(max_traversals, "time")}`,
    on_exhausted && `, then ${on_exhausted}`,
  );
}

/**
 * When the policy lets a call along an edge.
 * @param {Edge} edge
 */
function allowed({ kind, role, rules }) {
  if (kind === "standby") {
    return `as its ${role}`;
  }

  if (kind === "undeclared") {
    return badge("no such edge", "bad");
  }

  return rules.length > 0 ? rules.map(terms) : "as there are no entry points";
}

/** @param {Edge} edge */
function codes({ refusals }) {
  return (
    refusals.size > 0 &&
    [...refusals]
      .sort((a, b) => b[1] - a[1])
      .map(([code, n]) => h("div", { class: "nowrap" }, `${count(n)} ${code}`))
  );
}

/** @param {Edge} edge */
function success({ learned }) {
  return (
    learned &&
    h(
      "span",
      { class: "row" },
      `${percent(learned.rate)} of ${count(learned.samples)}`,
      learned.dropped && badge("dropped"),
    )
  );
}

/** @param {Edge} edge */
function edgeDetails(edge) {
  const { from, to, total, rate } = edge;

  /** @param {keyof typeof total} outcome */
  const figure = (outcome) =>
    total[outcome] > 0 && [
      count(total[outcome]),
      rate[outcome] > 0 && h("small", {}, ` · ${count(rate[outcome])}/min`),
    ];

  return [
    h("h3", {}, name(from), " → ", name(to)),
    facts([
      ["Allowed", allowed(edge)],
      ["Learned rate", success(edge)],
      ["Admitted", figure("admitted")],
      ["Failed", figure("failed")],
      ["Sent to a person", figure("waiting")],
      ["Refused", figure("refused")],
      ["Would refuse", figure("observed")],
      ["Reasons", codes(edge)],
      ["Last refusal", when(edge.lastRefusal)],
      ["Last call", when(edge.lastCall) || "none yet"],
    ]),
  ];
}

/** @param {Node} node */
const name = (node) => h("span", { class: "name" }, title(node));

/**
 * @param {import("../lib/dom.mjs").Child[]} lines
 */
function some(lines) {
  return (
    lines.length > 0 && [
      lines
        .slice(0, LISTED)
        .map((line) => h("div", { class: "graph-line" }, line)),
      lines.length > LISTED &&
        h("small", {}, `and ${lines.length - LISTED} more`),
    ]
  );
}

/** @param {Node} node */
function nodeDetails(node) {
  const { policy, live, outgoing, anywhere } = node;
  const ways = [
    ...anywhere.map((rule) => [h("b", {}, "any agent"), terms(rule)]),
    ...outgoing
      .filter((edge) => edge.kind !== "wildcard" || !policy)
      .map((edge) => [h("b", {}, name(edge.to)), h("div", {}, allowed(edge))]),
  ];
  const reviews = (policy?.human ? [] : (policy?.review ?? [])).map(
    (/** @type {any} */ { pattern, when }) => [
      h("b", {}, pattern),
      terms({ condition: when }),
    ],
  );

  return [
    h("h3", {}, node.kind === "entry" && "Entry point ", name(node)),
    facts([
      ["Type", policy?.type],
      ["Breaker", live && breakerBadge(live.breaker)],
      ["Health", live && badge(live.health.state)],
      ["Diverted to", live?.health.diverted_to],
      ["In flight", live?.in_flight > 0 && count(live.in_flight)],
      ["Waits for", policy?.wait_for && h("code", {}, policy.wait_for)],
      ["Undone by", policy?.compensate],
      ["Review", some(reviews)],
      ["Calls", some(ways) || "nobody"],
    ]),
  ];
}

/** @param {Node | Edge} chosen */
export function details(chosen) {
  return "from" in chosen ? edgeDetails(chosen) : nodeDetails(chosen);
}

/** @param {Node} node */
function end(node) {
  const wrong = trouble(node.live);

  return h(
    "span",
    { class: "row" },
    node.kind === "agent" ? agentLink(node.name) : name(node),
    node.kind === "entry" && badge("entry point"),
    node.policy?.human && badge("human"),
    wrong && badge(wrong.text, wrong.tone),
  );
}

/**
 * @param {string} label
 * @param {(edge: Edge) => number} value
 * @returns {import("../parts/table.mjs").Column<Edge>}
 */
function figure(label, value) {
  return {
    label,
    class: "number",
    cell: (edge) => value(edge) > 0 && count(value(edge)),
  };
}

/** @param {Edge} edge */
function refused(edge) {
  const query = { agent: edge.to.policy?.name, type: "mesh.call.refused" };

  return (
    edge.refusals.size > 0 && [
      h("a", { href: href(["activity"], query) }, codes(edge)),
      h(
        "small",
        {},
        edge.total.observed > 0 && "observed, ",
        when(edge.lastRefusal),
      ),
    ]
  );
}

/**
 * Every edge, in the policy's order; past so many, the busiest.
 * @param {import("./model.mjs").Model} model
 */
export function edgeTable({ nodes, edges }) {
  const rows =
    edges.length > ROWS
      ? [...edges]
          .sort((a, b) => calls(b.total) - calls(a.total))
          .slice(0, ROWS)
      : edges;
  const anywhere = nodes.filter((node) => node.anywhere.length > 0);
  const notes = [
    rows !== edges &&
      `These are the busiest ${ROWS} of ${count(edges.length)} edges. `,
    anywhere.length > 0 &&
      `May call any agent: ${anywhere.map(title).join(", ")}.`,
  ];

  return [
    rows.length === 0
      ? empty(
          "No edges yet",
          "They come from can_call, and from the calls that are made.",
        )
      : table({
          label: "The mesh's edges",
          rows,
          key: (edge) => edge.id,
          columns: [
            { label: "From", cell: (edge) => end(edge.from) },
            { label: "To", cell: (edge) => end(edge.to) },
            { label: "Allowed", cell: allowed },
            ...(edges.some((edge) => edge.learned)
              ? [{ label: "Learned rate", cell: success }]
              : []),
            figure("Per minute", (edge) => calls(edge.rate)),
            figure("Admitted", (edge) => edge.total.admitted),
            figure("Failed", (edge) => edge.total.failed),
            figure("To a person", (edge) => edge.total.waiting),
            { label: "Refused", cell: refused },
          ],
        }),
    notes.some(Boolean) && h("p", { class: "graph-legend" }, notes),
  ];
}
