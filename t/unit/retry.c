/*
 * What follows a failed attempt, through the real steps and with a fake clock.
 */

#include "state_test.h"


#define MESH(more)                                                             \
    "mesh: {backoff: {base: 100ms, max: 1s},"                                  \
    " circuit_breaker: {failure_threshold: 50, cooldown: 30s}" more "}\n"      \
    "agents:\n"                                                                \
    "  reader: {idempotent: true, can_call: [payer, reader]}\n"                \
    "  payer: {max_in_flight: 2}\n"                                            \
    "  critic: {yields: {ok: boolean}, enforce_yields: true,"                  \
    " enforce_yields_retry: 2}\n"

#define ends(c, ...) end_attempt(c, (mesh_outcome_t){ __VA_ARGS__ })

#define ERROR       .code = MESH_AGENT_ERROR, .status = 503, .reached = true
#define UNREACHABLE .code = MESH_AGENT_UNREACHABLE, .status = 502
#define TOO_MANY    .code = MESH_CALL_REJECTED, .status = 429, .reached = true
#define BROKEN      .code = MESH_YIELD_CONTRACT_FAILURE, .reached = true


static mesh_ruling_t
end_attempt(const call_t *c, mesh_outcome_t outcome)
{
    char          id[16];
    mesh_step_t   step;
    mesh_ruling_t ruling;

    mesh_plan_t plan = {
        .policy = policy,
        .to = mesh_policy_agent(policy, c->context.agent),
        .subject.head.call = c->ticket.call,
    };

    outcome.plan = &plan;
    outcome.breaker = plan.to->breaker;
    outcome.turn = c->verdict.turn;
    outcome.escalates = true;
    outcome.again = true;

    begin_step(&step, c->session, id);
    step.quoted = true;

    assert_int_equal(
        mesh_step_settle(zone, &step, &c->ticket, &outcome, &ruling),
        MESH_STEP_DONE);

    return ruling;
}


/* Fails a new call until it is given up on; returns its attempts. */

static unsigned
exhaust(const char *agent, unsigned session)
{
    call_t   c;
    unsigned n;

    c = call(.to = agent, .session = session);
    assert_int_equal(c.verdict.code, MESH_OK);

    for (n = 1; ends(&c, UNREACHABLE).action == MESH_RULING_RETRY; n++) {
        /* void */
    }

    return n;
}


static void
test_only_what_is_safe_is_retried(void **state)
{
    call_t        c;
    mesh_ruling_t ruling;

    start(MIB, MESH(""));

    c = call(.to = "payer", .session = 1);

    assert_int_equal(ends(&c, UNREACHABLE).action, MESH_RULING_RETRY);
    assert_int_equal(ends(&c, TOO_MANY).action, MESH_RULING_RETRY);

    ruling = ends(&c, ERROR);

    assert_int_equal(ruling.action, MESH_RULING_GIVE_UP);
    assert_true(ruling.unknown);
    assert_int_equal(events(MESH_EVENT_RETRY), 2);
    assert_int_equal(events(MESH_EVENT_FAILED), 1);

    c = call(.to = "reader", .session = 1);
    ruling = ends(&c, ERROR);

    assert_int_equal(ruling.action, MESH_RULING_RETRY);
    assert_false(ruling.unknown);

    assert_int_equal(
        ends(&c, .code = MESH_CALL_REJECTED, .status = 404, .reached = true)
            .action,
        MESH_RULING_OVER);
    assert_int_equal(census().calls, 0);
}


static void
test_backoff_doubles_under_full_jitter(void **state)
{
    static const mesh_msec_t ceilings[] = { 100, 200, 400, 800, 1000, 1000 };

    size_t      i, n;
    call_t      c;
    mesh_msec_t delay, least[6], most[6] = { 0 };

    start(MIB, MESH(", max_retries: 6"));

    for (n = 0; n < 200; n++) {
        c = call(.to = "reader", .session = (unsigned) n);

        for (i = 0; i < mesh_countof(ceilings); i++) {
            delay = ends(&c, ERROR).delay;

            least[i] = n ? mesh_min(least[i], delay) : delay;
            most[i] = mesh_max(most[i], delay);
        }

        (void) ends(&c, .status = 200);
        drain();
    }

    for (i = 0; i < mesh_countof(ceilings); i++) {
        assert_in_range(least[i], 0, ceilings[i] / 10);
        assert_in_range(most[i], ceilings[i] * 9 / 10, ceilings[i]);
    }
}


static void
test_retry_after_is_waited_for_within_the_limit(void **state)
{
    call_t c;

    start(MIB, MESH(""));

    c = call(.to = "payer", .session = 1);

    assert_in_range(ends(&c, TOO_MANY, .asked = 1000).delay, 1000, 1100);
    assert_int_equal(ends(&c, TOO_MANY, .asked = 1001).action,
                     MESH_RULING_GIVE_UP);
}


static void
test_the_budget_is_an_agents_in_a_session(void **state)
{
    call_t c;

    start(MIB, MESH(""));

    assert_int_equal(exhaust("payer", 1), 4);
    assert_int_equal(events(MESH_EVENT_ESCALATED), 1);
    assert_int_equal(last[MESH_EVENT_ESCALATED].head.code,
                     MESH_RETRIES_EXHAUSTED);

    assert_int_equal(exhaust("reader", 1), 4);
    assert_int_equal(exhaust("payer", 2), 4);

    /* neither the budget nor the mark is lost with the zone */

    drain();
    open_zone(MIB);
    elapse(29 * MESH_SECOND + 999);

    c = call(.to = "payer", .session = 1);

    assert_int_equal(c.verdict.code, MESH_AGENT_FAILED_IN_SESSION);
    assert_int_equal(c.verdict.retry_after, 1);

    elapse(1);

    assert_int_equal(exhaust("payer", 1), 1);
    assert_int_equal(code_of(.to = "payer", .session = 1),
                     MESH_AGENT_FAILED_IN_SESSION);
}


static void
test_each_turn_has_a_budget_of_its_own(void **state)
{
    start(MIB, MESH(", chain_scope: turn"));

    assert_int_equal(exhaust("payer", 1), 4);
    assert_int_equal(exhaust("payer", 1), 4);
}


static void
test_a_failed_child_excuses_its_parent(void **state)
{
    call_t parent, child;

    start(MIB, MESH(""));

    parent = call(.to = "reader", .session = 1);
    child = call(.to = "payer", .from = &parent);

    assert_int_equal(ends(&child, TOO_MANY).action, MESH_RULING_RETRY);
    assert_int_equal(ends(&parent, ERROR).action, MESH_RULING_RETRY);

    assert_int_equal(ends(&child, ERROR).action, MESH_RULING_GIVE_UP);
    assert_int_equal(ends(&parent, ERROR).action, MESH_RULING_OVER);
}


static void
test_a_persistent_error_halts_once(void **state)
{
    call_t first, second;

    start(MIB, MESH(""));

    first = call(.to = "reader", .session = 1);
    second = call(.to = "reader", .session = 1);

    assert_int_equal(ends(&first, TOO_MANY, .persistent = true).action,
                     MESH_RULING_HALT);
    assert_true(mesh_step_is_halted(zone, &second.ticket));
    assert_int_equal(ends(&second, TOO_MANY, .persistent = true).action,
                     MESH_RULING_OVER);

    assert_int_equal(events(MESH_EVENT_HALTED), 1);
    assert_int_equal(events(MESH_EVENT_ESCALATED), 1);
    assert_int_equal(rows[1].session.head.cause, MESH_PERSISTENT_ERROR);
}


static void
test_a_contract_has_a_budget_for_each_call(void **state)
{
    int           i;
    call_t        c;
    mesh_ruling_t ruling;

    start(MIB, MESH(", max_retries: 1"));

    for (i = 0; i < 2; i++) {
        c = call(.to = "critic", .session = 1);

        assert_int_equal(ends(&c, BROKEN).action, MESH_RULING_REASK);
        assert_int_equal(ends(&c, BROKEN).action, MESH_RULING_REASK);
        assert_int_equal(ends(&c, BROKEN).reason, MESH_YIELD_CONTRACT_FAILURE);
    }

    /* it has answered once, whatever becomes of asking it again */

    c = call(.to = "critic", .session = 1);

    (void) ends(&c, BROKEN);
    (void) ends(&c, UNREACHABLE);

    ruling = ends(&c, UNREACHABLE);

    assert_int_equal(ruling.action, MESH_RULING_GIVE_UP);
    assert_true(ruling.unknown);
}


static void
test_a_call_keeps_its_place_between_attempts(void **state)
{
    call_t first;

    start(MIB, MESH(""));

    first = call(.to = "payer", .session = 1);

    assert_int_equal(code_of(.to = "payer", .session = 2), MESH_OK);
    assert_int_equal(ends(&first, TOO_MANY).action, MESH_RULING_RETRY);
    assert_int_equal(code_of(.to = "payer", .session = 3), MESH_AGENT_BUSY);

    (void) ends(&first, .status = 200);

    assert_int_equal(code_of(.to = "payer", .session = 3), MESH_OK);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_only_what_is_safe_is_retried, stop),
        cmocka_unit_test_teardown(test_backoff_doubles_under_full_jitter, stop),
        cmocka_unit_test_teardown(
            test_retry_after_is_waited_for_within_the_limit, stop),
        cmocka_unit_test_teardown(test_the_budget_is_an_agents_in_a_session,
                                  stop),
        cmocka_unit_test_teardown(test_each_turn_has_a_budget_of_its_own, stop),
        cmocka_unit_test_teardown(test_a_failed_child_excuses_its_parent, stop),
        cmocka_unit_test_teardown(test_a_persistent_error_halts_once, stop),
        cmocka_unit_test_teardown(test_a_contract_has_a_budget_for_each_call,
                                  stop),
        cmocka_unit_test_teardown(test_a_call_keeps_its_place_between_attempts,
                                  stop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
