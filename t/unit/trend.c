#include "state_test.h"


#define POLICY                                                                 \
    "entry_points: [a]\n"                                                      \
    "agents: {a: {}, b: {}}\n"

#define STEPS 720


static mesh_trend_counts_t periods[STEPS];


/* As two workers' timers would. */

static void
pass(mesh_msec_t time)
{
    for (/* void */; time > 0; time -= MESH_SECOND) {
        elapse(MESH_SECOND);

        mesh_trend_sample(mesh_state_trend(zone), now.mono);
        mesh_trend_sample(mesh_state_trend(zone), now.mono - 1);
    }
}


static void
begin(size_t size)
{
    start(size, POLICY);
    mesh_trend_sample(mesh_state_trend(zone), now.mono);
}


static void
calls(unsigned n)
{
    while (n--) {
        succeeds(call(.to = "a"));
        drain();
    }
}


static mesh_msec_t
look(mesh_msec_t width, size_t n)
{
    memset(periods, 0, sizeof(periods));

    return mesh_trend_read(mesh_state_trend(zone), now.mono, width, periods, n);
}


static uint64_t
sum(mesh_trend_count_t count)
{
    size_t   i;
    uint64_t total;

    for (total = 0, i = 0; i < STEPS; i++) {
        total += periods[i].of[count];
    }

    return total;
}


static mesh_trend_pace_t
pace_of_calls(void)
{
    uint32_t             place;
    mesh_series_key_t    key;
    const mesh_series_t *series;

    for (place = 0; /* void */; place++) {
        assert_true(place < mesh_state_meter(zone)->counters.places);

        series =
            mesh_meter_read(&mesh_state_meter(zone)->counters, place, &key);

        if (series != NULL && key.kind == MESH_SERIES_CALLS) {
            return mesh_trend_pace(mesh_state_trend(zone), place, series->value,
                                   now.mono);
        }
    }
}


static void
test_a_call_counts_once_in_its_step(void **state)
{
    begin(4 * MIB);

    calls(3);
    pass(10 * MESH_SECOND);
    calls(2);
    pass(7 * MESH_SECOND);
    calls(1);

    assert_int_equal(look(MESH_TREND_STEP, 4), 17 * MESH_SECOND);
    assert_int_equal(periods[0].of[MESH_TREND_CALLS], 3);
    assert_int_equal(periods[1].of[MESH_TREND_CALLS], 0);
    assert_int_equal(periods[2].of[MESH_TREND_CALLS], 2);
    assert_int_equal(periods[3].of[MESH_TREND_CALLS], 1);

    assert_int_equal(look(3 * MESH_TREND_STEP, 2), 17 * MESH_SECOND);
    assert_int_equal(periods[0].of[MESH_TREND_CALLS], 5);
    assert_int_equal(periods[1].of[MESH_TREND_CALLS], 1);
}


static void
test_outcomes_are_told_apart(void **state)
{
    begin(4 * MIB);

    ends(call(.to = "a"), MESH_AGENT_ERROR);
    (void) call(.to = "b");
    (void) call(.to = "b");
    pass(MESH_TREND_STEP);
    (void) call(.to = "b", .session = 1, .observe = true);

    look(MESH_MINUTE, 1);

    assert_int_equal(sum(MESH_TREND_CALLS), 4);
    assert_int_equal(sum(MESH_TREND_REFUSED), 2);
    assert_int_equal(sum(MESH_TREND_WOULD_REFUSE), 1);
    assert_int_equal(sum(MESH_TREND_FAILED), 1);
    assert_int_equal(sum(MESH_TREND_DURATIONS), 1);
}


static void
test_the_ring_forgets(void **state)
{
    begin(4 * MIB);
    assert_int_equal(mesh_trend_reach(mesh_state_trend(zone)), MESH_HOUR);

    calls(3);
    pass(MESH_HOUR - MESH_SECOND);
    look(MESH_TREND_STEP, STEPS);
    assert_int_equal(periods[0].of[MESH_TREND_CALLS], 3);

    pass(MESH_SECOND);
    look(MESH_TREND_STEP, STEPS);
    assert_int_equal(sum(MESH_TREND_CALLS), 0);

    /* this step has the same place in the ring */

    calls(1);
    pass(MESH_TREND_STEP);
    look(MESH_TREND_STEP, STEPS);
    assert_int_equal(sum(MESH_TREND_CALLS), 1);
}


static void
test_a_quiet_step_writes_nothing(void **state)
{
    uint32_t      i, written;
    mesh_trend_t *trend;

    begin(MESH_STATE_MIN_SIZE);
    trend = mesh_state_trend(zone);

    calls(1);
    pass(2 * MESH_MINUTE);

    for (written = 0, i = 0; i < trend->nsamples; i++) {
        written += trend->samples[i].step != 0;
    }

    assert_int_equal(written, 1);
    assert_true(mesh_trend_reach(trend) >= 4 * MESH_MINUTE);
}


static void
test_a_worker_dies_with_its_claim(void **state)
{
    begin(4 * MIB);

    calls(3);
    elapse(MESH_TREND_STEP);
    mesh_state_trend(zone)->open++;

    calls(1);
    pass(MESH_TREND_STEP);

    look(MESH_TREND_STEP, 3);
    assert_int_equal(periods[1].of[MESH_TREND_CALLS], 4);
    assert_int_equal(sum(MESH_TREND_CALLS), 4);
}


static void
test_a_machine_that_has_just_started(void **state)
{
    start(4 * MIB, POLICY);
    now.mono = 0;

    calls(2);
    pass(MESH_SECOND);
    calls(1);
    pass(MESH_TREND_STEP);

    look(MESH_TREND_STEP, STEPS);
    assert_int_equal(periods[STEPS - 2].of[MESH_TREND_CALLS], 3);
}


static void
test_the_pace_of_a_counter(void **state)
{
    unsigned i;

    begin(4 * MIB);

    calls(12);
    assert_int_equal(pace_of_calls().per_minute, 12);
    assert_int_equal(pace_of_calls().age, 0);

    pass(90 * MESH_SECOND);
    assert_int_equal(pace_of_calls().per_minute, 6);

    pass(30 * MESH_SECOND);
    assert_int_equal(pace_of_calls().per_minute, 0);
    assert_int_equal(pace_of_calls().age, 2 * MESH_MINUTE);

    for (i = 0; i < 200; i++) {
        calls(1);
        pass(MESH_SECOND);

        if (i >= 60) {
            assert_in_range(pace_of_calls().per_minute, 59, 61);
        }
    }
}


static void
test_quantiles(void **state)
{
    mesh_trend_counts_t counts = { 0 };
    uint64_t           *buckets = &counts.of[MESH_TREND_DURATIONS];

    assert_true(mesh_trend_quantile(&counts, 0.5) < 0);

    buckets[3] = 4; /* from 25 to 50 */
    assert_true(mesh_trend_quantile(&counts, 0.5) == 37.5);

    buckets[7] = 4; /* from 500 to 1000 */
    assert_true(mesh_trend_quantile(&counts, 0.5) == 50);
    assert_true(mesh_trend_quantile(&counts, 0.75) == 750);

    buckets[MESH_METER_BUCKETS - 1] = 1;
    assert_true(mesh_trend_quantile(&counts, 0.99) == 300000);
}


static void
test_the_default_zone_has_room(void **state)
{
    /* nginx's slab keeps some of it */
    begin(32 * MIB - MIB / 4);

    assert_true(census().max_sessions >= 100000);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_a_call_counts_once_in_its_step, stop),
        cmocka_unit_test_teardown(test_outcomes_are_told_apart, stop),
        cmocka_unit_test_teardown(test_the_ring_forgets, stop),
        cmocka_unit_test_teardown(test_a_quiet_step_writes_nothing, stop),
        cmocka_unit_test_teardown(test_a_worker_dies_with_its_claim, stop),
        cmocka_unit_test_teardown(test_a_machine_that_has_just_started, stop),
        cmocka_unit_test_teardown(test_the_pace_of_a_counter, stop),
        cmocka_unit_test(test_quantiles),
        cmocka_unit_test_teardown(test_the_default_zone_has_room, stop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
