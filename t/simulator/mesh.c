/*
 * Random meshes, their files, and the handoffs that pass through them.
 */

#include <jansson.h>

#include "simulator.h"


#define SIM_LARGE 60 /* an amount above this is reviewed */

#define sim_mesh_letter(agent) ('a' + (agent))


mesh_str_t
sim_mesh_name(int agent)
{
    return (mesh_str_t){ 1, &"abcdefghijklmnop"[agent] };
}


int
sim_mesh_agent(mesh_str_t name)
{
    return name.len ? name.data[0] - 'a' : SIM_NOBODY;
}


void
sim_mesh_write_handoff(mesh_buf_t *out)
{
    mesh_buf_printf(out, "{\"n\":%u,\"amount\":%u}", (unsigned) ++sim.moment,
                    sim_below(100));
}


/* By jansson, so that the oracle does not trust the scanner. */

bool
sim_mesh_is_large(mesh_str_t handoff)
{
    bool    large;
    json_t *json;

    json = json_loadb(handoff.data, handoff.len, 0, NULL);
    large = json_number_value(json_object_get(json, "amount")) > SIM_LARGE;
    json_decref(json);

    return large;
}


static int
sim_mesh_other(int agent)
{
    return (agent + 1 + (int) sim_below(SIM_AGENTS - 1)) % SIM_AGENTS;
}


static void
sim_mesh_set_caps(sim_mesh_t *mesh)
{
    mesh->hops = 2 + sim_below(14);
    mesh->calls = 5 + sim_below(20);
    mesh->depth = 2 + sim_below(5);
    mesh->retries = sim_below(4);
}


static void
sim_mesh_set_agent(sim_mesh_t *mesh, int self)
{
    int          to;
    sim_edge_t  *edge;
    sim_agent_t *agent = &mesh->agents[self];

    agent->review = sim_chance(2) ? MESH_ITEM_PAUSE + sim_below(3) : 0;
    agent->fallback = sim_chance(2) ? sim_mesh_other(self) : SIM_NOBODY;
    agent->last_resort = sim_chance(3) ? 1 + sim_below(2) : 0;
    agent->compensator = sim_chance(3) ? sim_mesh_other(self) : SIM_NOBODY;

    for (to = 0; to < SIM_AGENTS; to++) {
        edge = &agent->edges[to];

        edge->open = sim_chance(to > self ? 2 : 6);
        edge->picky = sim_chance(4);
        edge->traversals = edge->traversals ? 1 + sim_below(2) : 0;
        edge->instead = sim_chance(2) ? sim_mesh_other(to) : SIM_NOBODY;
    }
}


void
sim_mesh_invent(sim_mesh_t *mesh)
{
    int          i, to;
    sim_agent_t *agent;

    sim_mesh_set_caps(mesh);
    mesh->per_turn = sim_chance(4);

    for (i = 0; i < SIM_AGENTS; i++) {
        agent = &mesh->agents[i];

        agent->idempotent = sim_chance(2);
        agent->in_flight = sim_chance(4) ? 1 + sim_below(2) : 0;
        agent->joins[0] = SIM_NOBODY;

        for (to = 0; to < SIM_AGENTS; to++) {
            agent->edges[to].traversals = sim_chance(3);
        }

        sim_mesh_set_agent(mesh, i);
    }

    /* a diamond: "a" leads to "b" and "c", and a later one joins those */

    if (sim_chance(2)) {
        to = 3 + (int) sim_below(SIM_AGENTS - 3);

        for (i = 1; i <= 2; i++) {
            mesh->agents[0].edges[i].open = true;
            mesh->agents[i].edges[to].open = true;
            mesh->agents[to].joins[i - 1] = i;
        }
    }
}


/*
 * What is idempotent stays so, as it describes the agent.  So do chain_scope,
 * max_in_flight and which edges are counted, whose change the oracle could not
 * judge.
 */

void
sim_mesh_revise(sim_mesh_t *mesh)
{
    if (sim_chance(4)) {
        sim_mesh_set_caps(mesh);
    }

    sim_mesh_set_agent(mesh, (int) sim_below(SIM_AGENTS));
}


static void
sim_mesh_write_edge(const sim_edge_t *edge, int to, mesh_buf_t *yaml)
{
    mesh_buf_printf(yaml, "{agent: %c%s", sim_mesh_letter(to),
                    edge->picky ? ", condition: amount > 30" : "");

    if (edge->traversals != 0) {
        mesh_buf_printf(yaml, ", max_traversals: %u", edge->traversals);
    }

    if (edge->traversals != 0 && edge->instead != SIM_NOBODY) {
        mesh_buf_printf(yaml, ", on_exhausted: %c",
                        sim_mesh_letter(edge->instead));
    }

    mesh_buf_printf(yaml, "}, ");
}


static void
sim_mesh_write_agent(const sim_agent_t *agent, mesh_buf_t *yaml)
{
    static const char *const patterns[] = { "", "pause", "queue", "handover" };
    static const char *const resorts[] = { "", "{response: {amount: 1}}",
                                           "{defer: true}" };

    int to;

    mesh_buf_printf(yaml, "{idempotent: %d, persistent_statuses: [402], ",
                    agent->idempotent);

    if (agent->in_flight != 0) {
        mesh_buf_printf(yaml, "max_in_flight: %u, ", agent->in_flight);
    }

    if (agent->review != 0) {
        mesh_buf_printf(yaml, "review: [{when: amount > %d, pattern: %s}], ",
                        SIM_LARGE, patterns[agent->review]);
    }

    if (agent->compensator != SIM_NOBODY) {
        mesh_buf_printf(yaml, "compensate: %c, ",
                        sim_mesh_letter(agent->compensator));
    }

    if (agent->joins[0] != SIM_NOBODY) {
        mesh_buf_printf(yaml, "wait_for: [%c, %c], ",
                        sim_mesh_letter(agent->joins[0]),
                        sim_mesh_letter(agent->joins[1]));
    }

    mesh_buf_printf(yaml, "fallback: [");

    if (agent->fallback != SIM_NOBODY) {
        mesh_buf_printf(yaml, "%c, ", sim_mesh_letter(agent->fallback));
    }

    mesh_buf_printf(yaml, "%s], can_call: [", resorts[agent->last_resort]);

    for (to = 0; to < SIM_AGENTS; to++) {
        if (agent->edges[to].open) {
            sim_mesh_write_edge(&agent->edges[to], to, yaml);
        }
    }

    mesh_buf_printf(yaml, "]}\n");
}


static void
sim_mesh_hear(void *data, bool error, mesh_mark_t mark, const char *message)
{
    if (error) {
        sim_fail("line %u of the mesh: %s", (unsigned) mark.line, message);
    }
}


mesh_policy_t *
sim_mesh_load(const sim_mesh_t *mesh)
{
    int            i;
    mesh_buf_t     yaml = { 0 };
    mesh_policy_t *policy;

    mesh_buf_printf(
        &yaml,
        "mesh: {max_chain_events: %u, chain_scope: %s, session_ttl: 100h, "
        "context_ttl: 100h, circuit_breaker: {failure_threshold: 3, cooldown: "
        "2s}}\nmanager: {coordination_rules: {max_agent_calls: %u, "
        "max_call_depth: %u, max_retries: %u}, sla: {P1: 1m, P2: 2m, P3: 3m, "
        "approval_ttl: 2m}}\nagents:\n",
        mesh->hops, mesh->per_turn ? "turn" : "session", mesh->calls,
        mesh->depth, mesh->retries);

    for (i = 0; i < SIM_AGENTS; i++) {
        mesh_buf_printf(&yaml, "  %c: ", sim_mesh_letter(i));
        sim_mesh_write_agent(&mesh->agents[i], &yaml);
    }

    sim_tell("a worker reads:\n%.*s", MESH_FMT(mesh_buf_str(&yaml)));

    policy = mesh_policy_parse(mesh_buf_str(&yaml), sim_mesh_hear, NULL);
    mesh_buf_free(&yaml);

    return policy;
}
