/*
 * Every quota under pressure at once, for several times the store's size.
 */

#include "flow_test.h"
#include "random_test.h"


#define MESH "mesh: {idempotency_ttl: 20s}\nagents: {a: {}}\n"


typedef struct {
    size_t   largest;
    uint64_t written;
    unsigned kept;
    unsigned refused; /* keys */
} load_t;


static size_t
any_size(const load_t *load)
{
    return below((unsigned) (load->largest >> below(14)) + 1);
}


static void
write_some(mesh_flow_t *flow, void *data)
{
    char              id[16];
    load_t           *load;
    unsigned          n;
    mesh_ledger_key_t key = { .call = 1 };

    mesh_letter_draft_t draft = { to("a"), .escalates = true };

    load = data;

    for (n = below(20); n; n--) {
        (void) snprintf(id, sizeof(id), "%u", below(100000));
        mesh_mac_digest(mesh_str(""), mesh_str(id), key.claim.scope,
                        sizeof(key.claim.scope));

        draft.about.session = mesh_str(id);
        draft.parcel = parcel_of(any_size(load), true);
        draft.excerpt = bytes(below(MESH_LETTER_EXCERPT));

        if (mesh_letter_keep(flow, &draft) != 0) {
            load->kept++;
            load->written += draft.parcel.len + draft.excerpt.len;
        }

        mesh_input_keep(flow, &draft.about, 1, draft.parcel);

        load->refused +=
            mesh_ledger_claim(flow, &key, &fetched) == MESH_GATEWAY_FULL;
        mesh_ledger_close(flow, &key, MESH_LEDGER_DONE, bytes(any_size(load)));
    }
}


/* Returns how many letters it finished. */

static unsigned
clear_up(void)
{
    unsigned             finished;
    mesh_replay_t       *replay;
    mesh_replay_result_t result = { .excerpt = bytes(1000) };

    finished = (unsigned) triage_batch(below(2) ? MESH_TRIAGE_DISCARD
                                                : MESH_TRIAGE_REPLAY,
                                       (mesh_letter_filter_t){ 0 })
                   .done;

    if (replays != NULL) {
        finished = 0;
    }

    while ((replay = replays) != NULL) {
        result.letter = replay->letter;
        result.token = replay->token;
        result.status = below(2) ? 200 : 500;

        finished += result.status == 200;

        replays = replay->next;
        free(replay);

        perform(run_report, &result);
    }

    return finished;
}


static void
stays_within(size_t max_size)
{
    load_t   load = { .largest = max_size / 16 };
    unsigned n, session, finished, table;

    start_scribe(max_size, MESH);

    finished = 0;
    session = ROWS;

    while (load.written < 2 * max_size || scribe.ring->head < 2 * max_size) {
        for (n = below(100); n; n--) {
            succeeds(call(.to = "a", .session = session++, .unnamed = true));
        }

        elapse(100);
        perform(write_some, &load);

        finished += below(10) ? 0 : clear_up();
    }

    assert_in_range(file_size(), max_size / 2, max_size);

    assert_int_equal(letters().open, load.kept - finished);
    assert_true(letters().dropped > 0);
    assert_true(load.refused > 0);
    assert_true(bytes_in(MESH_TABLE_EVENTS) > max_size / 16);

    for (table = MESH_TABLE_REPLIES; table <= MESH_TABLE_INPUTS; table++) {
        assert_in_range(bytes_in(table), 1,
                        mesh_retention_quota(&store, table));
    }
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


static void
write_events(mesh_flow_t *flow, void *data)
{
    unsigned     i;
    mesh_event_t event = { .head.time = now.wall, .detail = bytes(200) };

    for (i = 0; i < 400; i++) {
        mesh_log_add(&flow->log, &event);
    }
}


static void
write_a_reply(mesh_flow_t *flow, void *data)
{
    mesh_ledger_key_t key = { .call = 1 };

    (void) mesh_ledger_claim(flow, &key, &fetched);
    mesh_ledger_close(flow, &key, MESH_LEDGER_DONE, bytes(3 * MIB / 2));
}


/* The map has no headroom here, as if the bodies were far larger. */

static void
test_large_writes_back_to_back(void **state)
{
    unsigned i;

    start_scribe(32 * MIB, MESH);
    assert_int_equal(mdb_env_set_mapsize(store.env, 32 * MIB), 0);

    for (i = 0; i < 320; i++) {
        perform(write_events, NULL);
    }

    assert_int_equal(keep(to("a"), .parcel = parcel_of(3 * MIB, true)), 1);
    perform(write_a_reply, NULL);

    assert_true(bytes_in(MESH_TABLE_REPLIES) > MIB);
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        flow_test(test_the_smallest_store),
        flow_test(test_a_larger_store),
        flow_test(test_large_writes_back_to_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
