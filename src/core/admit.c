#include "core/refuse.h"
#include "core/retry.h"
#include "core/screen.h"


typedef mesh_code_t (*mesh_admit_check_pt)(mesh_admit_t *a);


/* What is left of a limit and a grant, once "spent" is taken. */

static uint32_t
mesh_admit_left(uint32_t limit, uint32_t extra, uint32_t spent)
{
    uint64_t total;

    if (limit == MESH_UNLIMITED) {
        return MESH_UNLIMITED;
    }

    total = mesh_min((uint64_t) limit + extra, MESH_UNLIMITED - 1);

    return total > spent ? (uint32_t) (total - spent) : 0;
}


static uint32_t
mesh_admit_hops_left(const mesh_admit_t *a)
{
    uint32_t spent;

    spent = a->limits->per_turn
                ? mesh_session_count(a->session, MESH_COUNTER_HOPS, a->turn)
                : a->session->head.hops;

    return mesh_admit_left(a->limits->max_chain_events,
                           a->session->head.extra_hops, spent);
}


static uint32_t
mesh_admit_calls_left(const mesh_admit_t *a)
{
    return mesh_admit_left(a->limits->max_agent_calls,
                           a->session->head.extra_calls,
                           a->session->head.calls);
}


static bool
mesh_admit_spends(const mesh_admit_t *a)
{
    return !a->plan->repeat && !a->plan->ordered;
}


static bool
mesh_admit_counts_edge(const mesh_admit_t *a)
{
    return a->verdict->edge != NULL
           && a->verdict->edge->max_traversals != MESH_UNLIMITED;
}


static mesh_code_t
mesh_admit_over(mesh_admit_t *a, mesh_code_t code, uint64_t limit)
{
    a->verdict->limited = true;
    a->verdict->limit = (uint32_t) mesh_min(limit, UINT32_MAX);

    return code;
}


static mesh_code_t
mesh_admit_check_identity(mesh_admit_t *a)
{
    const mesh_context_t      *context;
    const mesh_session_head_t *head;

    context = a->plan->context;
    head = &a->session->head;

    if (a->plan->disowned != MESH_OK) {
        return a->plan->disowned;
    }

    if (a->footing->unreadable) {
        return MESH_STORE_UNAVAILABLE;
    }

    if (a->plan->resumed) {
        return head->generation != a->plan->generation
                       && (head->generation != 0 || context != NULL)
                   ? MESH_CONTEXT_EXPIRED
                   : MESH_OK;
    }

    if (context == NULL) {
        return head->generation && head->creator != a->plan->creator
                       && !a->plan->ordered
                   ? MESH_BAD_REQUEST
                   : MESH_OK;
    }

    if (context->generation != head->generation
        || (a->scene->now.wall - context->issued >= a->limits->context_ttl
            && a->footing->parent == NULL))
    {
        return MESH_CONTEXT_EXPIRED;
    }

    return MESH_OK;
}


static mesh_code_t
mesh_admit_check_halt(mesh_admit_t *a)
{
    a->verdict->cause = a->plan->undoes ? MESH_OK : a->session->head.cause;

    return a->verdict->cause != MESH_OK ? MESH_SESSION_HALTED : MESH_OK;
}


static mesh_code_t
mesh_admit_check_rules(mesh_admit_t *a)
{
    const mesh_plan_t *plan;

    plan = a->plan;

    if (plan->barred == MESH_BODY_TOO_LARGE) {
        return mesh_admit_over(a, MESH_BODY_TOO_LARGE, plan->body_limit);
    }

    if (plan->barred == MESH_OK && plan->policy->people.progress
        && mesh_admit_spends(a)
        && !mesh_screen_has_progress(plan->policy, plan->to, a->session))
    {
        return MESH_RULE_VIOLATED;
    }

    return plan->barred;
}


/* Takes the first edge that holds and has traversals left. */

static mesh_code_t
mesh_admit_check_route(mesh_admit_t *a)
{
    uint32_t           ways;
    const mesh_edge_t *edge;

    /* the first call with its key has had the traversal, be it the last */

    if (a->plan->route == NULL || a->plan->repeat || a->plan->conflict) {
        return a->plan->conflict;
    }

    for (ways = a->plan->ways; ways; ways &= ways - 1) {
        edge = a->plan->route->ways[__builtin_ctz(ways)].edge;

        if (a->verdict->edge == NULL || a->verdict->edge->on_exhausted == NULL)
        {
            a->verdict->edge = edge;
        }

        if (edge->max_traversals == MESH_UNLIMITED
            || mesh_session_count(a->session, edge->key, a->turn)
                   < edge->max_traversals)
        {
            a->verdict->edge = edge;
            return MESH_OK;
        }
    }

    if (a->verdict->edge == NULL) {
        return MESH_CONDITION_NOT_MET;
    }

    return mesh_admit_over(a, MESH_EDGE_EXHAUSTED,
                           a->verdict->edge->max_traversals);
}


static mesh_code_t
mesh_admit_check_limits(mesh_admit_t *a)
{
    const mesh_limits_t       *limits;
    const mesh_session_head_t *head;

    limits = a->limits;
    head = &a->session->head;

    if (!mesh_admit_spends(a)) {
        return MESH_OK;
    }

    if (a->plan->subject.head.depth > limits->max_call_depth) {
        return mesh_admit_over(a, MESH_CALL_DEPTH_EXCEEDED,
                               limits->max_call_depth);
    }

    if (a->plan->hop && mesh_admit_hops_left(a) == 0) {
        return mesh_admit_over(a, MESH_CHAIN_CAP_EXCEEDED,
                               (uint64_t) limits->max_chain_events
                                   + head->extra_hops);
    }

    if (mesh_admit_calls_left(a) == 0) {
        return mesh_admit_over(a, MESH_CALL_LIMIT_EXCEEDED,
                               (uint64_t) limits->max_agent_calls
                                   + head->extra_calls);
    }

    return MESH_OK;
}


/* Only the session's own budget is a limit, which halts it. */

static mesh_code_t
mesh_admit_check_tokens(mesh_admit_t *a)
{
    if (!mesh_admit_spends(a) || a->verdict->tokens_left != 0) {
        return MESH_OK;
    }

    if (mesh_budget_left(a->session, a->limits) != 0) {
        return MESH_TOKEN_BUDGET_EXCEEDED;
    }

    return mesh_admit_over(a, MESH_TOKEN_BUDGET_EXCEEDED,
                           (uint64_t) a->limits->token_budget
                               + mesh_budget_granted(a->session));
}


/* An operator's call is not held back, and nor is one that starts a turn. */

static uint32_t
mesh_admit_session_wait(const mesh_admit_t *a)
{
    if (a->plan->ordered
        || (a->limits->per_turn && !a->plan->hop && !a->plan->joins))
    {
        return 0;
    }

    return mesh_retry_wait(a->scene, a->plan->to, a->turn);
}


static mesh_code_t
mesh_admit_check_agent(mesh_admit_t *a)
{
    mesh_msec_t          now;
    mesh_verdict_t      *verdict;
    const mesh_agent_t  *agent;
    const mesh_policy_t *policy;

    if (a->plan->repeat) {
        return MESH_OK;
    }

    now = a->scene->now.mono;
    verdict = a->verdict;
    agent = a->plan->to;
    policy = a->plan->policy;

    verdict->retry_after = mesh_admit_session_wait(a);
    if (verdict->retry_after) {
        return mesh_admit_over(a, MESH_AGENT_FAILED_IN_SESSION,
                               policy->retries.max_retries);
    }

    verdict->retry_after =
        mesh_breaker_wait(&a->scene->breaker, agent->breaker, now);
    if (verdict->retry_after) {
        return MESH_CIRCUIT_OPEN;
    }

    verdict->retry_after =
        mesh_vitals_wait(a->footing->vitals, agent, &policy->healing, now);
    if (verdict->retry_after) {
        return MESH_AGENT_UNHEALTHY;
    }

    return a->footing->in_flight >= agent->max_in_flight
               ? mesh_admit_over(a, MESH_AGENT_BUSY, agent->max_in_flight)
               : MESH_OK;
}


static mesh_code_t
mesh_admit_check_review(mesh_admit_t *a)
{
    if (a->plan->pending == MESH_OK || a->plan->repeat) {
        return MESH_OK;
    }

    return a->footing->obstacle ? a->footing->obstacle : a->plan->pending;
}


static mesh_code_t
mesh_admit_check_room(mesh_admit_t *a)
{
    size_t needed;

    if (a->footing->obstacle != MESH_OK || !a->plan->hop
        || !mesh_admit_spends(a)) {
        return a->footing->obstacle;
    }

    needed = a->limits->per_turn
             && mesh_session_count(a->session, MESH_COUNTER_HOPS, a->turn) == 0;

    needed +=
        mesh_admit_counts_edge(a)
        && mesh_session_count(a->session, a->verdict->edge->key, a->turn) == 0;

    return a->session->head.ncounters + needed > MESH_SESSION_COUNTERS
               ? MESH_GATEWAY_FULL
               : MESH_OK;
}


/* The order of refusals. */

static const mesh_admit_check_pt mesh_admit_checks[] = {
    mesh_admit_check_identity, mesh_admit_check_halt,   mesh_admit_check_rules,
    mesh_admit_check_route,    mesh_admit_check_limits, mesh_admit_check_tokens,
    mesh_admit_check_agent,    mesh_admit_check_review, mesh_admit_check_room,
};


/* Only what would refuse every step of a run refuses the run. */

static mesh_code_t
mesh_admit_check_launch(mesh_admit_t *a)
{
    mesh_code_t        code;
    const mesh_plan_t *plan;

    plan = a->plan;
    code = mesh_admit_check_identity(a);

    if (code == MESH_OK && !plan->lenient) {
        code = mesh_admit_check_halt(a);
    }

    if (code != MESH_OK) {
        return code;
    }

    if (plan->barred != MESH_OK) {
        return plan->barred == MESH_BODY_TOO_LARGE
                   ? mesh_admit_over(a, plan->barred, plan->body_limit)
                   : plan->barred;
    }

    return plan->conflict ? plan->conflict : a->footing->obstacle;
}


static mesh_code_t
mesh_admit_check(mesh_admit_t *a)
{
    size_t      i;
    mesh_code_t code = MESH_OK;

    if (a->plan->launch) {
        return mesh_admit_check_launch(a);
    }

    for (i = 0; i < mesh_countof(mesh_admit_checks) && !code; i++) {
        code = mesh_admit_checks[i](a);
    }

    return code;
}


bool
mesh_admit_degrades(mesh_code_t code)
{
    return code == MESH_AGENT_FAILED_IN_SESSION || code == MESH_CIRCUIT_OPEN
           || code == MESH_AGENT_UNHEALTHY || code == MESH_AGENT_BUSY;
}


/* Whether the refusal would send the call to another agent. */

static bool
mesh_admit_diverts(const mesh_admit_t *a)
{
    const mesh_agent_t *to;

    to = a->plan->to;

    if (a->verdict->code == MESH_EDGE_EXHAUSTED) {
        return a->verdict->edge->on_exhausted != NULL;
    }

    return to != NULL && mesh_admit_degrades(a->verdict->code)
           && (to->recovery.nfallbacks != 0 || to->care.backup != NULL);
}


void
mesh_admit_join(mesh_admit_t *a)
{
    mesh_session_head_t *head;

    head = &a->session->head;

    if (head->generation == 0) {
        head->generation = a->plan->generation;
        head->creator = a->plan->creator;
        head->created = a->scene->now.wall;
        head->updated = a->scene->now.wall;
    }

    if (a->plan->named) {
        head->flags |= MESH_SESSION_NAMED;
    }

    a->scene->changed = true;
}


static void
mesh_admit_spend(mesh_admit_t *a)
{
    mesh_session_head_t *head;

    head = &a->session->head;

    if (a->plan->hop) {
        head->hops += head->hops < UINT32_MAX;

        if (a->limits->per_turn) {
            mesh_session_spend(a->session, MESH_COUNTER_HOPS, a->turn);
        }

        if (mesh_admit_counts_edge(a)) {
            mesh_session_spend(a->session, a->verdict->edge->key, a->turn);
        }

    } else if (!a->plan->joins) {
        mesh_session_next_turn(a->session);
        a->verdict->turn = head->turn;

        if (a->limits->per_turn) {
            a->turn = head->turn;
            head->extra_hops = 0;
        }
    }

    head->calls += head->calls < UINT32_MAX;
}


static mesh_str_t
mesh_admit_rule(const mesh_admit_t *a)
{
    if (a->plan->repeat) {
        return mesh_str(a->plan->subject.item ? "review"
                                              : MESH_EVENT_RULE_REPEAT);
    }

    if (a->plan->warrant != NULL) {
        return mesh_str(a->plan->warrant);
    }

    if (a->verdict->edge != NULL && a->verdict->edge->condition.len != 0) {
        return a->verdict->edge->condition;
    }

    return a->plan->hop ? mesh_str("can_call") : mesh_str("entry_points");
}


static void
mesh_admit_pass(mesh_admit_t *a)
{
    mesh_event_t *event;

    if (a->plan->context == NULL) {
        mesh_admit_join(a);
    }

    if (mesh_admit_spends(a)) {
        mesh_admit_spend(a);
    }

    a->session->head.in_flight++;
    a->session->head.updated = a->scene->now.wall;
    a->scene->changed = true;

    event = mesh_event_add(&a->scene->events, MESH_EVENT_ADMITTED,
                           &a->plan->subject);
    event->rule = mesh_admit_rule(a);

    if (a->scene->breaker.open && !a->plan->repeat) {
        mesh_breaker_admit(&a->scene->breaker, a->plan->to->breaker,
                           a->plan->subject.head.call, a->scene->now.mono);

        event->detail = mesh_str("the breaker's probe");
    }
}


/* A call that is to wait for a person needs a session, as does a run. */

static void
mesh_admit_try(mesh_admit_t *a)
{
    if (a->verdict->code == a->plan->pending
        && a->session->head.generation == 0) {
        mesh_admit_join(a);
        mesh_event_add(&a->scene->events, MESH_EVENT_SESSION_CREATED,
                       &a->plan->subject);
    }
}


static uint32_t
mesh_admit_turn(const mesh_admit_t *a)
{
    if (a->plan->context != NULL) {
        return a->plan->context->turn;
    }

    return a->plan->turn ? a->plan->turn : a->session->head.turn;
}


void
mesh_admit_decide(const mesh_plan_t *plan, const mesh_footing_t *footing,
                  mesh_scene_t *scene, mesh_verdict_t *verdict)
{
    mesh_admit_t a = {
        .plan = plan,
        .limits = &plan->policy->limits,
        .footing = footing,
        .scene = scene,
        .session = &scene->session,
        .verdict = verdict,
    };

    *verdict = (mesh_verdict_t){ .turn = mesh_admit_turn(&a) };

    verdict->tokens_left = mesh_budget_left(a.session, a.limits);
    verdict->allowance =
        plan->hop
            ? mesh_budget_share(a.limits, footing->parent, verdict->tokens_left)
            : MESH_UNLIMITED;
    verdict->tokens_left = mesh_min(verdict->tokens_left, verdict->allowance);

    if (a.limits->per_turn) {
        a.turn = mesh_session_charged_turn(a.session, verdict->turn);
    }

    if (scene->breaker.observed && !plan->observe) {
        mesh_breaker_reset(&scene->breaker);
    }

    if (plan->to != NULL) {
        verdict->breaker = mesh_breaker_state(
            &scene->breaker, plan->to->breaker, scene->now.mono);
    }

    verdict->code = mesh_admit_check(&a);

    /* no other agent gets a call that has yet to be approved for this one */

    if (plan->pending != MESH_OK && mesh_admit_diverts(&a)) {
        verdict->code = plan->pending;
        verdict->limited = false;
    }

    if (mesh_admit_is_dry(plan, verdict)) {
        mesh_admit_try(&a);

    } else if (verdict->code == MESH_OK && plan->to != NULL) {
        mesh_admit_pass(&a);

    } else {
        mesh_refuse_call(&a);
    }

    verdict->generation =
        plan->context ? plan->context->generation : a.session->head.generation;

    verdict->hops_left = mesh_admit_hops_left(&a);
    verdict->calls_left = mesh_admit_calls_left(&a);
    verdict->depth_left =
        mesh_admit_left(a.limits->max_call_depth, 0, plan->subject.head.depth);
}
