/*
 * What any keeper of the state must do, seen through its steps alone.
 */

#include "state_test.h"


#define LOOP                                                                   \
    "entry_points: [a]\n"                                                      \
    "agents: {a: {can_call: [b]}, b: {can_call: [a]}}\n"

#define CAPPED(n) LOOP "mesh: {max_chain_events: " #n "}\n"


static mesh_tally_t
tally_of(const char *name)
{
    mesh_tally_t   tally;
    mesh_vitals_t  vitals;
    mesh_breaker_t breaker;

    mesh_state_read_agent(zone, agent(name), &tally, &breaker, &vitals);

    return tally;
}


/* Enough sessions, stored as they come, to push out all that may go. */

static void
flood(void)
{
    static unsigned next = ROWS;

    unsigned i;

    for (i = 0; i < 3 * census().max_sessions; i++) {
        drain();
        succeeds(call(.to = "a", .session = next++, .unnamed = true));
    }

    drain();
}


/* Returns how many calls it took. */

static unsigned
fill_ring(const call_t *root)
{
    call_t   hop;
    unsigned n;

    for (n = 0;; n++) {
        hop = call(.to = "b", .from = root);

        if (hop.rc == MESH_STEP_WAIT) {
            return n;
        }

        succeeds(hop);
    }
}


static void
test_the_chain_cap_is_exact(void **state)
{
    call_t   root, other, hop;
    unsigned i;

    start(MIB, CAPPED(50));

    root = call(.to = "a", .session = 1);
    other = call(.to = "a", .session = 2);

    for (i = 1; i <= 50; i++) {
        hop = succeeds(call(.to = "b", .from = &root));
        assert_int_equal(hop.verdict.hops_left, 50 - i);
    }

    hop = call(.to = "b", .from = &root);
    assert_int_equal(hop.verdict.code, MESH_CHAIN_CAP_EXCEEDED);
    assert_int_equal(hop.verdict.limit, 50);

    hop = call(.to = "a", .session = 1);
    assert_int_equal(hop.verdict.code, MESH_SESSION_HALTED);
    assert_int_equal(hop.verdict.cause, MESH_CHAIN_CAP_EXCEEDED);

    assert_int_equal(code_of(.to = "b", .from = &other), MESH_OK);
    assert_int_equal(events(MESH_EVENT_HALTED), 1);
    assert_int_equal(events(MESH_EVENT_ESCALATED), 1);
    assert_int_equal(rows[1].session.head.hops, 50);
    assert_int_equal(tally_of("b").refused, 1);

    /* a resume grants exactly what it names */

    operate((mesh_control_t){ .action = MESH_EVENT_ADMIN_RESUME, .hops = 1 },
            1);
    succeeds(call(.to = "b", .from = &root));
    assert_int_equal(code_of(.to = "b", .from = &root),
                     MESH_CHAIN_CAP_EXCEEDED);

    assert_int_equal(halt(3), MESH_STEP_UNKNOWN);
}


static void
test_depth_and_calls(void **state)
{
    call_t root, hop;

    start(MIB, LOOP "manager: {coordination_rules:\n"
                    "  {max_call_depth: 2, max_agent_calls: 3}}\n");

    root = call(.to = "a", .session = 1);
    hop = call(.to = "b", .from = &root);
    assert_int_equal(hop.verdict.depth_left, 0);

    assert_int_equal(code_of(.to = "a", .from = &hop),
                     MESH_CALL_DEPTH_EXCEEDED);
    assert_int_equal(code_of(.to = "a", .from = &hop),
                     MESH_CALL_DEPTH_EXCEEDED);
    assert_int_equal(events(MESH_EVENT_ESCALATED), 1);
    assert_int_equal(events(MESH_EVENT_HALTED), 0);

    /* those two spent nothing, and entry calls count */

    assert_int_equal(succeeds(call(.to = "a", .session = 1)).verdict.calls_left,
                     0);
    assert_int_equal(code_of(.to = "a", .session = 1),
                     MESH_CALL_LIMIT_EXCEEDED);
    assert_int_equal(events(MESH_EVENT_HALTED), 1);
}


/* Each call has the fault that is named, and later ones too. */

static void
test_order_of_refusals(void **state)
{
    call_t root, stale, deep;

    start(MIB,
          "entry_points: [a]\n"
          "mesh: {max_chain_events: 1}\n"
          "manager: {coordination_rules:\n"
          "  {max_call_depth: 2, max_agent_calls: 2}}\n"
          "agents:\n"
          "  a: {can_call: [c, {agent: b, condition: ok, max_traversals: 1}]}\n"
          "  b: {can_call: [c]}\n"
          "  c: {}\n");

    root = call(.to = "a", .session = 1, .caller = "ann");
    deep = call(.to = "b", .from = &root, .body = "{\"ok\": true}");
    assert_int_equal(deep.verdict.code, MESH_OK);

    operate((mesh_control_t){ .action = MESH_EVENT_ADMIN_OPEN,
                              .agent = agent("c") },
            0);

    assert_int_equal(code_of(.to = "a", .from = &root), MESH_ROUTE_NOT_ALLOWED);
    assert_int_equal(code_of(.to = "c", .session = 1, .caller = "ann"),
                     MESH_NOT_AN_ENTRY_POINT);
    assert_int_equal(code_of(.to = "b", .from = &root), MESH_CONDITION_NOT_MET);
    assert_int_equal(code_of(.to = "b", .from = &root, .body = "{\"ok\": 1}"),
                     MESH_EDGE_EXHAUSTED);
    assert_int_equal(code_of(.to = "c", .from = &deep),
                     MESH_CALL_DEPTH_EXCEEDED);
    assert_int_equal(code_of(.to = "c", .from = &root),
                     MESH_CHAIN_CAP_EXCEEDED);
    assert_int_equal(code_of(.to = "a", .from = &root), MESH_SESSION_HALTED);

    stale = root;
    stale.context.generation++;

    assert_int_equal(code_of(.to = "a", .from = &stale), MESH_CONTEXT_EXPIRED);
    assert_int_equal(code_of(.to = "a", .from = &root, .caller = "b"),
                     MESH_CONTEXT_INVALID);
    assert_int_equal(code_of(.to = "c", .session = 1, .caller = "a"),
                     MESH_CONTEXT_MISSING);
    assert_int_equal(code_of(.to = "c", .session = 1, .caller = "bob"),
                     MESH_BAD_REQUEST);
    assert_int_equal(code_of(.to = "z", .forged = true), MESH_UNKNOWN_AGENT);

    root = call(.to = "a", .session = 2);
    assert_int_equal(code_of(.to = "c", .from = &root), MESH_CIRCUIT_OPEN);
}


static void
test_lifetimes(void **state)
{
    call_t root;

    start(MIB, LOOP "mesh: {session_ttl: 2h, context_ttl: 1h}\n");

    root = call(.to = "a", .session = 1);
    succeeds(call(.to = "a", .session = 2));
    assert_int_equal(halt(2), MESH_STEP_DONE);

    elapse(3 * MESH_HOUR);
    succeeds(call(.to = "b", .from = &root));

    settle(&root, MESH_OK);
    assert_int_equal(code_of(.to = "b", .from = &root), MESH_CONTEXT_EXPIRED);

    /* a session made anew honours no context of the old one */

    elapse(2 * MESH_HOUR);
    succeeds(call(.to = "a", .session = 1));
    root.context.issued = now.wall;
    assert_int_equal(code_of(.to = "b", .from = &root), MESH_CONTEXT_EXPIRED);

    assert_int_equal(code_of(.to = "a", .session = 2), MESH_SESSION_HALTED);
    elapse(30 * MESH_DAY);
    assert_int_equal(code_of(.to = "a", .session = 2), MESH_OK);
}


static void
test_observing_binds_nothing(void **state)
{
    call_t root;

    start(MIB, CAPPED(1));

    root = call(.to = "a", .session = 1, .observe = true);
    succeeds(call(.to = "b", .from = &root, .observe = true));

    assert_int_equal(code_of(.to = "b", .from = &root, .observe = true),
                     MESH_CHAIN_CAP_EXCEEDED);
    assert_int_equal(code_of(.to = "b", .from = &root, .observe = true),
                     MESH_CHAIN_CAP_EXCEEDED);

    assert_int_equal(events(MESH_EVENT_HALTED), 1);
    assert_true(last[MESH_EVENT_HALTED].head.flags & MESH_EVENT_OBSERVED);
    assert_int_equal(events(MESH_EVENT_ESCALATED), 0);
    assert_int_equal(code_of(.to = "a", .session = 1), MESH_OK);
}


static void
test_turns(void **state)
{
    call_t   first, turn;
    unsigned i;

    start(MIB, LOOP "mesh: {max_chain_events: 2, chain_scope: turn}\n");

    first = succeeds(call(.to = "a", .session = 1));

    for (i = 0; i < 3 * MESH_SESSION_TURNS; i++) {
        turn = succeeds(call(.to = "a", .session = 1));
        assert_int_equal(turn.verdict.hops_left, 2);

        succeeds(call(.to = "b", .from = &turn));
        drain();
    }

    assert_int_equal(rows[1].session.head.ncounters, MESH_SESSION_TURNS);

    /* a turn that is forgotten draws on the oldest one that is not */

    succeeds(call(.to = "b", .from = &first));
    succeeds(call(.to = "b", .from = &turn));
    assert_int_equal(code_of(.to = "b", .from = &first),
                     MESH_CHAIN_CAP_EXCEEDED);
}


static void
test_busy_turns(void **state)
{
    static const char *const names[] = { "b", "c", "d", "e", "f",
                                         "g", "h", "i", "j" };

    size_t     i, k;
    call_t     first, turn;
    mesh_buf_t yaml = { 0 };

    mesh_buf_add_text(&yaml, "entry_points: [a]\n"
                             "mesh: {chain_scope: turn}\nagents:\n");

    for (k = 0; k < mesh_countof(names); k++) {
        mesh_buf_printf(&yaml, "  %s: {}\n", names[k]);
    }

    mesh_buf_add_text(&yaml, "  a:\n    can_call:\n");

    for (k = 0; k < mesh_countof(names); k++) {
        mesh_buf_printf(&yaml, "    - {agent: %s, max_traversals: 1}\n",
                        names[k]);
    }

    mesh_buf_add(&yaml, "", 1);
    start(MIB, yaml.data);
    mesh_buf_free(&yaml);

    first = succeeds(call(.to = "a", .session = 1));

    for (i = 0; i < MESH_SESSION_TURNS - 2; i++) {
        turn = succeeds(call(.to = "a", .session = 1));

        for (k = 0; k < mesh_countof(names); k++) {
            succeeds(call(.to = names[k], .from = &turn));
        }

        drain();
    }

    /* a turn that went early gains no traversals by it */

    assert_int_equal(code_of(.to = "b", .from = &first), MESH_EDGE_EXHAUSTED);
}


static void
test_every_counter(void **state)
{
    static char names[MESH_SESSION_COUNTERS + 1][8];

    call_t     root, other;
    unsigned   i;
    mesh_buf_t yaml = { 0 };

    mesh_buf_add_text(&yaml, "entry_points: [a]\n"
                             "mesh: {max_chain_events: 1000}\nagents:\n");

    for (i = 0; i <= MESH_SESSION_COUNTERS; i++) {
        (void) snprintf(names[i], sizeof(names[i]), "n%u", i);
        mesh_buf_printf(&yaml, "  n%u: {}\n", i);
    }

    mesh_buf_add_text(&yaml, "  a:\n    can_call:\n");

    for (i = 0; i <= MESH_SESSION_COUNTERS; i++) {
        mesh_buf_printf(&yaml, "    - {agent: n%u, max_traversals: 2}\n", i);
    }

    mesh_buf_add(&yaml, "", 1);
    start(MESH_STATE_MIN_SIZE, yaml.data);
    mesh_buf_free(&yaml);

    root = succeeds(call(.to = "a", .session = 1));

    for (i = 0; i < MESH_SESSION_COUNTERS; i++) {
        succeeds(call(.to = names[i], .from = &root));
        drain();
    }

    assert_int_equal(code_of(.to = names[i], .from = &root), MESH_GATEWAY_FULL);

    /* the largest step takes back counters that another session has used */

    other = succeeds(call(.to = "a", .session = 2));

    for (i = 0; i < 2 * MESH_SESSION_COUNTERS; i++) {
        drain();
        succeeds(call(.to = names[i / 2], .from = &other));
    }

    flood();
    succeeds(call(.to = names[0], .from = &root));
    assert_int_equal(rows_loaded, 1);
    assert_int_equal(code_of(.to = names[0], .from = &root),
                     MESH_EDGE_EXHAUSTED);

    drain();
    open_zone(MESH_STATE_MIN_SIZE);

    succeeds(call(.to = names[255], .from = &root));
    assert_int_equal(code_of(.to = names[255], .from = &root),
                     MESH_EDGE_EXHAUSTED);
}


static void
test_a_flood_resets_nothing(void **state)
{
    call_t root, busy;

    start(MESH_STATE_MIN_SIZE, CAPPED(1));

    root = succeeds(call(.to = "a", .session = 1));
    succeeds(call(.to = "b", .from = &root));
    succeeds(call(.to = "a", .session = 2));
    halt(2);
    busy = call(.to = "a", .session = 3);

    flood();

    succeeds(call(.to = "b", .from = &busy));
    assert_int_equal(rows_loaded, 0);

    assert_int_equal(code_of(.to = "b", .from = &root, .unreadable = true),
                     MESH_STORE_UNAVAILABLE);
    assert_int_equal(
        code_of(.to = "a", .session = 2, .unreadable = true, .pass = true),
        MESH_STORE_UNAVAILABLE);

    assert_int_equal(code_of(.to = "b", .from = &root),
                     MESH_CHAIN_CAP_EXCEEDED);
    assert_int_equal(code_of(.to = "a", .session = 2), MESH_SESSION_HALTED);
    assert_int_equal(rows_loaded, 2);
}


static void
test_a_stale_row_is_read_again(void **state)
{
    call_t         root;
    attempt_t      slow;
    mesh_session_t stale;

    start(MESH_STATE_MIN_SIZE, CAPPED(1));

    root = succeeds(call(.to = "a", .session = 1));
    flood();

    prepare(&slow, &(request_t){ .to = "b", .from = &root });
    assert_int_equal(admit(&slow), MESH_STEP_LOAD);

    stale = rows[1].session;
    slow.step.loaded = MESH_ROW_READ;
    slow.step.row = mesh_session_bytes(&stale);

    /* another worker spends the last hop, and the session is evicted again */

    succeeds(call(.to = "b", .from = &root));
    flood();

    assert_int_equal(admit(&slow), MESH_STEP_LOAD);
    load_row(&slow.step, 1);
    assert_int_equal(admit(&slow), MESH_STEP_QUOTE);

    slow.step.quoted = true;
    assert_int_equal(admit(&slow), MESH_STEP_DONE);
    assert_int_equal(slow.call.verdict.code, MESH_CHAIN_CAP_EXCEEDED);
}


static void
test_a_full_ring(void **state)
{
    call_t   root, hop;
    unsigned n;

    start(MESH_STATE_MIN_SIZE, CAPPED(100000));

    root = call(.to = "a", .session = 1);
    n = fill_ring(&root);
    assert_int_equal(census().lost, 0);

    assert_int_equal(code_of(.to = "b", .from = &root, .overdue = true),
                     MESH_STORE_UNAVAILABLE);

    do {
        hop = call(.to = "b", .from = &root, .overdue = true, .pass = true);
        succeeds(hop);
        n++;
    } while (census().lost < 100);

    /* what went unrecorded was still spent, and a halt still finds room */

    assert_int_equal(hop.verdict.hops_left, 100000 - n);
    assert_int_equal(halt(1), MESH_STEP_DONE);

    mesh_step_tick(zone, now, false);
    assert_int_equal(events(MESH_EVENT_GAP), 0);
    assert_int_equal(events(MESH_EVENT_HALTED), 1);

    mesh_step_tick(zone, now, false);
    mesh_step_tick(zone, now, false);
    assert_int_equal(events(MESH_EVENT_GAP), 1);
    assert_int_equal(last[MESH_EVENT_GAP].count, census().lost);
    assert_int_equal(seen[MESH_EVENT_ADMITTED] + seen[MESH_EVENT_COMPLETED]
                         + seen[MESH_EVENT_REFUSED] + census().lost,
                     2 * n + 2);
}


static void
test_an_unrecorded_session_stays(void **state)
{
    call_t   root, hop;
    uint32_t left;

    start(MESH_STATE_MIN_SIZE, CAPPED(100000));

    root = succeeds(call(.to = "a", .session = 1));
    fill_ring(&root);

    do {
        hop = call(.to = "b", .from = &root, .overdue = true, .pass = true);
        left = succeeds(hop).verdict.hops_left;
    } while (census().lost < 200);

    flood();

    assert_int_equal(succeeds(call(.to = "b", .from = &root)).verdict.hops_left,
                     left - 1);
}


static void
test_the_health_of_the_store(void **state)
{
    start(MIB, CAPPED(5));
    succeeds(call(.to = "a", .session = 1));

    mesh_state_board(zone)->health = MESH_HEALTH_FULL;
    assert_int_equal(code_of(.to = "a", .session = 1), MESH_OK);
    assert_int_equal(code_of(.to = "a", .session = 2), MESH_GATEWAY_FULL);

    mesh_state_board(zone)->health = MESH_HEALTH_FAILED;
    assert_int_equal(code_of(.to = "a", .session = 1), MESH_STORE_UNAVAILABLE);
    assert_int_equal(code_of(.to = "a", .session = 1, .pass = true), MESH_OK);
    assert_int_equal(code_of(.to = "b", .session = 1, .pass = true),
                     MESH_NOT_AN_ENTRY_POINT);
    assert_int_equal(halt(1), MESH_STEP_WAIT);
}


static void
test_an_outage_leaves_the_zone_usable(void **state)
{
    unsigned i;

    start(MESH_STATE_MIN_SIZE, CAPPED(5));
    mesh_state_board(zone)->health = MESH_HEALTH_FAILED;

    for (i = 0; i < 5 * census().max_sessions; i++) {
        succeeds(call(.to = "a", .session = i, .unnamed = true, .pass = true));
    }

    mesh_state_board(zone)->health = MESH_HEALTH_OK;
    drain();

    assert_int_equal(code_of(.to = "a", .session = i), MESH_OK);
}


/* Sessions with calls in flight hold every counter that the zone has. */

static void
test_a_halt_needs_no_room(void **state)
{
    call_t   roots[16], hop;
    unsigned i, n;

    start(MESH_STATE_MIN_SIZE,
          LOOP "mesh: {max_chain_events: 1, chain_scope: turn}\n");

    for (i = 0; i < mesh_countof(roots); i++) {
        roots[i] = call(.to = "a", .session = i);
        succeeds(call(.to = "b", .from = &roots[i]));
    }

    for (n = 0; n < mesh_countof(roots) * MESH_SESSION_TURNS; n++) {
        drain();
        hop = call(.to = "a", .session = n % mesh_countof(roots));

        if (hop.verdict.code != MESH_OK) {
            break;
        }

        succeeds(call(.to = "b", .from = &hop));
        settle(&hop, MESH_OK);
    }

    assert_int_equal(hop.verdict.code, MESH_GATEWAY_FULL);

    assert_int_equal(code_of(.to = "b", .from = &roots[0], .overdue = true),
                     MESH_CHAIN_CAP_EXCEEDED);
    assert_int_equal(code_of(.to = "b", .from = &roots[0], .overdue = true),
                     MESH_SESSION_HALTED);
    assert_int_equal(events(MESH_EVENT_ESCALATED), 1);

    assert_int_equal(halt(1), MESH_STEP_DONE);
    assert_int_equal(code_of(.to = "b", .from = &roots[1], .overdue = true),
                     MESH_SESSION_HALTED);
}


static void
test_folding(void **state)
{
    unsigned i;

    start(MIB, CAPPED(5));

    for (i = 0; i < 1000; i++) {
        assert_int_equal(code_of(.to = "b", .session = i),
                         MESH_NOT_AN_ENTRY_POINT);
    }

    assert_int_equal(code_of(.to = "z"), MESH_UNKNOWN_AGENT);

    elapse(MESH_SECOND - 1);
    mesh_step_tick(zone, now, false);
    assert_int_equal(events(MESH_EVENT_REFUSED), 101);

    elapse(1);
    mesh_step_tick(zone, now, false);
    assert_int_equal(events(MESH_EVENT_REFUSED), 102);
    assert_int_equal(last[MESH_EVENT_REFUSED].count, 900);
    assert_int_equal(tally_of("b").refused, 1000);

    for (i = 0; i < 103; i++) {
        call(.to = "b");
    }

    mesh_step_tick(zone, now, true);
    assert_int_equal(events(MESH_EVENT_REFUSED), 203);
    assert_int_equal(last[MESH_EVENT_REFUSED].count, 3);
}


static void
test_reaping(void **state)
{
    call_t         lost;
    const int32_t *pids;

    start(MIB, LOOP "mesh: {circuit_breaker: {failure_threshold: 1}}\n");

    assert_true(mesh_state_enrol(zone, 7));
    assert_true(mesh_state_enrol(zone, 8));

    lost = call(.to = "a", .session = 1, .pid = 7);
    call(.to = "b", .from = &lost, .pid = 7);
    call(.to = "b", .from = &lost, .pid = 8);

    mesh_step_reap(zone, now, 7, MESH_WORKER_LOST);

    assert_int_equal(events(MESH_EVENT_FAILED), 2);
    assert_int_equal(last[MESH_EVENT_FAILED].head.code, MESH_WORKER_LOST);
    assert_int_equal(rows[1].session.head.in_flight, 1);
    assert_int_equal(tally_of("b").in_flight, 1);
    assert_int_equal(mesh_state_workers(zone, &pids), 1);
    assert_int_equal(pids[0], 8);

    /* its ticket does not settle the calls that now have the slots */

    assert_int_equal(code_of(.to = "a", .session = 2), MESH_OK);
    assert_int_equal(code_of(.to = "a", .session = 2), MESH_OK);
    settle(&lost, MESH_OK);
    assert_int_equal(census().calls, 3);
}


static void
test_blame(void **state)
{
    call_t root, probe;

    start(MIB, LOOP "mesh:\n"
                    "  circuit_breaker: {failure_threshold: 1, cooldown: 5}\n");

    ends(call(.to = "a"), MESH_CALL_REJECTED);
    ends(call(.to = "a"), MESH_CALLER_GONE);

    root = call(.to = "a");
    assert_int_equal(code_of(.to = "a", .from = &root), MESH_ROUTE_NOT_ALLOWED);
    ends(root, MESH_AGENT_ERROR);

    root = call(.to = "a", .session = 1);
    halt(1);
    ends(root, MESH_AGENT_ERROR);
    assert_int_equal(events(MESH_EVENT_BREAKER_OPENED), 0);

    root = call(.to = "a");
    ends(call(.to = "b", .from = &root), MESH_AGENT_TIMEOUT);
    ends(root, MESH_AGENT_ERROR);
    assert_int_equal(events(MESH_EVENT_BREAKER_OPENED), 1);

    root = call(.to = "a");
    assert_int_equal(call(.to = "b", .from = &root).verdict.retry_after, 5);

    elapse(5 * MESH_SECOND);
    probe = call(.to = "b", .from = &root, .pid = 7);
    assert_int_equal(probe.verdict.code, MESH_OK);
    assert_int_equal(code_of(.to = "b", .from = &root), MESH_CIRCUIT_OPEN);

    mesh_step_reap(zone, now, 7, MESH_WORKER_LOST);
    succeeds(call(.to = "b", .from = &root));
    assert_int_equal(events(MESH_EVENT_BREAKER_CLOSED), 1);
    assert_int_equal(events(MESH_EVENT_ESCALATED), 1);
}


static void
test_retired_agents_make_way(void **state)
{
    char     name[16], yaml[64];
    unsigned i;

    start(MESH_STATE_MIN_SIZE, "agents: {a: {}, off: {}}\n");

    operate((mesh_control_t){ .action = MESH_EVENT_ADMIN_OPEN,
                              .agent = agent("off") },
            0);

    for (i = 0; i < 8 * census().max_agents; i++) {
        (void) snprintf(name, sizeof(name), "n%u", i);
        (void) snprintf(yaml, sizeof(yaml), "agents: {a: {}, %s: {}}", name);
        loads(yaml);

        elapse(1);
        succeeds(call(.to = "a"));
        succeeds(call(.to = name));
        drain();

        assert_int_equal(tally_of(name).without_context, 1);
        assert_int_equal(tally_of("a").without_context, i + 1);
    }

    loads("agents: {off: {}}\n");
    assert_int_equal(code_of(.to = "off"), MESH_CIRCUIT_OPEN);
}


static void
test_the_default_zone(void **state)
{
    unsigned i;

    start(32 * MIB, CAPPED(5));

    for (i = 0; i < 100000; i++) {
        succeeds(call(.to = "a", .session = i, .unnamed = true));
        mesh_ring_release(mesh_state_ring(zone), mesh_state_ring(zone)->head);
    }

    assert_int_equal(census().sessions, 100000);

    for (i = 0; i < census().max_calls; i++) {
        assert_int_equal(code_of(.to = "a", .session = i), MESH_OK);
        mesh_ring_release(mesh_state_ring(zone), mesh_state_ring(zone)->head);
    }

    assert_true(i >= 10000);
    assert_int_equal(code_of(.to = "a"), MESH_GATEWAY_FULL);
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_chain_cap_is_exact),
        cmocka_unit_test(test_depth_and_calls),
        cmocka_unit_test(test_order_of_refusals),
        cmocka_unit_test(test_lifetimes),
        cmocka_unit_test(test_observing_binds_nothing),
        cmocka_unit_test(test_turns),
        cmocka_unit_test(test_busy_turns),
        cmocka_unit_test(test_every_counter),
        cmocka_unit_test(test_a_flood_resets_nothing),
        cmocka_unit_test(test_a_stale_row_is_read_again),
        cmocka_unit_test(test_a_full_ring),
        cmocka_unit_test(test_an_unrecorded_session_stays),
        cmocka_unit_test(test_the_health_of_the_store),
        cmocka_unit_test(test_an_outage_leaves_the_zone_usable),
        cmocka_unit_test(test_a_halt_needs_no_room),
        cmocka_unit_test(test_folding),
        cmocka_unit_test(test_reaping),
        cmocka_unit_test(test_blame),
        cmocka_unit_test(test_retired_agents_make_way),
        cmocka_unit_test(test_the_default_zone),
    };

    return cmocka_run_group_tests(tests, NULL, stop);
}
