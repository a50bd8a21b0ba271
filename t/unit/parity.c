/*
 * The same random steps give the same verdicts, rulings and events in one zone
 * as in three that share a server.
 */

#include "backend_test.h"
#include "random_test.h"


#define STEPS  1200
#define RECENT 12

#define MESH(limits)                                                           \
    "mesh: {max_chain_events: 6, context_ttl: 40s, session_ttl: 2m,"           \
    " circuit_breaker: {failure_threshold: 3, cooldown: 8s}" limits "}\n"      \
    "manager:\n"                                                               \
    "  coordination_rules: {max_call_depth: 3, max_agent_calls: 14,\n"         \
    "    agent_rules: {d: {requires_progress: true, min_completed_agents: 2}}" \
    "}\n"                                                                      \
    "  escalation:\n"                                                          \
    "    auto_escalate: {max_errors_per_session: 4, max_retries: 2}\n"         \
    "agents:\n"                                                                \
    "  a: {idempotent: true, can_call: [a, c, d,\n"                            \
    "    {agent: b, max_traversals: 1}, {agent: b, max_traversals: 2}]}\n"     \
    "  b: {idempotent: true,\n"                                                \
    "    can_call: [a, b, {agent: c, max_traversals: 2}]}\n"                   \
    "  c: {can_call: [a, b, d]}\n"                                             \
    "  d: {can_call: [a]}\n"


static const char *const names[] = { "a", "a", "b", "b", "c", "d" };

static call_t  *recent[RECENT]; /* admitted calls */
static bool     flying[RECENT];
static unsigned verdicts[MESH_CODES];
static unsigned rulings[MESH_RULING_REASK + 1];


static void
end_one(size_t n)
{
    const mesh_outcome_t *outcomes[] = {
        &(mesh_outcome_t){ FAILURE, .again = true },
        &(mesh_outcome_t){ FAILURE, .again = true },
        &(mesh_outcome_t){ FAILURE },
        &(mesh_outcome_t){ FAILURE, .forsaken = true },
        &(mesh_outcome_t){ TIMEOUT, .again = true },
        &(mesh_outcome_t){ GONE },
        &(mesh_outcome_t){
            .code = MESH_CALL_REJECTED, .status = 404, .reached = true },
        &(mesh_outcome_t){ .unheard = true },
    };

    call_t        *c = recent[n];
    mesh_outcome_t outcome = { .status = 200 };

    if (below(2)) {
        outcome = *outcomes[below(mesh_countof(outcomes))];
        outcome.persistent = outcome.code == MESH_AGENT_ERROR && below(20) == 0;
    }

    outcome.tokens = below(2) * below(500);

    /* the probe's gateway would not know if an operator had come first */

    if (clustered && c->verdict.breaker != MESH_BREAKER_CLOSED) {
        (void) refresh(c->gateway, c->session, c->plan.to);
    }

    end_attempt(c, outcome);

    flying[n] = mesh_judge_goes_on(&c->ruling);
    rulings[c->ruling.action]++;

    mesh_buf_printf(&transcript, "ruling %d delay=%d reason=%d %d %d\n",
                    c->ruling.action, (int) c->ruling.delay, c->ruling.reason,
                    c->ruling.unknown, c->ruling.told);
}


static void
call_one(void)
{
    size_t                n;
    call_t               *c;
    request_t             r = { 0 };
    const mesh_verdict_t *v;

    r.to = names[below(mesh_countof(names))];
    r.session = below(3);
    r.from = below(4) ? recent[below(RECENT)] : NULL;
    r.caller = !r.from && below(20) == 0 ? "ann" : NULL;
    r.observe = below(15) == 0;
    r.repeat = below(25) == 0;
    r.ordered = below(25) == 0;
    r.undoes = below(40) == 0;
    r.staged = r.from && below(10) == 0;
    r.trial = below(20) == 0;
    r.pending = r.trial || below(30) == 0 ? MESH_REVIEW_PENDING : MESH_OK;
    r.pending =
        r.pending && !r.trial && below(3) == 0 ? MESH_HANDOVER : r.pending;

    c = take(r);
    v = &c->verdict;
    verdicts[v->code]++;

    mesh_buf_printf(
        &transcript,
        "verdict %d cause=%d limit=%u after=%u breaker=%d generation=%u "
        "turn=%u hops=%u calls=%u tokens=%u allowance=%u\n",
        v->code, v->cause, v->limit, v->retry_after, v->breaker,
        (unsigned) v->generation, v->turn, v->hops_left, v->calls_left,
        v->tokens_left, v->allowance);

    if (c->ticket.slot == 0) {
        return;
    }

    for (n = below(RECENT); flying[n]; /* void */) {
        end_one(n);
    }

    recent[n] = c;
    flying[n] = true;
}


static void
operate_one(void)
{
    mesh_control_t control = { .action = MESH_EVENT_ADMIN_RESUME };

    switch (below(12)) {

    case 0:
        control.action = MESH_EVENT_ADMIN_HALT;
        break;

    case 1:
    case 2:
    case 3:
        control.action =
            below(4) ? MESH_EVENT_ADMIN_RESET : MESH_EVENT_ADMIN_OPEN;
        control.agent = agent(names[below(mesh_countof(names))]);
        break;

    default:
        control.hops = below(6);
        control.calls = below(10);
        control.tokens = below(2) * below(900);
    }

    mesh_buf_printf(&transcript, "control %d\n", operate(below(3), control));
}


static void
rest(void)
{
    size_t n;
    bool   all = below(3);

    for (n = 0; n < RECENT; n++) {
        while (flying[n] && (all || below(2))) {
            end_one(n);
        }

        /* or most calls would be refused for their contexts alone */

        if (!flying[n] && below(4)) {
            recent[n] = NULL;
        }
    }

    elapse(below(2) ? 2 * MESH_MINUTE : 31 * MESH_DAY);
}


static mesh_buf_t
play(const char *yaml, uint64_t first, bool in_cluster)
{
    size_t     i, n;
    unsigned   what;
    mesh_buf_t result;

    clustered = in_cluster;
    seed = first;

    start(yaml);
    memset(recent, 0, sizeof(recent));
    memset(flying, 0, sizeof(flying));

    for (i = 0; i < STEPS; i++) {
        what = below(100);
        n = below(RECENT);

        if (what < 50) {
            call_one();

        } else if (what < 82) {
            if (flying[n]) {
                end_one(n);
            }

        } else if (what < 89) {
            elapse((mesh_msec_t) below(8) * 500);

        } else if (what < 99) {
            operate_one();

        } else if (below(2)) {
            rest();
        }
    }

    assert_false(transcript.failed);

    result = transcript;
    transcript = (mesh_buf_t){ 0 };

    return result;
}


static void
compare(const char *yaml, uint64_t first)
{
    size_t     line;
    mesh_buf_t alone, shared;
    mesh_str_t a, b, left, right;

    alone = play(yaml, first, false);
    shared = play(yaml, first, true);

    a = mesh_buf_str(&alone);
    b = mesh_buf_str(&shared);

    for (line = 1; a.len != 0 || b.len != 0; line++) {
        left = mesh_str_cut(&a, '\n');
        right = mesh_str_cut(&b, '\n');

        if (!mesh_str_eq(left, right)) {
            /* what led to it */
            (void) fwrite(alone.data, 1, (size_t) (left.data - alone.data),
                          stdout);
            fail_msg("seed %u, line %zu:\n   zone: %.*s\ncluster: %.*s",
                     (unsigned) first, line, MESH_FMT(left), MESH_FMT(right));
        }
    }

    mesh_buf_free(&alone);
    mesh_buf_free(&shared);
}


static void
test_both_back_ends_decide_alike(void **state)
{
    static const char *const meshes[] = {
        MESH(""),
        MESH(", chain_scope: turn"),
        MESH(", token_budget: 900"),
        MESH(", token_budget: 2000, child_budget_share: 0.3,"
             " chain_scope: turn"),
    };

    static const mesh_code_t expected[] = {
        MESH_OK,
        MESH_BAD_REQUEST,
        MESH_CONTEXT_EXPIRED,
        MESH_SESSION_HALTED,
        MESH_ROUTE_NOT_ALLOWED,
        MESH_EDGE_EXHAUSTED,
        MESH_CALL_DEPTH_EXCEEDED,
        MESH_CHAIN_CAP_EXCEEDED,
        MESH_CALL_LIMIT_EXCEEDED,
        MESH_CIRCUIT_OPEN,
        MESH_AGENT_FAILED_IN_SESSION,
        MESH_TOKEN_BUDGET_EXCEEDED,
        MESH_RULE_VIOLATED,
        MESH_REVIEW_PENDING,
    };

    size_t      i, seeds;
    const char *asked;

    asked = getenv("TEST_MESH_SEEDS");
    seeds = asked ? strtoul(asked, NULL, 10) : 12;

    for (i = 0; i < seeds; i++) {
        compare(meshes[i % mesh_countof(meshes)], i + 1);
    }

    /* a comparison says nothing of what never happened */

    for (i = 0; i < mesh_countof(expected); i++) {
        if (verdicts[expected[i]] == 0) {
            fail_msg("no %.*s", MESH_FMT(mesh_code_info(expected[i])->name));
        }
    }

    for (i = 0; i <= MESH_RULING_RETRY; i++) {
        assert_int_not_equal(rulings[i], 0);
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_both_back_ends_decide_alike, stop),
    };

    return cmocka_run_group_tests(tests, use_cluster, leave_cluster);
}
