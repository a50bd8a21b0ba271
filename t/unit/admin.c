/*
 * What the admin API does over many transactions.  t/letters.t has the rest.
 */

#include <jansson.h>

#include "flow_test.h"

#include "api/admin.h"


#define POLICY "agents: {writer: {}}"


static void
run_filling(mesh_flow_t *flow, void *data)
{
    size_t              i;
    mesh_letter_draft_t draft = { to("writer"), .parcel = parcel_of(10, true) };

    for (i = 0; i < *(size_t *) data; i++) {
        assert_int_not_equal(mesh_letter_keep(flow, &draft), 0);
    }
}


static void
fill(size_t n)
{
    start_scribe(256 * MIB, POLICY);
    perform(run_filling, &n);
}


static void
run_batch(mesh_flow_t *flow, void *admin)
{
    mesh_admin_triage(admin, flow);
}


/* As if its round had run out of room, and were to be done again. */

static void
lose_batch(mesh_admin_t *admin)
{
    mesh_flow_t *flow = &scribe.flow;

    mesh_store_begin(&flow->txn, &store, true);
    mesh_log_begin(&flow->log, &flow->txn);

    mesh_admin_triage(admin, flow);

    mesh_store_fail(&flow->txn, MDB_MAP_FULL);
    assert_int_equal(mesh_store_end(&flow->txn), MDB_MAP_FULL);
}


static json_t *
request(const char *method, const char *path, const char *body)
{
    json_t      *reply;
    mesh_admin_t admin = { .policy = policy, .now = now };

    assert_true(mesh_admin_route(&admin, mesh_str(method), mesh_str(path),
                                 mesh_str("ada")));
    assert_true(mesh_admin_parse(&admin, mesh_str(""), mesh_str(body)));

    if (admin.kind == MESH_ADMIN_TRIAGE) {
        do {
            lose_batch(&admin);
            perform(run_batch, &admin);
        } while (mesh_admin_triaged(&admin));
    }

    begin(false);
    mesh_admin_answer(&admin, &txn);
    end();

    assert_int_equal(admin.status, 200);

    reply = json_loadb(admin.reply.data, admin.reply.len, 0, NULL);
    mesh_admin_free(&admin);

    return reply;
}


/* Returns how many it discarded. */

static int
discard_all(bool more)
{
    int     matched, discarded, skipped, left;
    json_t *reply;

    reply = request("POST", "v1/dead-letters/discard", "{\"all\": true}");

    assert_int_equal(json_unpack(reply, "{si si si sb}", "matched", &matched,
                                 "discarded", &discarded, "skipped", &skipped,
                                 "more", &left),
                     0);
    assert_int_equal(json_object_get(reply, "next") != NULL, more);
    json_decref(reply);

    assert_int_equal(matched, discarded);
    assert_int_equal(skipped, 0);
    assert_int_equal(left, more);

    return discarded;
}


static void
test_a_bulk_action_is_bounded(void **state)
{
    int first;

    fill(10500);

    first = discard_all(true);

    assert_in_range(first, 10000 - MESH_TRIAGE_BATCH, 10000);
    assert_int_equal(letters().open, 10500 - first);

    assert_int_equal(discard_all(false), 10500 - first);
    assert_int_equal(letters().open, 0);
    assert_int_equal(stored(MESH_EVENT_ADMIN_DISCARD).n, 10500);
}


static void
test_a_bulk_action_goes_on_after_a_letter(void **state)
{
    json_t *reply;

    fill(5);

    reply = request("POST", "v1/dead-letters/discard",
                    "{\"all\": true, \"after\": \"3\"}");
    json_decref(reply);

    assert_int_equal(letters().open, 3);
    assert_int_equal(letter(3).state, MESH_LETTER_OPEN);
}


static void
test_groups_outlast_one_walk(void **state)
{
    int     count;
    json_t *reply;

    fill(MESH_LETTER_SCAN + 1);

    reply = request("GET", "v1/dead-letters/groups", "");

    assert_int_equal(json_unpack(reply, "{s[{si}!]}", "items", "count", &count),
                     0);
    assert_int_equal(count, MESH_LETTER_SCAN + 1);

    json_decref(reply);
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        flow_test(test_a_bulk_action_is_bounded),
        flow_test(test_a_bulk_action_goes_on_after_a_letter),
        flow_test(test_groups_outlast_one_walk),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
