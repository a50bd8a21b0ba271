#include "unit_test.h"

#include "core/breaker.h"


#define COOLDOWN (30 * MESH_SECOND)


static const mesh_breaker_conf_t conf = { .failure_threshold = 3,
                                          .cooldown = COOLDOWN };


static mesh_breaker_change_t
fail_at(mesh_breaker_t *b, mesh_msec_t now)
{
    return mesh_breaker_fail(b, &conf, b->epoch, now);
}


static mesh_breaker_t
tripped(void)
{
    mesh_breaker_t b = { 0 };

    assert_int_equal(fail_at(&b, 0), MESH_BREAKER_SAME);
    assert_int_equal(fail_at(&b, 0), MESH_BREAKER_SAME);
    assert_int_equal(fail_at(&b, 0), MESH_BREAKER_TRIPPED);

    return b;
}


static void
test_only_failures_in_a_row_count(void **state)
{
    int            i;
    mesh_breaker_t b = { 0 };

    for (i = 0; i < 5; i++) {
        fail_at(&b, 0);
        fail_at(&b, 0);
        assert_int_equal(mesh_breaker_succeed(&b, b.epoch), MESH_BREAKER_SAME);
        assert_int_equal(mesh_breaker_wait(&b, &conf, 0), 0);
    }
}


static void
test_one_probe_after_the_cooldown(void **state)
{
    mesh_breaker_t b = tripped();

    assert_int_equal(mesh_breaker_wait(&b, &conf, 0), 30);
    assert_int_equal(mesh_breaker_wait(&b, &conf, COOLDOWN - 1), 1);
    assert_int_equal(mesh_breaker_wait(&b, &conf, COOLDOWN), 0);
    reads(mesh_breaker_state_name(mesh_breaker_state(&b, &conf, COOLDOWN)),
          "half_open");

    mesh_breaker_admit(&b, &conf, 7, COOLDOWN);
    assert_int_equal(mesh_breaker_wait(&b, &conf, COOLDOWN), 1);

    assert_int_equal(fail_at(&b, COOLDOWN), MESH_BREAKER_REOPENED);
    assert_int_equal(mesh_breaker_wait(&b, &conf, COOLDOWN), 30);

    mesh_breaker_admit(&b, &conf, 8, 2 * COOLDOWN);
    assert_int_equal(mesh_breaker_succeed(&b, b.epoch), MESH_BREAKER_RECOVERED);
    assert_int_equal(fail_at(&b, 2 * COOLDOWN), MESH_BREAKER_SAME);
}


static void
test_a_probe_does_not_stick(void **state)
{
    mesh_breaker_t b = tripped();

    mesh_breaker_admit(&b, &conf, 7, COOLDOWN);
    assert_int_equal(mesh_breaker_wait(&b, &conf, 2 * COOLDOWN - 1), 1);
    assert_int_equal(mesh_breaker_wait(&b, &conf, 2 * COOLDOWN), 0);

    mesh_breaker_admit(&b, &conf, 8, 2 * COOLDOWN);
    mesh_breaker_release(&b, 7);
    assert_int_equal(mesh_breaker_wait(&b, &conf, 2 * COOLDOWN), 1);

    mesh_breaker_release(&b, 8);
    assert_int_equal(mesh_breaker_wait(&b, &conf, 2 * COOLDOWN), 0);
}


static void
test_a_late_reply_changes_nothing(void **state)
{
    int            i;
    mesh_breaker_t b = tripped();

    assert_int_equal(mesh_breaker_succeed(&b, 0), MESH_BREAKER_SAME);
    assert_int_equal(mesh_breaker_fail(&b, &conf, 0, COOLDOWN),
                     MESH_BREAKER_SAME);
    assert_int_equal(mesh_breaker_state(&b, &conf, COOLDOWN),
                     MESH_BREAKER_HALF_OPEN);

    mesh_breaker_reset(&b);

    for (i = 0; i < 5; i++) {
        assert_int_equal(mesh_breaker_fail(&b, &conf, 0, 0), MESH_BREAKER_SAME);
    }
}


static void
test_forced_open_until_reset(void **state)
{
    mesh_breaker_t b = { 0 };

    mesh_breaker_force(&b, 0);
    mesh_breaker_succeed(&b, 0);
    assert_int_equal(mesh_breaker_wait(&b, &conf, MESH_DAY), 30);

    mesh_breaker_reset(&b);
    assert_int_equal(mesh_breaker_wait(&b, &conf, 0), 0);
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_failures_in_a_row_count),
        cmocka_unit_test(test_one_probe_after_the_cooldown),
        cmocka_unit_test(test_a_probe_does_not_stick),
        cmocka_unit_test(test_a_late_reply_changes_nothing),
        cmocka_unit_test(test_forced_open_until_reset),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
