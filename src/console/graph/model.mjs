// The policy, the agents' states and the traffic, as the nodes and edges to show.

/**
 * @typedef {Record<"admitted" | "refused" | "waiting" | "failed" | "observed", number>} Counts
 *   "observed" would have been refused or held, in observe mode.
 *
 * @typedef {object} Node
 * @property {string} id
 * @property {"agent" | "entry" | "outside" | "unknown"} kind
 * @property {string} name
 * @property {any} [policy] An agent, as "GET mesh" has it.
 * @property {any} [live] And as "GET agents" does.
 * @property {any[]} anywhere Its edges to "*".
 * @property {Edge[]} incoming
 * @property {Edge[]} outgoing
 *
 * @typedef {object} Edge
 * @property {string} id
 * @property {Node} from
 * @property {Node} to
 * @property {"declared" | "wildcard" | "standby" | "undeclared"} kind
 * @property {any[]} rules The policy's edges or entry points that it stands for.
 * @property {string} [role] What a standby is: "fallback", for one.
 * @property {any} [learned] Its row of "GET routes", in learning mode.
 * @property {Counts} total
 * @property {Counts} rate By the minute.
 * @property {Map<string, number>} refusals By code.
 * @property {number} lastCall In ms; 0 for never.
 * @property {number} lastRefusal
 *
 * @typedef {{ nodes: Node[], edges: Edge[], now: number }} Model
 */

const OFF_ROUTE = ["RouteNotAllowed", "NotAnEntryPoint"];

/** @returns {Counts} */
const none = () => ({
  admitted: 0,
  refused: 0,
  waiting: 0,
  failed: 0,
  observed: 0,
});

/** @param {Counts} counts */
export const calls = ({ admitted, refused, waiting, observed }) =>
  admitted + refused + waiting + observed;

/**
 * @param {Counts} counts
 * @param {Record<string, number>} more
 * @param {boolean} observed
 */
function add(counts, { admitted, refused, waiting, failed }, observed) {
  counts.admitted += admitted;
  counts.failed += failed;
  counts[observed ? "observed" : "refused"] += refused;
  counts[observed ? "observed" : "waiting"] += waiting;
}

/**
 * @param {Edge} edge
 * @param {any} row One of the "edges" of "GET traffic".
 */
function count(edge, row) {
  add(edge.total, row.total, row.mode === "observe");
  add(edge.rate, row.per_minute, row.mode === "observe");

  for (const [code, n] of Object.entries(row.refusals)) {
    edge.refusals.set(code, (edge.refusals.get(code) ?? 0) + n);
  }

  edge.lastCall = Math.max(edge.lastCall, Date.parse(row.last_call) || 0);
  edge.lastRefusal = Math.max(
    edge.lastRefusal,
    Date.parse(row.last_refusal) || 0,
  );
}

class Builder {
  /** @type {Map<string, Node>} */
  nodes = new Map();

  /** @type {Map<string, Edge>} */
  edges = new Map();

  /**
   * @param {Node["kind"]} kind
   * @param {string} name
   */
  node(kind, name) {
    const id = `${kind}:${name}`;
    const empty = { anywhere: [], incoming: [], outgoing: [] };
    const node = this.nodes.get(id) ?? { id, kind, name, ...empty };

    this.nodes.set(id, node);

    return node;
  }

  /** @param {string | null} name */
  agent(name) {
    return (
      this.nodes.get(`agent:${name ?? ""}`) ??
      this.node("unknown", name ?? "unknown agent")
    );
  }

  /**
   * @param {Node | undefined} from
   * @param {Node} to
   */
  find(from, to) {
    return from && this.edges.get(`${from.id}\n${to.id}`);
  }

  /**
   * The edge between two nodes, which is of that kind if it is new.
   * @param {Node} from
   * @param {Node} to
   * @param {Edge["kind"]} kind
   * @param {{ role?: string, rules?: any[] }} [more]
   */
  edge(from, to, kind, more) {
    let edge = this.find(from, to);

    if (!edge) {
      edge = {
        id: `${from.id}\n${to.id}`,
        from,
        to,
        kind,
        rules: [],
        total: none(),
        rate: none(),
        refusals: new Map(),
        lastCall: 0,
        lastRefusal: 0,
        ...more,
      };

      this.edges.set(edge.id, edge);
      from.outgoing.push(edge);
      to.incoming.push(edge);
    }

    return edge;
  }

  /** @param {any} mesh */
  declare(mesh) {
    for (const policy of mesh.agents) {
      this.node("agent", policy.name).policy = policy;
    }

    // Calls are counted by their target, so its entry points are one node.
    for (const rule of mesh.entry_points) {
      const entry = this.node("entry", rule.target);

      this.edge(entry, this.agent(rule.target), "declared").rules.push(rule);
    }

    for (const rule of mesh.edges) {
      const from = this.agent(rule.from);

      if (rule.to === "*") {
        from.anywhere.push(rule);
      } else {
        this.edge(from, this.agent(rule.to), "declared").rules.push(rule);
      }
    }
  }

  /** @param {any} mesh */
  declareStandbys(mesh) {
    /** @type {(from: string, to: string | null, role: string) => unknown} */
    const standby = (from, to, role) =>
      to && this.edge(this.agent(from), this.agent(to), "standby", { role });

    for (const { name, fallback, backup, compensate } of mesh.agents) {
      for (const { agent } of fallback) {
        standby(name, agent, "fallback");
      }

      standby(name, backup, "backup");
      standby(name, compensate, "compensator");
    }

    for (const { from, on_exhausted } of mesh.edges) {
      standby(from, on_exhausted, "on_exhausted");
    }
  }

  /**
   * The edge that a row of traffic went along.
   * @param {any} row
   * @param {boolean} open Any agent may be entered.
   */
  taken(row, open) {
    const to = this.agent(row.agent);
    const from = row.caller
      ? this.agent(row.caller)
      : this.nodes.get(`entry:${row.agent ?? ""}`);
    const known = this.find(from, to);

    if (known) {
      return known;
    }

    const rules = from?.anywhere ?? [];
    const free = to.kind === "agent" && (from ? rules.length > 0 : open);

    // A stand-in's calls are counted for whoever called the agent it stands in for.
    const standby =
      !free &&
      !OFF_ROUTE.some((code) => code in row.refusals) &&
      row.total.admitted > 0 &&
      to.incoming.find(({ kind }) => kind === "standby");

    return (
      standby ||
      this.edge(
        from ?? this.node("outside", "outside"),
        to,
        free ? "wildcard" : "undeclared",
        { rules: free ? rules : [] },
      )
    );
  }
}

/**
 * @param {any} mesh
 * @param {any[]} agents
 * @param {any} traffic
 * @param {any[]} [routes] What learning mode has found.
 * @returns {Model}
 */
export function model(mesh, agents, traffic, routes = []) {
  const built = new Builder();

  built.declare(mesh);
  built.declareStandbys(mesh);

  for (const live of agents) {
    built.agent(live.name).live = live;
  }

  for (const row of traffic.edges) {
    count(built.taken(row, mesh.open), row);
  }

  for (const route of routes) {
    const to = built.nodes.get(`agent:${route.agent}`);
    const edge = to && built.find(built.nodes.get(`agent:${route.caller}`), to);

    if (edge) {
      edge.learned = route;
    }
  }

  return {
    nodes: [...built.nodes.values()],
    edges: [...built.edges.values()],
    now: Date.parse(traffic.time),
  };
}

/**
 * What to call a node: an entry by its entry points.
 * @param {Node} node
 */
export function title({ kind, name, outgoing }) {
  return kind === "entry"
    ? outgoing[0].rules.map((rule) => rule.name ?? name).join(", ")
    : name;
}

/**
 * The worst that is wrong with an agent, if anything is.
 * @param {any} live
 * @returns {{ text: string, tone: "bad" | "warn" } | null}
 */
export function trouble(live) {
  const { breaker, health } = live ?? {};

  /** @type {[unknown, string, "bad" | "warn"][]} */
  const cases = [
    [breaker?.forced, "breaker forced open", "bad"],
    [breaker?.state === "open", "breaker open", "bad"],
    [health?.state === "unhealthy", "unhealthy", "bad"],
    [health?.healing === "critical", "failing", "bad"],
    [breaker?.state === "half_open", "breaker half open", "warn"],
    [health?.healing === "slow", "slow", "warn"],
  ];
  const found = cases.find(([holds]) => holds);

  return found ? { text: found[1], tone: found[2] } : null;
}
