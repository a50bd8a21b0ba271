/*
 * The views of the gateway itself: its status, its policy and its agents.
 */

#include "api/view.h"
#include "base/version.h"


static json_t *
mesh_view_store(mesh_admin_t *admin, mesh_txn_t *txn, const char **state)
{
    int      error;
    json_t  *store, *contents;
    uint64_t first, next;

    contents = NULL;

    if (txn->error == 0) {
        mesh_log_range(txn, &first, &next);

        contents = mesh_render_object((mesh_member_t[]){
            { "format", mesh_render_number(MESH_STORE_FORMAT) },
            { "used_bytes", mesh_render_number(mesh_store_used(txn)) },
            { "max_bytes", mesh_render_number(txn->store->max_size) },
            { "events", mesh_render_number(next - first) },
            { "first_event",
              first < next ? mesh_render_number(first) : json_null() },
            { "last_event",
              first < next ? mesh_render_number(next - 1) : json_null() },
            { "sessions",
              mesh_render_number(mesh_store_rows(txn, MESH_TABLE_SESSIONS)) },
            { "outbox",
              mesh_render_number(mesh_store_rows(txn, MESH_TABLE_OUTBOX)) },
            { NULL, NULL },
        });
    }

    error = admin->live.health == MESH_HEALTH_FAILED ? admin->live.error
                                                     : txn->error;

    *state = error                                    ? "unavailable"
             : admin->live.health == MESH_HEALTH_FULL ? "full"
                                                      : "ok";

    store = mesh_render_object((mesh_member_t[]){
        { "state", json_string(*state) },
        { "error", error ? json_string(mesh_store_error(error)) : json_null() },
        { "lost_events", mesh_render_number(admin->live.census.lost) },
        { NULL, NULL },
    });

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

    policy = mesh_render_object((mesh_member_t[]){
        { "name", mesh_render_text(admin->policy->name) },
        { "agents", mesh_render_number(admin->policy->nagents) },
        { "warnings", mesh_render_number(admin->policy->nwarnings) },
        { NULL, NULL },
    });

    zone = mesh_render_object((mesh_member_t[]){
        { "sessions", mesh_render_number(live->census.sessions) },
        { "max_sessions", mesh_render_number(live->census.max_sessions) },
        { "calls", mesh_render_number(live->census.calls) },
        { "max_calls", mesh_render_number(live->census.max_calls) },
        { "ring_bytes", mesh_render_number(live->ring_bytes) },
        { "max_ring_bytes", mesh_render_number(live->max_ring_bytes) },
        { NULL, NULL },
    });

    return mesh_render_object((mesh_member_t[]){
        { "status", json_string(strcmp(state, "ok") == 0 ? "ok" : "degraded") },
        { "version", json_string(MESH_VERSION) },
        { "nginx", json_string(admin->nginx) },
        { "started", mesh_render_time(live->census.started) },
        { "policy", policy },
        { "store", store },
        { "zone", zone },
        { NULL, NULL },
    });
}


static json_t *
mesh_view_limits(const mesh_limits_t *limits)
{
    return mesh_render_object((mesh_member_t[]){
        { "max_chain_events", mesh_render_limit(limits->max_chain_events) },
        { "max_call_depth", mesh_render_limit(limits->max_call_depth) },
        { "max_agent_calls", mesh_render_limit(limits->max_agent_calls) },
        { "chain_scope", json_string(limits->per_turn ? "turn" : "session") },
        { "session_ttl", mesh_render_seconds(limits->session_ttl) },
        { "context_ttl", mesh_render_seconds(limits->context_ttl) },
        { NULL, NULL },
    });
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


static json_t *
mesh_view_node(mesh_admin_t *admin, const mesh_agent_t *agent)
{
    return mesh_render_object((mesh_member_t[]){
        { "name", mesh_render_text(agent->name) },
        { "type", mesh_render_text(agent->type) },
        { "originates", json_boolean(agent->originates) },
        { "free", mesh_view_texts(admin, agent->free, agent->nfree) },
        { NULL, NULL },
    });
}


static json_t *
mesh_view_edge(const mesh_agent_t *from, const mesh_edge_t *edge)
{
    return mesh_render_object((mesh_member_t[]){
        { "from", mesh_render_text(from->name) },
        { "to", mesh_render_text(edge->target) },
        { "condition", mesh_render_text(edge->condition) },
        { "max_traversals", mesh_render_limit(edge->max_traversals) },
        { NULL, NULL },
    });
}


static json_t *
mesh_view_entry(const mesh_edge_t *entry)
{
    return mesh_render_object((mesh_member_t[]){
        { "name", mesh_render_text(entry->name) },
        { "target", mesh_render_text(entry->target) },
        { "condition", mesh_render_text(entry->condition) },
        { NULL, NULL },
    });
}


static json_t *
mesh_view_target(const mesh_target_t *target)
{
    return mesh_render_object((mesh_member_t[]){
        { "type", json_string("webhook") },
        { "connection", mesh_render_text(target->connection) },
        { "method", mesh_render_text(target->method) },
        { NULL, NULL },
    });
}


json_t *
mesh_view_mesh(mesh_admin_t *admin, mesh_txn_t *txn)
{
    size_t               i, k;
    json_t              *entries, *agents, *edges, *targets, *warnings;
    const mesh_agent_t  *agent;
    const mesh_policy_t *policy;

    policy = admin->policy;

    entries = json_array();
    agents = json_array();
    edges = json_array();
    targets = json_array();
    warnings = mesh_view_texts(admin, policy->warnings, policy->nwarnings);

    for (i = 0; i < policy->nentry_points; i++) {
        mesh_render_push(admin, entries,
                         mesh_view_entry(&policy->entry_points[i]));
    }

    for (i = 0; i < policy->nagents; i++) {
        agent = &policy->agents[i];
        mesh_render_push(admin, agents, mesh_view_node(admin, agent));

        for (k = 0; k < agent->nedges; k++) {
            mesh_render_push(admin, edges,
                             mesh_view_edge(agent, &agent->edges[k]));
        }
    }

    for (i = 0; i < policy->ntargets; i++) {
        mesh_render_push(admin, targets, mesh_view_target(&policy->targets[i]));
    }

    return mesh_render_object((mesh_member_t[]){
        { "name", mesh_render_text(policy->name) },
        { "limits", mesh_view_limits(&policy->limits) },
        { "open", json_boolean(policy->open) },
        { "entry_points", entries },
        { "agents", agents },
        { "edges", edges },
        { "escalation_targets", targets },
        { "warnings", warnings },
        { NULL, NULL },
    });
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

    return mesh_render_object((mesh_member_t[]){
        { "name", mesh_render_text(conf->name) },
        { "state", mesh_render_text(mesh_breaker_state_name(state)) },
        { "forced", json_boolean(breaker->forced) },
        { "failures", mesh_render_number(breaker->failures) },
        { "failure_threshold", mesh_render_number(conf->failure_threshold) },
        { "cooldown", mesh_render_seconds(conf->cooldown) },
        { "retry_after", mesh_render_number(mesh_breaker_wait(
                             breaker, conf, admin->now.mono)) },
        { NULL, NULL },
    });
}


static json_t *
mesh_view_live_agent(const mesh_admin_t *admin, size_t i)
{
    json_t                   *calls;
    const mesh_agent_t       *agent;
    const mesh_admin_agent_t *live;

    agent = mesh_view_page_agent(admin, i);
    live = &admin->live.agents[i];

    calls = mesh_render_object((mesh_member_t[]){
        { "with_context", mesh_render_number(live->tally.with_context) },
        { "without_context", mesh_render_number(live->tally.without_context) },
        { "refused", mesh_render_number(live->tally.refused) },
        { "failed", mesh_render_number(live->tally.failed) },
        { NULL, NULL },
    });

    return mesh_render_object((mesh_member_t[]){
        { "name", mesh_render_text(agent->name) },
        { "breaker", mesh_view_breaker(admin, agent->breaker, &live->breaker) },
        { "in_flight", mesh_render_number(live->tally.in_flight) },
        { "calls", calls },
        { "context_missing", mesh_render_number(live->tally.context_missing) },
        { NULL, NULL },
    });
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
