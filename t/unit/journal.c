/*
 * Workers are killed in the middle of their steps, and the zone stays whole.
 */

#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "random_test.h"
#include "state_test.h"

#include "state/layout.h"


#define SESSIONS 600 /* more than the zone holds */
#define KILLS    300
#define TORN     100 /* of them, at least, with a step half done */


static void
take_random_steps(void)
{
    call_t   root, hop;
    unsigned n;

    root = call(.to = "a", .session = below(SESSIONS));

    for (n = below(4); n && root.verdict.code == MESH_OK; n--) {
        hop = call(.to = below(2) ? "b" : "c", .from = &root);

        if (hop.verdict.code == MESH_OK) {
            settle(&hop, below(8) ? MESH_OK : MESH_CALL_REJECTED);
        }
    }

    if (root.verdict.code == MESH_OK) {
        settle(&root, MESH_OK);
    }

    if (below(40) == 0) {
        halt(root.session);

    } else if (root.verdict.code == MESH_SESSION_HALTED) {
        operate(
            (mesh_control_t){ .action = MESH_EVENT_ADMIN_RESUME, .hops = 20 },
            root.session);
    }
}


/* Its own timer kills it; the exit is for a timer that fails. */

static void
work_until_killed(void)
{
    timer_t  timer;
    unsigned n;

    struct sigevent death = { .sigev_notify = SIGEV_SIGNAL,
                              .sigev_signo = SIGKILL };

    struct itimerspec moment = { .it_value.tv_nsec = 1000 + below(1500000) };

    /* or most kills would land in the faults of a first touch */

    for (n = 0; n < zone_size; n += 4096) {
        ((volatile char *) zone)[n] += 0;
    }

    if (setenv("CMOCKA_TEST_ABORT", "1", 1) == 0
        && timer_create(CLOCK_MONOTONIC, &death, &timer) == 0
        && timer_settime(timer, 0, &moment, NULL) == 0)
    {
        mesh_state_recover(zone);
        mesh_step_reap(zone, now, WORKER, MESH_WORKER_LOST);

        for (n = 0; n < 1000000; n++) {
            take_random_steps();
        }
    }

    _exit(1);
}


static void
check_free_list(const mesh_slots_t *slots)
{
    uint32_t n, nfree;

    for (n = slots->free, nfree = 0; n != 0; nfree++) {
        assert_in_range(n, 1, slots->touched);
        assert_true(nfree < slots->touched);

        n = *(uint32_t *) mesh_slots_at(slots, n);
    }

    assert_int_equal(nfree + slots->used, slots->touched);
}


static unsigned
calls_of(uint32_t session)
{
    unsigned          n, found;
    mesh_call_slot_t *slot;

    for (n = 1, found = 0; n <= zone->calls.touched; n++) {
        slot = mesh_slots_at(&zone->calls, n);
        found += slot->head.id != 0 && slot->head.session == session;
    }

    return found;
}


static void
check_row(const row_t *row)
{
    unsigned i, traversals;

    assert_int_equal(row->session.head.calls, row->calls);
    assert_int_equal(row->session.head.hops, row->hops);
    assert_int_equal(row->session.head.in_flight, row->calls - row->settled);

    for (i = 0, traversals = 0; i < row->session.head.ncounters; i++) {
        traversals += row->session.counters[i].count;
    }

    assert_int_equal(traversals, row->hops);
}


static void
check_zone(void)
{
    char           id[16];
    uint32_t       i, n, sessions, counters, calls;
    mesh_str_t     bytes;
    mesh_step_t    step;
    mesh_session_t session;

    check_free_list(&zone->sessions);
    check_free_list(&zone->counters);
    check_free_list(&zone->calls);

    sessions = counters = calls = 0;

    for (i = 0; i < SESSIONS; i++) {
        check_row(&rows[i]);

        begin_step(&step, i, id);
        n = mesh_cache_find(zone, &step.key);

        assert_int_equal(n ? calls_of(n) : 0, rows[i].session.head.in_flight);

        if (n != 0) {
            mesh_cache_get(zone, n, &session);
            bytes = mesh_session_bytes(&session);
            assert_memory_equal(bytes.data, &rows[i].session, bytes.len);

            sessions++;
            counters += session.head.ncounters;
            calls += session.head.in_flight;
        }
    }

    assert_int_equal(sessions, zone->sessions.used);
    assert_int_equal(counters, zone->counters.used);
    assert_int_equal(calls, zone->calls.used);

    for (i = 0; i < zone->nagents; i++) {
        calls -= zone->agents[i].tally.in_flight;
    }

    assert_int_equal(calls, 0);
    assert_int_equal(zone->lost, 0);
}


static void
test_killed_workers(void **state)
{
    int      status;
    pid_t    pid;
    unsigned kills, torn;

    start(MESH_STATE_MIN_SIZE,
          "entry_points: [a]\n"
          "mesh: {max_chain_events: 40}\n"
          "agents:\n"
          "  a: {can_call: [{agent: b, max_traversals: 99999},\n"
          "                 {agent: c, max_traversals: 5}]}\n"
          "  b: {}\n"
          "  c: {}\n");

    for (kills = 0, torn = 0;
         kills < KILLS || torn < TORN || seen[MESH_EVENT_ADMITTED] < 5000;
         kills++)
    {
        assert_true(kills < 50 * KILLS);

        seed = kills;
        serial += UINT32_MAX;
        elapse(MESH_SECOND);

        pid = fork();
        assert_true(pid != -1);

        if (pid == 0) {
            work_until_killed();
        }

        assert_int_equal(waitpid(pid, &status, 0), pid);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);

        torn += zone->journal.used != 0;
        drain();

        /* at times the next worker recovers, and may be killed doing so */

        if (kills % 4 != 0) {
            mesh_state_recover(zone);
            check_zone();
        }
    }
}


/* The few instructions on either side of it are too narrow for a timer. */

static void
test_publishing_decides(void **state)
{
    mesh_event_t event = { .head.type = MESH_EVENT_GAP };

    start(MIB, QUIET_MESH);

    mesh_journal_set(&zone->journal, zone->lost, 1);
    assert_true(mesh_state_note(zone, &event, now.wall));
    mesh_state_recover(zone);

    assert_int_equal(census().lost, 0);
    assert_int_equal(events(MESH_EVENT_GAP), 0);

    mesh_journal_set(&zone->journal, zone->lost, 2);
    assert_true(mesh_state_note(zone, &event, now.wall));
    mesh_ring_publish(&zone->ring);
    mesh_state_recover(zone);

    assert_int_equal(census().lost, 2);
    assert_int_equal(events(MESH_EVENT_GAP), 1);
}


static void
test_undo_restores_the_oldest_value(void **state)
{
    static mesh_journal_t journal;

    int a = 1, b = 2;

    mesh_journal_set(&journal, a, 10);
    mesh_journal_forget(&journal);

    mesh_journal_set(&journal, a, 11);
    mesh_journal_set(&journal, b, 20);
    mesh_journal_set(&journal, a, 12);
    mesh_journal_undo(&journal);

    assert_int_equal(a, 10);
    assert_int_equal(b, 2);
    assert_int_equal(journal.used, 0);
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_undo_restores_the_oldest_value),
        cmocka_unit_test(test_publishing_decides),
        cmocka_unit_test(test_killed_workers),
    };

    return cmocka_run_group_tests(tests, NULL, stop);
}
