#include "random_test.h"
#include "scribe_test.h"


#define MESH                                                                   \
    "mesh: {max_chain_events: 1000000, session_ttl: 2h}\n"                     \
    "agents: {a: {can_call: [a]}}\n"


static void
pass_days(unsigned days)
{
    unsigned i;

    for (i = 0; i < 4 * days; i++) {
        elapse(MESH_DAY / 4);
        write_all();
    }
}


/* A long chain and a stream of single calls, several times the store's size. */

static void
stays_within(size_t max_size)
{
    call_t   root;
    uint64_t first, next;
    unsigned n, session;

    start_scribe(max_size, MESH);

    succeeds(call(.to = "a", .session = 1));
    halt(1);
    root = call(.to = "a", .session = 2);

    for (session = ROWS; scribe.ring->head < 8 * max_size; /* void */) {
        for (n = below(2) ? below(800) : 1; n; n--) {
            succeeds(call(.to = "a", .from = &root));
            succeeds(call(.to = "a", .session = session++, .unnamed = true));
        }

        elapse(100);
        write_all();
        assert_false(scribe.retention.full);
    }

    assert_in_range(file_size(), max_size / 2, max_size);

    begin(false);
    mesh_log_range(&txn, &first, &next);
    assert_true(mesh_store_bytes(&txn, MESH_TABLE_EVENTS) > max_size / 8);
    end();

    assert_true(first > next / 2);
    assert_true(has_row("1"));
    assert_true(has_row("2"));

    /* and what it leaves can be opened again */
    open_store(max_size);
}


static void
test_the_smallest_store(void **state)
{
    stays_within(MIB);
}


static void
test_a_larger_store(void **state)
{
    stays_within(8 * MIB);
}


/* Rows that are rewritten all over their table make the most copied pages. */

static void
test_scattered_writes(void **state)
{
    unsigned round, n;

    start_scribe(8 * MIB, MESH);

    for (round = 0; round < 30; round++) {
        for (n = 0; n < 1500; n++) {
            succeeds(call(.to = "a", .session = ROWS + below(6000)));
        }

        elapse(100);
        write_all();
    }

    assert_in_range(file_size(), 4 * MIB, 8 * MIB);
}


static void
test_a_smaller_max_size(void **state)
{
    call_t   root;
    unsigned i;

    start_scribe(8 * MIB, MESH);
    root = call(.to = "a", .session = 1);

    for (i = 0; i < 20000; i++) {
        succeeds(call(.to = "a", .from = &root));

        if (i % 1000 == 999) {
            write_all();
        }
    }

    open_store(MIB);
    write_all();

    begin(false);
    assert_in_range(mesh_store_used(&txn), MIB / 4, MIB);
    end();
}


static void
test_age(void **state)
{
    start_scribe(8 * MIB, MESH);

    succeeds(call(.to = "a", .session = 1));
    succeeds(call(.to = "a", .session = 2));
    write_all();

    elapse(MESH_HOUR);
    halt(2);
    write_all();

    pass_days(29);
    succeeds(call(.to = "a", .session = 3));
    write_all();

    assert_int_equal(stored(MESH_EVENT_ADMITTED).n, 3);
    assert_true(has_row("1"));

    elapse(MESH_DAY - MESH_MINUTE);
    write_all();
    write_all();

    assert_int_equal(stored(MESH_EVENT_ADMITTED).n, 1);
    assert_false(has_row("1"));
    assert_true(has_row("2"));

    pass_days(1);

    assert_false(has_row("2"));
    assert_true(has_row("3"));
    assert_int_equal(rows_in(MESH_TABLE_ORDER), 1);
    assert_int_equal(rows_in(MESH_TABLE_HALTED), 0);
}


static void
test_a_clock_jump_ages_nothing(void **state)
{
    start_scribe(8 * MIB, MESH);

    succeeds(call(.to = "a", .session = 1));
    write_all();

    now.wall += 365 * MESH_DAY;
    pass_days(1);
    assert_int_equal(stored(MESH_EVENT_ADMITTED).n, 1);

    new_scribe(WORKER + 1);
    pass_days(1);
    assert_int_equal(stored(MESH_EVENT_ADMITTED).n, 1);
    assert_true(has_row("1"));

    /* a clock that stays ahead is caught up with */

    pass_days(15);
    assert_int_equal(stored(MESH_EVENT_ADMITTED).n, 0);
}


static void
test_the_quota_of_sessions(void **state)
{
    unsigned i, n;

    start_scribe(MIB, MESH);

    for (n = 0; !scribe.retention.full; n++) {
        assert_true(n < 10000);
        succeeds(call(.to = "a", .session = n));

        if (n % 20 == 0) {
            halt(n);
            write_all();
        }
    }

    /* named sessions that are live keep their rows, however full it is */

    write_all();
    assert_true(n > 500);
    assert_true(scribe.retention.full);
    assert_int_equal(rows_in(MESH_TABLE_SESSIONS), n);

    /* with no reviews they have half of the 512 KiB that is for data */

    begin(false);
    assert_true(mesh_rows_bytes(&txn) > MIB / 4);
    end();

    elapse(2 * MESH_HOUR);

    for (i = 0; i < 3; i++) {
        write_all();
    }

    assert_false(scribe.retention.full);
    assert_int_equal(rows_in(MESH_TABLE_HALTED), (n + 19) / 20);
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        scribe_test(test_the_smallest_store),
        scribe_test(test_a_larger_store),
        scribe_test(test_scattered_writes),
        scribe_test(test_a_smaller_max_size),
        scribe_test(test_age),
        scribe_test(test_a_clock_jump_ages_nothing),
        scribe_test(test_the_quota_of_sessions),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
