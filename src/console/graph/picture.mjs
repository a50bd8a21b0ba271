// Draws the mesh in SVG, from its model and its layout.

import { svg } from "../lib/dom.mjs";
import { compact } from "../lib/format.mjs";
import { href } from "../lib/url.mjs";
import { icon } from "../parts/icon.mjs";
import { LABEL } from "./labels.mjs";
import { calls, title, trouble } from "./model.mjs";

/**
 * @typedef {import("./model.mjs").Node} Node
 * @typedef {import("./model.mjs").Edge} Edge
 * @typedef {import("./layout.mjs").Box} Box
 * @typedef {import("./layout.mjs").Point} Point
 *
 * @typedef {object} Scene
 * @property {Node[]} nodes
 * @property {Edge[]} edges
 * @property {import("./layout.mjs").Layout} layout
 * @property {"rate" | "total"} measure
 * @property {number} since A refusal before this time is not marked.
 * @property {number} now
 * @property {Node | Edge} [chosen] Under the pointer, or in focus.
 * @property {Node} [stop] The one that the Tab key comes to.
 */

const LONGEST_NAME = 22;
const LETTER = 7.4; // about as wide as one of a name
const ONE_LINE = 28;
const TWO_LINES = 48;
const ARROW = 7;

// Moving dots cost a repaint, so only the busiest edges of the moment have them.
const MOVING = 16;
const MOMENT = 12_000;

/** @param {Node} node */
function shortTitle(node) {
  const letters = [...title(node)];

  return letters.length > LONGEST_NAME
    ? `${letters.slice(0, 12).join("")}…${letters.slice(-9).join("")}`
    : letters.join("");
}

/** @param {Node} node */
const isRoot = ({ kind }) => kind === "entry" || kind === "outside";

/** @param {Node} node */
const isReviewed = ({ policy }) => policy?.review.length > 0 && !policy.human;

/**
 * What the layout needs to know of a node.
 * @param {Node} node
 * @param {boolean} dense There are so many that each gets one line.
 * @returns {import("./layout.mjs").Node}
 */
export function measured(node, dense) {
  const { id } = node;
  const text = Math.ceil(shortTitle(node).length * LETTER);

  if (isRoot(node)) {
    return { id, width: text + 38, height: ONE_LINE, root: true };
  }

  return dense
    ? { id, width: Math.max(text + 36, 88), height: ONE_LINE }
    : { id, width: Math.max(text + 54, 156), height: TWO_LINES };
}

/**
 * @param {import("../parts/icon.mjs").IconName} name
 * @param {number} x
 * @param {number} y
 */
function glyph(name, x, y, scale = 1) {
  return svg(
    "g",
    { class: "glyph", transform: `translate(${x} ${y}) scale(${scale})` },
    [...icon(name).childNodes],
  );
}

/**
 * The line under an agent's name.
 * @param {Node} node
 * @param {Scene["measure"]} measure
 */
function caption({ kind, live, incoming }, measure) {
  const n = incoming.reduce((sum, edge) => sum + calls(edge[measure]), 0);
  const busy = live?.in_flight > 0 && `${compact(live.in_flight)} in flight`;

  if (kind === "unknown") {
    return "not in the mesh file";
  }

  if (measure === "total") {
    return `${compact(n)} ${n === 1 ? "call" : "calls"}`;
  }

  return n ? `${compact(n)}/min` : busy || "idle";
}

/**
 * The tags on an agent's border, from the right.
 * @param {Node} node
 * @param {Box} box
 * @param {boolean} below Arrowheads come in at its top.
 */
function tags(node, { width: right, height }, below) {
  const dense = height === ONE_LINE;
  const y = below ? height - 4 : dense ? -10 : -8;
  const all = [
    dense && trouble(node.live),
    isReviewed(node) && { text: "review", tone: "wait" },
    node.policy?.human && { text: "human", tone: "wait" },
    node.anywhere.length > 0 && { text: "calls any", tone: "info" },
  ];

  return all.map((tag) => {
    if (!tag) {
      return null;
    }

    const width = tag.text.length * 5.4 + 14;

    right -= width + 4;

    return svg(
      "g",
      {
        class: ["tag", tag.tone],
        transform: `translate(${right - 4} ${y})`,
      },
      svg("rect", { width, height: 14, rx: 7 }),
      svg("text", { x: width / 2, y: 10.5 }, tag.text),
    );
  });
}

/**
 * @param {Node} node
 * @param {Box} box
 * @param {Scene} scene
 */
function agentParts(node, box, { measure, layout }) {
  const { width, height } = box;
  const wrong = trouble(node.live);
  const sign = node.policy?.human ? "person" : "agent";
  const dense = height === ONE_LINE;
  const [inset, middle] = [dense ? 8 : 14, height / 2];

  return [
    svg("rect", { class: "body", width, height, rx: dense ? 6 : 9 }),
    !dense &&
      svg("rect", { class: "tile", x: 9, y: 11, width: 26, height: 26, rx: 6 }),
    glyph(wrong ? "alert" : node.policy ? sign : "stop", inset, middle - 8),
    node.live?.health.state === "healthy" &&
      !wrong &&
      svg("circle", {
        class: "pulse good",
        cx: dense ? 22 : 34,
        cy: dense ? 20 : 36,
        r: 4,
      }),
    svg(
      "text",
      { class: "name", x: dense ? 30 : 43, y: dense ? 18.5 : 21 },
      shortTitle(node),
    ),
    !dense &&
      svg(
        "text",
        { class: "caption", x: 43, y: 36 },
        wrong?.text ?? caption(node, measure),
      ),
    tags(node, box, layout.downward),
  ];
}

/**
 * @param {Node} node
 * @param {Scene} scene
 * @param {boolean} near
 */
function drawNode(node, scene, near) {
  const { layout, measure, stop, chosen } = scene;
  const box = /** @type {Box} */ (layout.boxes.get(node.id));
  const { x, y, width, height } = box;
  const linked = node.kind === "agent";
  const state = isRoot(node)
    ? "entry calls"
    : (trouble(node.live)?.text ?? caption(node, measure));

  return svg(
    linked ? "a" : "g",
    {
      key: node.id,
      class: [
        "node",
        node.kind,
        trouble(node.live)?.tone,
        node.policy?.human && "human",
        near && "near",
        node === chosen && "chosen",
      ],
      href: linked ? href(["agents", node.name]) : null,
      role: linked ? null : "img",
      tabindex: node === stop ? 0 : -1,
      transform: `translate(${x} ${y})`,
      // A link is named by what it shows, its tags too.
      "aria-label": linked ? null : `${title(node)}: ${state}`,
      "aria-describedby": node === chosen ? "graph-details" : null,
      "data-id": encodeURIComponent(node.id),
    },
    isRoot(node)
      ? [
          svg("rect", { class: "body", width, height, rx: height / 2 }),
          glyph("arrow", 10, 8, 0.75),
          svg("text", { class: "name", x: 28, y: 18 }, shortTitle(node)),
        ]
      : agentParts(node, box, scene),
  );
}

/** @param {Point[]} points */
function path(points) {
  const pairs = points.map(({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`);

  return `M${pairs[0]}C${pairs.slice(1).join(" ")}`;
}

/**
 * A course's line, which stops short for its arrowhead, and that.
 * @param {Point[]} points
 * @param {number} thickness
 */
function shapes(points, thickness) {
  const [from, tip] = points.slice(-2);
  const [dx, dy] = [Math.sign(tip.x - from.x), Math.sign(tip.y - from.y)];
  const base = { x: tip.x - dx * ARROW, y: tip.y - dy * ARROW };
  const half = 3 + thickness / 2;

  return {
    line: path([...points.slice(0, -1), base]),
    head:
      `M${tip.x} ${tip.y}L${base.x - dy * half} ${base.y + dx * half}` +
      `L${base.x + dy * half} ${base.y - dx * half}z`,
  };
}

/**
 * How an edge looks: its tone, and the figure and sign of its label.
 * @param {Edge} edge
 * @param {Scene} scene
 */
function look(edge, { measure, since }) {
  const counts = edge[measure];
  const recent = edge.lastRefusal >= since;
  const stray = edge.kind === "undeclared" && edge.refusals.size > 0;
  const stopped = counts.refused + counts.observed;
  const alarm = edge.total.refused > 0 ? "bad" : "warn";

  if (stray || stopped * 2 > calls(counts)) {
    const tone = recent || stopped > 0 ? alarm : "plain";

    return { tone, mark: tone, n: stopped, whole: true };
  }

  const failing = counts.failed * 2 > counts.admitted || edge.learned?.dropped;

  return {
    tone: failing ? "warn" : calls(counts) > 0 ? "info" : "plain",
    mark: (measure === "total" ? stopped > 0 : recent) ? alarm : null,
    n: calls(counts),
    whole: false,
  };
}

/**
 * A figure on an edge. A cross beside it counts refusals; one at its corner
 * says that some of the calls were refused; a triangle, that most have failed.
 * @param {Edge} edge
 * @param {Point} at
 * @param {ReturnType<typeof look>} look
 * @param {boolean} near
 */
function drawLabel(edge, at, { tone, mark, n, whole }, near) {
  const crossed = whole || (mark && !n);
  const sign = crossed ? "cross" : tone === "warn" && "alert";
  const text = n ? compact(n) : "";
  const width = Math.max(text.length * 6.4 + (sign ? 22 : 12), LABEL.height);
  const [x, y] = [-width / 2, -LABEL.height / 2];

  return svg(
    "g",
    {
      key: edge.id,
      class: ["figure", crossed ? mark : tone, near && "near"],
      transform: `translate(${at.x.toFixed(1)} ${at.y.toFixed(1)})`,
      "data-id": encodeURIComponent(edge.id),
    },
    svg("rect", { x, y, width, height: LABEL.height, rx: -y }),
    sign && glyph(sign, text ? x + 5 : -5, -5, 0.625),
    text && svg("text", { x: sign ? 5.5 : 0, y: 3.8 }, text),
    mark &&
      !crossed &&
      svg(
        "g",
        { class: ["corner", mark], transform: `translate(${-x - 1} ${y + 1})` },
        svg("circle", { r: 6 }),
        glyph("cross", -4, -4, 0.5),
      ),
  );
}

/**
 * @param {Scene} scene
 * @returns {Set<Node | Edge>} What is chosen, and its neighbours.
 */
function neighbourhood({ chosen }) {
  if (!chosen) {
    return new Set();
  }

  const edges =
    "from" in chosen ? [chosen] : [...chosen.incoming, ...chosen.outgoing];

  return new Set([chosen, ...edges.flatMap((e) => [e, e.from, e.to])]);
}

/** @param {Scene} scene */
export function picture(scene) {
  const { nodes, edges, layout, measure, now } = scene;
  const near = neighbourhood(scene);
  const most = Math.max(10, ...edges.map((edge) => calls(edge[measure])));
  const moving = new Set(
    edges
      .filter((edge) => now - edge.lastCall < MOMENT)
      .sort((a, b) => calls(b.rate) - calls(a.rate))
      .slice(0, MOVING),
  );

  const drawn = edges.map((edge, i) => {
    const { points, label } = layout.courses[i];
    const style = look(edge, scene);
    const thickness = 1.25 + 3 * Math.sqrt(calls(edge[measure]) / most);
    const { line, head } = shapes(points, thickness);

    return {
      figure:
        label &&
        (style.n > 0 || style.mark) &&
        drawLabel(edge, label, style, near.has(edge)),
      line: svg(
        "g",
        {
          key: edge.id,
          class: [
            "edge",
            edge.kind,
            style.tone,
            edge.learned?.dropped && "dropped",
            near.has(edge) && "near",
          ],
          "data-id": encodeURIComponent(edge.id),
        },
        svg("path", { class: "reach", d: line }),
        svg("path", {
          class: "line",
          d: line,
          "stroke-width": style.whole ? 1.5 : thickness.toFixed(1),
        }),
        moving.has(edge) &&
          style.tone === "info" &&
          svg("path", {
            class: "flow",
            d: line,
            "stroke-width": (thickness + 1.5).toFixed(1),
          }),
        svg("path", { class: "head", d: head }),
      ),
    };
  });

  return [
    svg(
      "g",
      { class: "edges", "aria-hidden": true },
      drawn.map((d) => d.line),
    ),
    svg(
      "g",
      { class: "figures", "aria-hidden": true },
      drawn.map((d) => d.figure),
    ),
    svg(
      "g",
      { class: "nodes" },
      nodes.map((n) => drawNode(n, scene, near.has(n))),
    ),
  ];
}
