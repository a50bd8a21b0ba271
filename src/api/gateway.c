/*
 * The views of the gateway itself: its status, its policy and its agents.
 */

#include "api/view.h"
#include "base/version.h"


#define mesh_view_int(n) ((json_int_t) (n))


static json_t *
mesh_view_store(mesh_admin_t *admin, mesh_txn_t *txn, const char **state)
{
    int      error;
    json_t  *store, *contents;
    uint64_t first, next;

    contents = NULL;

    if (txn->error == 0) {
        mesh_log_range(txn, &first, &next);

        contents = json_pack(
            "{si sI sI sI so so sI sI}", "format", MESH_STORE_FORMAT,
            "used_bytes", mesh_view_int(mesh_store_used(txn)), "max_bytes",
            mesh_view_int(txn->store->max_size), "events",
            mesh_view_int(next - first), "first_event",
            first < next ? json_integer(mesh_view_int(first)) : json_null(),
            "last_event",
            first < next ? json_integer(mesh_view_int(next - 1)) : json_null(),
            "sessions",
            mesh_view_int(mesh_store_rows(txn, MESH_TABLE_SESSIONS)), "outbox",
            mesh_view_int(mesh_store_rows(txn, MESH_TABLE_OUTBOX)));
    }

    error = admin->live.health == MESH_HEALTH_FAILED ? admin->live.error
                                                     : txn->error;

    *state = error                                    ? "unavailable"
             : admin->live.health == MESH_HEALTH_FULL ? "full"
                                                      : "ok";

    store = json_pack("{ss ss? sI}", "state", *state, "error",
                      error ? mesh_store_error(error) : NULL, "lost_events",
                      mesh_view_int(admin->live.census.lost));

    if (txn->error == 0) {
        admin->exhausted |= json_object_update(store, contents) != 0;
    }

    json_decref(contents);

    return store;
}


json_t *
mesh_view_status(mesh_admin_t *admin, mesh_txn_t *txn)
{
    json_t                  *store, *policy, *zone;
    const char              *state;
    const mesh_admin_live_t *live;

    live = &admin->live;
    store = mesh_view_store(admin, txn, &state);

    policy =
        json_pack("{so sI sI}", "name", mesh_render_text(admin->policy->name),
                  "agents", mesh_view_int(admin->policy->nagents), "warnings",
                  mesh_view_int(admin->policy->nwarnings));

    zone = json_pack("{sI sI sI sI sI sI}", "sessions",
                     mesh_view_int(live->census.sessions), "max_sessions",
                     mesh_view_int(live->census.max_sessions), "calls",
                     mesh_view_int(live->census.calls), "max_calls",
                     mesh_view_int(live->census.max_calls), "ring_bytes",
                     mesh_view_int(live->ring_bytes), "max_ring_bytes",
                     mesh_view_int(live->max_ring_bytes));

    return json_pack("{ss ss ss so so so so}", "status",
                     strcmp(state, "ok") == 0 ? "ok" : "degraded", "version",
                     MESH_VERSION, "nginx", admin->nginx, "started",
                     mesh_render_time(live->census.started), "policy", policy,
                     "store", store, "zone", zone);
}


static json_t *
mesh_view_limits(const mesh_limits_t *limits)
{
    return json_pack(
        "{so so so ss so so}", "max_chain_events",
        mesh_render_limit(limits->max_chain_events), "max_call_depth",
        mesh_render_limit(limits->max_call_depth), "max_agent_calls",
        mesh_render_limit(limits->max_agent_calls), "chain_scope",
        limits->per_turn ? "turn" : "session", "session_ttl",
        mesh_render_seconds(limits->session_ttl), "context_ttl",
        mesh_render_seconds(limits->context_ttl));
}


static json_t *
mesh_view_texts(mesh_admin_t *admin, const mesh_str_t *texts, size_t n)
{
    size_t  i;
    json_t *array;

    array = json_array();

    for (i = 0; i < n; i++) {
        mesh_render_push(admin, array, mesh_render_text(texts[i]));
    }

    return array;
}


static void
mesh_view_node(mesh_admin_t *admin, const mesh_agent_t *agent, json_t *agents,
               json_t *edges)
{
    size_t             i;
    const mesh_edge_t *edge;

    mesh_render_push(
        admin, agents,
        json_pack("{so so sb so}", "name", mesh_render_text(agent->name),
                  "type", mesh_render_text(agent->type), "originates",
                  agent->originates, "free",
                  mesh_view_texts(admin, agent->free, agent->nfree)));

    for (i = 0; i < agent->nedges; i++) {
        edge = &agent->edges[i];

        mesh_render_push(
            admin, edges,
            json_pack("{so so so so}", "from", mesh_render_text(agent->name),
                      "to", mesh_render_text(edge->target), "condition",
                      mesh_render_text(edge->condition), "max_traversals",
                      mesh_render_limit(edge->max_traversals)));
    }
}


json_t *
mesh_view_mesh(mesh_admin_t *admin, mesh_txn_t *txn)
{
    size_t               i;
    json_t              *entries, *agents, *edges, *targets;
    const mesh_edge_t   *entry;
    const mesh_policy_t *policy;

    policy = admin->policy;

    entries = json_array();
    agents = json_array();
    edges = json_array();
    targets = json_array();

    for (i = 0; i < policy->nentry_points; i++) {
        entry = &policy->entry_points[i];

        mesh_render_push(admin, entries,
                         json_pack("{so so so}", "name",
                                   mesh_render_text(entry->name), "target",
                                   mesh_render_text(entry->target), "condition",
                                   mesh_render_text(entry->condition)));
    }

    for (i = 0; i < policy->nagents; i++) {
        mesh_view_node(admin, &policy->agents[i], agents, edges);
    }

    for (i = 0; i < policy->ntargets; i++) {
        mesh_render_push(
            admin, targets,
            json_pack("{ss so so}", "type", "webhook", "connection",
                      mesh_render_text(policy->targets[i].connection), "method",
                      mesh_render_text(policy->targets[i].method)));
    }

    return json_pack(
        "{so so sb so so so so so}", "name", mesh_render_text(policy->name),
        "limits", mesh_view_limits(&policy->limits), "open", policy->open,
        "entry_points", entries, "agents", agents, "edges", edges,
        "escalation_targets", targets, "warnings",
        mesh_view_texts(admin, policy->warnings, policy->nwarnings));
}


/* A cursor is an agent's place in the file, counted from 1. */

const mesh_agent_t *
mesh_view_page_agent(const mesh_admin_t *admin, size_t i)
{
    uint64_t after, n;

    if (admin->agent != NULL || i >= admin->limit) {
        return i == 0 ? admin->agent : NULL;
    }

    after = admin->query.after;
    n = admin->policy->nagents;

    if (admin->query.descending) {
        n = after ? mesh_min(after - 1, n) : n;

        return i < n ? &admin->policy->agents[n - 1 - i] : NULL;
    }

    return after < n && i < n - after ? &admin->policy->agents[after + i]
                                      : NULL;
}


static json_t *
mesh_view_breaker(const mesh_admin_t *admin, const mesh_breaker_conf_t *conf,
                  const mesh_breaker_t *breaker)
{
    mesh_breaker_state_t state;

    state = mesh_breaker_state(breaker, conf, admin->now.mono);

    return json_pack(
        "{so so sb sI sI so sI}", "name", mesh_render_text(conf->name), "state",
        mesh_render_text(mesh_breaker_state_name(state)), "forced",
        breaker->forced, "failures", mesh_view_int(breaker->failures),
        "failure_threshold", mesh_view_int(conf->failure_threshold), "cooldown",
        mesh_render_seconds(conf->cooldown), "retry_after",
        mesh_view_int(mesh_breaker_wait(breaker, conf, admin->now.mono)));
}


static json_t *
mesh_view_live_agent(const mesh_admin_t *admin, size_t i)
{
    json_t                   *calls;
    const mesh_agent_t       *agent;
    const mesh_admin_agent_t *live;

    agent = mesh_view_page_agent(admin, i);
    live = &admin->live.agents[i];

    calls =
        json_pack("{sI sI sI sI}", "with_context",
                  mesh_view_int(live->tally.with_context), "without_context",
                  mesh_view_int(live->tally.without_context), "refused",
                  mesh_view_int(live->tally.refused), "failed",
                  mesh_view_int(live->tally.failed));

    return json_pack(
        "{so so sI so sI}", "name", mesh_render_text(agent->name), "breaker",
        mesh_view_breaker(admin, agent->breaker, &live->breaker), "in_flight",
        mesh_view_int(live->tally.in_flight), "calls", calls, "context_missing",
        mesh_view_int(live->tally.context_missing));
}


json_t *
mesh_view_agent(mesh_admin_t *admin, mesh_txn_t *txn)
{
    return mesh_view_live_agent(admin, 0);
}


json_t *
mesh_view_agents(mesh_admin_t *admin, mesh_txn_t *txn)
{
    size_t              i, place, end;
    json_t             *items;
    const mesh_agent_t *agent;

    items = json_array();
    place = 0;

    for (i = 0; (agent = mesh_view_page_agent(admin, i)) != NULL; i++) {
        mesh_render_push(admin, items, mesh_view_live_agent(admin, i));
        place = (size_t) (agent - admin->policy->agents) + 1;
    }

    end = admin->query.descending ? 1 : admin->policy->nagents;

    return mesh_render_list(items, place == end ? 0 : place);
}
