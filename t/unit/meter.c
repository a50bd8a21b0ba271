#include "state_test.h"

#include "wire/prometheus.h"


/* The one series of that kind, or NULL. */

static const mesh_series_t *
series_of(const mesh_meter_table_t *table, mesh_series_kind_t kind)
{
    uint32_t             place;
    mesh_series_key_t    key;
    const mesh_series_t *series, *found;

    for (found = NULL, place = 0; place < table->places; place++) {
        series = mesh_meter_read(table, place, &key);

        if (series != NULL && key.kind == kind) {
            assert_null(found);
            found = series;
        }
    }

    return found;
}


static void
costs(call_t c, uint32_t tokens)
{
    char           id[16];
    mesh_step_t    step;
    mesh_ruling_t  ruling;
    mesh_outcome_t outcome = { .attempts = 1, .status = 200, .tokens = tokens };

    begin_step(&step, c.session, id);

    assert_int_equal(
        mesh_step_settle(zone, &step, &c.ticket, &outcome, &ruling),
        MESH_STEP_DONE);
}


static void
test_tokens_add_up(void **state)
{
    call_t              c;
    mesh_meter_table_t *counters;

    start(MIB, "agents: {a: {}}\n");
    counters = &mesh_state_meter(zone)->counters;

    costs(call(.to = "a"), 0);
    assert_null(series_of(counters, MESH_SERIES_TOKENS));

    costs(call(.to = "a"), UINT32_MAX);

    /* a call that is settled twice counts once */

    c = call(.to = "a");
    costs(c, 7);
    costs(c, 7);

    assert_int_equal(series_of(counters, MESH_SERIES_TOKENS)->value,
                     (uint64_t) UINT32_MAX + 7);
}


static void
test_a_bucket_includes_its_bound(void **state)
{
    static const mesh_msec_t durations[] = { 0, 5, 6, 300000, 300001 };

    static const uint64_t wanted[MESH_METER_BUCKETS] = {
        [0] = 2, [1] = 1, [14] = 1, [15] = 1
    };

    size_t                  i;
    call_t                  c;
    const mesh_histogram_t *histogram;

    start(MIB, "agents: {a: {}}\n");

    for (i = 0; i < mesh_countof(durations); i++) {
        c = call(.to = "a");
        elapse(durations[i]);
        succeeds(c);
    }

    histogram = (const mesh_histogram_t *) series_of(
        &mesh_state_meter(zone)->histograms, MESH_SERIES_DURATIONS);

    assert_int_equal(histogram->series.value, 600012);

    for (i = 0; i < MESH_METER_BUCKETS; i++) {
        assert_int_equal(histogram->buckets[i], wanted[i]);
    }
}


static void
test_a_label_stays_text(void **state)
{
    mesh_buf_t out = { 0 };

    const mesh_label_t labels[] = {
        { "none", MESH_STR("") },
        { "odd", MESH_STR("a\"b\\c\n") },
        { "plain", MESH_STR("d") },
        { .name = NULL },
    };

    mesh_prometheus_sample(&out, "m", labels, 3);
    mesh_prometheus_seconds(&out, "s", MESH_NO_LABELS, 1005);
    mesh_buf_add(&out, "", 1);

    assert_string_equal(out.data,
                        "m{odd=\"a\\\"b\\\\c\\n\",plain=\"d\"} 3\ns 1.005\n");

    mesh_buf_free(&out);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_tokens_add_up, stop),
        cmocka_unit_test_teardown(test_a_bucket_includes_its_bound, stop),
        cmocka_unit_test(test_a_label_stays_text),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
