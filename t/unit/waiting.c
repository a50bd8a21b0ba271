/*
 * The steps of a call that waits for a person, and of its session.
 */

#include "state_test.h"


static const char mesh[] = "entry_points: [{name: in, target: a}]\n"
                           "mesh: {max_chain_events: 1, session_ttl: 1h}\n"
                           "agents:\n"
                           "  a: {can_call: [b]}\n"
                           "  b: {}\n"
                           "  c: {can_call: [a]}\n";


/* "kept" is up to when the inbox has kept its session alive. */

static mesh_code_t
step(attempt_t *a, mesh_msec_t kept)
{
    while (admit(a) == MESH_STEP_LOAD) {
        load_row(&a->step, a->call.session);
        a->step.kept = kept;
    }

    assert_int_equal(a->call.rc, MESH_STEP_DONE);

    return a->call.verdict.code;
}


static mesh_code_t
unapproved(request_t r, bool trial)
{
    attempt_t a;

    prepare(&a, &r);

    a.plan.pending = MESH_REVIEW_PENDING;
    a.plan.trial = trial;
    a.step.quoted = true;

    return step(&a, 0);
}


static void
test_waiting_spends_nothing(void **state)
{
    call_t    entry;
    request_t hop = { .to = "b", .from = &entry };

    start(MIB, mesh);
    entry = call(.to = "a", .session = 1);

    assert_int_equal(unapproved(hop, true), MESH_REVIEW_PENDING);
    assert_int_equal(events(MESH_EVENT_REFUSED), 0);

    assert_int_equal(unapproved(hop, false), MESH_REVIEW_PENDING);
    assert_int_equal(events(MESH_EVENT_REFUSED), 1);

    assert_int_equal(take(hop).verdict.code, MESH_OK);
}


static void
test_a_trial_meets_the_other_refusals_first(void **state)
{
    call_t    entry;
    request_t hop = { .to = "b", .from = &entry };

    start(MIB, mesh);
    entry = call(.to = "a", .session = 1);

    assert_int_equal(unapproved((request_t){ .to = "c", .from = &entry }, true),
                     MESH_ROUTE_NOT_ALLOWED);

    succeeds(take(hop));

    assert_int_equal(unapproved(hop, true), MESH_CHAIN_CAP_EXCEEDED);
    assert_int_equal(events(MESH_EVENT_HALTED), 0);
}


static void
test_an_entry_call_gets_a_session_to_wait_in(void **state)
{
    start(MIB, mesh);

    assert_int_equal(unapproved((request_t){ .to = "a", .session = 1 }, true),
                     MESH_REVIEW_PENDING);

    assert_int_equal(events(MESH_EVENT_SESSION_CREATED), 1);
    assert_int_not_equal(rows[1].session.head.generation, 0);
    assert_int_equal(rows[1].session.head.calls, 0);
}


static void
test_items_keep_a_session_alive(void **state)
{
    call_t    first;
    attempt_t a;

    start(MIB, mesh);
    first = succeeds(call(.to = "a", .session = 1));
    drain();
    elapse(2 * MESH_HOUR);

    prepare(&a, &(request_t){ .to = "a", .session = 1 });
    assert_int_equal(step(&a, now.wall), MESH_OK);
    assert_int_equal(a.call.verdict.generation, first.verdict.generation);

    a.call.context.agent = mesh_str("a");
    succeeds(a.call);
    drain();
    elapse(2 * MESH_HOUR);

    assert_int_not_equal(call(.to = "a", .session = 1).verdict.generation,
                         first.verdict.generation);
}


static void
test_an_item_lifts_only_its_own_halt(void **state)
{
    mesh_control_t control = { .action = MESH_EVENT_HALTED,
                               .item = 7,
                               .cause = MESH_HANDOVER };

    start(MIB, mesh);
    succeeds(call(.to = "a", .session = 1));
    succeeds(call(.to = "a", .session = 2));

    assert_int_equal(halt(2), MESH_STEP_DONE);
    assert_int_equal(operate(control, 1), MESH_STEP_DONE);
    assert_int_equal(operate(control, 2), MESH_STEP_DONE);
    assert_int_equal(call(.to = "a", .session = 1).verdict.cause,
                     MESH_HANDOVER);

    control.action = MESH_EVENT_ADMIN_RESUME;

    assert_int_equal(operate(control, 1), MESH_STEP_DONE);
    assert_int_equal(operate(control, 2), MESH_STEP_DONE);
    assert_int_equal(code_of(.to = "a", .session = 1), MESH_OK);
    assert_int_equal(call(.to = "a", .session = 2).verdict.cause,
                     MESH_OPERATOR);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_waiting_spends_nothing, stop),
        cmocka_unit_test_teardown(test_a_trial_meets_the_other_refusals_first,
                                  stop),
        cmocka_unit_test_teardown(test_an_entry_call_gets_a_session_to_wait_in,
                                  stop),
        cmocka_unit_test_teardown(test_items_keep_a_session_alive, stop),
        cmocka_unit_test_teardown(test_an_item_lifts_only_its_own_halt, stop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
