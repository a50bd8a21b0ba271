/*
 * Dead letters: keeping, finding and discarding them, and their quota.
 */

#include "flow_test.h"


#define AGENTS "agents: {a: {can_call: [b]}, b: {can_call: [c]}, c: {}}\n"
#define HOOKED "manager: {escalation: {targets: [{type: webhook, connection: x"

#define walk(...) walk_with((mesh_letter_filter_t){ __VA_ARGS__ })


static bool
has(mesh_str_t text, const char *part)
{
    return memmem(text.data, text.len, part, strlen(part)) != NULL;
}


static void
test_a_letter_is_whole(void **state)
{
    size_t        i;
    call_t        a, b, c;
    mesh_str_t    name;
    mesh_try_t    tries[40] = { 0 }, kept[MESH_LETTER_TRIES];
    mesh_letter_t found;

    start_scribe(64 * MIB, AGENTS);

    a = call(.to = "a", .session = 1);
    b = call(.to = "b", .from = &a);
    c = call(.to = "c", .from = &b);

    for (i = 0; i < mesh_countof(tries); i++) {
        tries[i].time = (mesh_msec_t) i + 1;
    }

    assert_int_equal(
        keep(to("c"), .about.caller = MESH_STR("b"),
             .about.session = MESH_STR("1"), .about.head.call = c.ticket.call,
             .about.head.parent = b.ticket.call, .about.head.status = 503,
             .tries = mesh_bytes_of(tries), .excerpt = bytes(5000),
             .parcel = parcel_of(4 * MIB, true)),
        1);

    assert_int_equal(stored(MESH_EVENT_LETTER_CREATED).last.letter, 1);
    assert_int_equal(stored(MESH_EVENT_ESCALATED).n, 0);

    /* it outlives nginx, its session and every event */

    restart();

    for (i = 0; i < 40; i++) {
        elapse(MESH_DAY);
        write_all();
    }

    assert_int_equal(rows_in(MESH_TABLE_EVENTS), 0);

    found = letter(1);

    assert_int_equal(found.state, MESH_LETTER_OPEN);
    assert_int_equal(found.about.head.time, EPOCH);
    assert_int_equal(found.about.head.status, 503);
    assert_true(mesh_str_eq(found.parcel, mesh_buf_str(&made)));
    assert_in_range(found.excerpt.len, MESH_LETTER_EXCERPT - 3,
                    MESH_LETTER_EXCERPT);

    assert_int_equal(found.tries.len, sizeof(kept));
    memcpy(kept, found.tries.data, sizeof(kept));
    assert_int_equal(kept[0].time, 1);
    assert_int_equal(kept[1].time, 10);
    assert_int_equal(kept[MESH_LETTER_TRIES - 1].time, 40);

    for (i = 0; mesh_chain_next(&found.chain, &name); i++) {
        reads(name, (char[]){ (char) ('a' + i), '\0' });
    }

    assert_int_equal(i, 3);
}


static void
test_escalations_name_the_letter(void **state)
{
    start_scribe(8 * MIB, AGENTS HOOKED "}, {type: webhook, connection: y, "
                                        "payload_template: {n: "
                                        "\"#{{dead_letter}}\"}}]}}\n");

    keep(to("a"), .escalates = true, .about.head.code = MESH_AGENT_TIMEOUT);

    assert_true(has(hooks->message.body, "\"reason\":\"DeadLetter\""));
    assert_true(has(hooks->message.body, "dead letter 1: AgentTimeout"));
    assert_true(has(hooks->message.body, ",\"dead_letter\":\"1\","));
    reads(hooks->next->message.body, "{\"n\":\"#1\"}");

    assert_int_equal(stored(MESH_EVENT_ESCALATED).last.head.decision,
                     MESH_DECISION_ESCALATE);

    keep(to("a"), .escalates = true, .parcel = parcel_of(MIB, true));

    assert_true(has(hooks->message.body, "Full\",\"priority\":\"P1\""));
    assert_false(has(hooks->message.body, "\"dead_letter\""));
}


static void
test_no_manager_no_escalation(void **state)
{
    start_scribe(8 * MIB, AGENTS "manager: {enabled: false}\n"
                                 "mesh: {dead_letter_alert: 1}\n");

    assert_int_equal(keep(to("a"), .escalates = true), 1);
    assert_int_equal(keep(to("a"), .parcel = parcel_of(MIB, true)), 0);
    assert_int_equal(stored(MESH_EVENT_ESCALATED).n, 0);
}


static void
test_a_growing_queue(void **state)
{
    unsigned i;

    start_scribe(8 * MIB, AGENTS "mesh: {dead_letter_alert: 3}\n");

    for (i = 1; i <= 13; i++) {
        keep(to("a"));

        assert_int_equal(stored(MESH_EVENT_ESCALATED).n,
                         (i >= 3) + (i >= 6) + (i >= 12));
    }

    triage(MESH_TRIAGE_DISCARD, 1, false);
    triage(MESH_TRIAGE_DISCARD, 2, false);
    assert_int_equal(stored(MESH_EVENT_ESCALATED).n, 3);

    keep(to("a"));

    assert_int_equal(stored(MESH_EVENT_ESCALATED).n, 4);
    assert_int_equal(stored(MESH_EVENT_ESCALATED).last.limit, 12);
    assert_int_equal(stored(MESH_EVENT_ESCALATED).last.head.code,
                     MESH_DEAD_LETTERS_GROWING);
}


/* Takes two letters to a page. */

static bool
list(void *data, const mesh_letter_t *found)
{
    if (++*(unsigned *) data > 2) {
        return false;
    }

    mesh_buf_add_uint(&made, found->id);

    return true;
}


static mesh_str_t
walk_with(mesh_letter_filter_t filter)
{
    unsigned n;

    made.len = 0;

    do {
        n = 0;

        begin(false);
        filter.after = mesh_letter_walk(&txn, &filter, list, &n);
        end();

    } while (filter.after != 0);

    return mesh_buf_str(&made);
}


static void
test_walks(void **state)
{
    start_scribe(64 * MIB, AGENTS);
    reads(walk(.states = ~0u), "");

    keep(to("a"), .about.session = MESH_STR("s"));
    keep(to("b"), .about.correlation = MESH_STR("c"));
    keep(to("a"), .outcome = MESH_LETTER_UNKNOWN);
    elapse(1);
    keep(to("b"), .about.head.code = MESH_AGENT_TIMEOUT);
    keep(to("a"));
    keep(to("a"));
    keep(to("a"));

    triage(MESH_TRIAGE_DISCARD, 7, false);
    triage(MESH_TRIAGE_DISCARD, 5, false);
    triage(MESH_TRIAGE_REPLAY, 1, false);

    reads(walk(0), "12346");
    reads(walk(.descending = true), "64321");
    reads(walk(.states = ~0u), "1234567");
    reads(walk(.states = ~0u, .descending = true), "7654321");
    reads(walk(.states = mesh_letter_bit(MESH_LETTER_OPEN)), "2346");
    reads(walk(.states = mesh_letter_bit(MESH_LETTER_DISCARDED)), "57");
    reads(walk(.agent = MESH_STR("b")), "24");
    reads(walk(.session = MESH_STR("s")), "1");
    reads(walk(.correlation = MESH_STR("c")), "2");
    reads(walk(.code = MESH_AGENT_TIMEOUT), "4");
    reads(walk(.outcomes = mesh_letter_bit(MESH_LETTER_UNKNOWN)), "3");
    reads(walk(.since = now.wall), "46");
    reads(walk(.after = UINT64_MAX), "");
    reads(walk(.after = UINT64_MAX, .descending = true), "64321");
    reads(walk(.after = 1, .descending = true), "");
}


static void
keep_many(mesh_flow_t *flow, void *data)
{
    unsigned i;

    mesh_letter_draft_t draft = { to("a"), .parcel = parcel_of(0, true) };

    for (i = 0; i < MESH_LETTER_SCAN + 10; i++) {
        draft.outcome = i % 2 ? MESH_LETTER_UNKNOWN : MESH_LETTER_FAILED;
        assert_int_equal(mesh_letter_keep(flow, &draft), i + 1);
    }
}


static void
test_batches_are_bounded(void **state)
{
    size_t              done;
    mesh_triage_tally_t tally;

    start_scribe(64 * MIB, AGENTS);
    perform(keep_many, NULL);

    tally = triage_batch(MESH_TRIAGE_DISCARD,
                         (mesh_letter_filter_t){ .agent = MESH_STR("b") });

    assert_int_equal(tally.matched, 0);
    assert_int_equal(tally.next, MESH_LETTER_SCAN);

    tally = triage_batch(MESH_TRIAGE_REPLAY, (mesh_letter_filter_t){ 0 });

    assert_int_equal(tally.done, MESH_TRIAGE_BATCH);
    assert_int_equal(tally.matched, 2 * MESH_TRIAGE_BATCH - 1);

    done = 0;
    tally.next = 0;

    do {
        tally = triage_batch(MESH_TRIAGE_DISCARD,
                             (mesh_letter_filter_t){ .after = tally.next });
        done += tally.done;

    } while (tally.next != 0);

    /* the first is being replayed */

    assert_int_equal(done, MESH_LETTER_SCAN + 9);
    assert_int_equal(letters().open, 1);
    assert_int_equal(rows_in(MESH_TABLE_QUEUE), 0);

    assert_in_range(bytes_in(MESH_TABLE_FINISHED), 1,
                    mesh_retention_quota(&store, MESH_TABLE_FINISHED));
}


static void
test_finished_letters_age(void **state)
{
    start_scribe(8 * MIB, AGENTS);
    keep(to("a"));

    elapse(20 * MESH_DAY);
    assert_int_equal(triage(MESH_TRIAGE_DISCARD, 1, false), MESH_TRIAGE_DONE);

    reads(stored(MESH_EVENT_ADMIN_DISCARD).last.actor, "ann");
    reads(stored(MESH_EVENT_ADMIN_DISCARD).last.detail, "mended");
    assert_int_equal(rows_in(MESH_TABLE_PARCELS), 0);

    elapse(29 * MESH_DAY);
    assert_int_equal(triage(MESH_TRIAGE_DISCARD, 1, false),
                     MESH_TRIAGE_NOT_OPEN);
    assert_int_equal(letter(1).state, MESH_LETTER_DISCARDED);

    elapse(2 * MESH_DAY);
    write_all();

    assert_int_equal(rows_in(MESH_TABLE_FINISHED), 0);
    assert_int_equal(triage(MESH_TRIAGE_DISCARD, 1, false),
                     MESH_TRIAGE_NOT_FOUND);
    assert_int_equal(keep(to("a")), 2);
}


static unsigned
fill(size_t size)
{
    unsigned n;

    for (n = 0; keep(to("a"), .parcel = parcel_of(size, true)); n++) {
        assert_true(n < 1000);
    }

    return n;
}


static void
test_a_full_quota(void **state)
{
    unsigned i, n;

    start_scribe(MIB, AGENTS "mesh: {dead_letter_alert: false}\n");

    assert_int_equal(fill(4 * MIB), 0);
    assert_false(letters().full);

    n = fill(3000);

    assert_true(n > 5);
    assert_true(letters().full);
    assert_true(letters().bytes <= letters().quota);

    for (i = 0; i < 20; i++) {
        assert_int_equal(fill(4 * MIB), 0);
    }

    assert_int_equal(letters().open, n);
    assert_int_equal(letters().dropped, 22);
    assert_int_equal(stored(MESH_EVENT_LETTER_DROPPED).n, 22);
    assert_int_equal(stored(MESH_EVENT_ESCALATED).n, 1);

    elapse(10 * MESH_MINUTE);
    assert_int_equal(fill(3000), 0);
    assert_int_equal(stored(MESH_EVENT_ESCALATED).n, 2);

    for (i = 1; i <= n; i++) {
        assert_int_equal(letter(i).parcel.len, made.len);
        assert_int_equal(triage(MESH_TRIAGE_DISCARD, i, false),
                         MESH_TRIAGE_DONE);
        assert_int_equal(letter(i).state, MESH_LETTER_DISCARDED);
    }

    assert_false(letters().full);
    assert_int_equal(letters().bytes, 0);
    assert_int_equal(fill(3000), n);
    assert_int_equal(stored(MESH_EVENT_ESCALATED).n, 3);
    assert_true(file_size() <= MIB);
}


static void
test_a_smaller_max_size(void **state)
{
    unsigned n;

    start_scribe(64 * MIB, AGENTS);
    n = fill(MIB);

    open_store(MIB);
    succeeds(call(.to = "a", .session = 1));
    write_all();

    assert_int_equal(stored(MESH_EVENT_ADMITTED).n, 1);
    assert_true(letters().full);

    assert_int_equal(
        triage_batch(MESH_TRIAGE_DISCARD, (mesh_letter_filter_t){ 0 }).done, n);
    assert_int_not_equal(keep(to("a")), 0);
}


/* Existing stores hold these bytes: see store.c. */

static void
test_format(void **state)
{
    mesh_try_t try = { 1, 2, 3, 4, 0 };

    mesh_replay_result_t result = { .letter = 1,
                                    .token = 1,
                                    .status = 500,
                                    .code = MESH_AGENT_ERROR,
                                    .excerpt = MESH_STR("r") };

    serial = 0; /* the ring's id is the next */
    start_scribe(8 * MIB, AGENTS);

    keep(to("a"), .outcome = MESH_LETTER_DEGRADED, .fallback = MESH_STR("f"),
         .tries = mesh_bytes_of(try), .excerpt = MESH_STR("e"));
    keep(to("a"));
    keep(to("a"), .parcel = MESH_STR("p"));
    keep(to("a"));

    triage(MESH_TRIAGE_REPLAY, 1, true);
    perform(run_report, &result);
    triage(MESH_TRIAGE_REPLAY, 1, true);
    triage(MESH_TRIAGE_REPLAY, 2, false);
    triage(MESH_TRIAGE_DISCARD, 4, false);

    begin(false);

    holds("meta", mesh_str("letters"),
          "04000000000000000300000000000000"
          "000000000000000000000000000000000000000000000000");

    holds("letters", KEY("\0\0\0\0\0\0\0\1\0\0\0\0"),
          "00a8da769b0100005f0000000100000002000000f4011202"
          "020101000000000000000100100001000200030003000100"
          "3100000000000000000000000000000000a8da769b010000"
          "00000000000000000000000000000000030161830401000000"
          "660100000000000000020000000300040065"
          "0161616e6e616e6e72");

    holds("parcels", KEY("\0\0\0\0\0\0\0\3\0\0\0\0"), "70");
    holds("queue", KEY("a\0\0\0\0\0\0\0\0\2"), "");
    holds("lanes", KEY("a"),
          "e8abda769b01000001000000000000006400000001000000");
    holds("due", KEY("\0\0\1\x9b\x76\xda\xab\xe8\3a"), "");

    holds("finished", KEY("n\0\0\0\0\0\0\0\4"), "0000000000000001");
    holds("finished", KEY("o\0\0\0\0\0\0\0\1"),
          "00a8da769b0100000000000000000004");
    end();

    assert_int_equal(MESH_LETTER_DISCARDED, 4);
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        flow_test(test_format),
        flow_test(test_a_letter_is_whole),
        flow_test(test_escalations_name_the_letter),
        flow_test(test_no_manager_no_escalation),
        flow_test(test_a_growing_queue),
        flow_test(test_walks),
        flow_test(test_batches_are_bounded),
        flow_test(test_finished_letters_age),
        flow_test(test_a_full_quota),
        flow_test(test_a_smaller_max_size),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
