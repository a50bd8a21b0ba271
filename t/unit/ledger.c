/*
 * The ledger of Idempotency-Keys.
 */

#include "flow_test.h"


#define MESH "mesh: {idempotency_ttl: 4h}\nagents: {a: {}}\n"
#define TTL  (4 * MESH_HOUR)

#define use_of(k, ...) ((use_t){ .key = k, .call = __VA_ARGS__ })
#define claim(...)     claim_with(use_of(__VA_ARGS__))
#define finish(...)    perform(run_close, &use_of(__VA_ARGS__))


typedef struct {
    unsigned          key;
    uint64_t          call;
    uint8_t           request;
    bool              idempotent;
    bool              forced;
    mesh_msec_t       lease;
    mesh_ledger_end_t end;
    mesh_str_t        reply;
    mesh_code_t       code;
} use_t;


static mesh_ledger_key_t
key_of(const use_t *use)
{
    mesh_ledger_key_t key = {
        .claim.request = { use->request },
        .call = use->call,
        .idempotent = use->idempotent,
        .forced = use->forced,
        .lease = use->lease,
    };

    memcpy(key.claim.scope, &use->key, sizeof(use->key));

    return key;
}


static void
run_claim(mesh_flow_t *flow, void *data)
{
    mesh_ledger_key_t key;

    key = key_of(data);
    ((use_t *) data)->code = mesh_ledger_claim(flow, &key, &fetched);
}


static void
run_close(mesh_flow_t *flow, void *data)
{
    use_t            *use;
    mesh_ledger_key_t key;

    use = data;
    key = key_of(use);

    mesh_ledger_close(flow, &key, use->end, use->reply);
}


static void
run_renew(mesh_flow_t *flow, void *data)
{
    mesh_ledger_key_t key;

    key = key_of(data);
    mesh_ledger_renew(flow, &key);
}


/* The refusal's name, the reply on record, or "held". */

static mesh_str_t
claim_with(use_t use)
{
    perform(run_claim, &use);

    if (use.code != MESH_OK) {
        return mesh_code_info(use.code)->name;
    }

    return fetched.len ? mesh_buf_str(&fetched) : mesh_str("held");
}


static void
answered(unsigned key, mesh_str_t reply)
{
    reads(claim(key, 1), "held");
    finish(key, 1, .end = MESH_LEDGER_DONE, .reply = reply);
}


static mesh_ledger_census_t
ledger(void)
{
    mesh_ledger_census_t result;

    begin(false);
    mesh_ledger_census(&txn, &result);
    end();

    return result;
}


static void
test_a_repeat_gets_the_reply(void **state)
{
    start_scribe(64 * MIB, MESH);

    reads(claim(1, 1), "held");
    reads(claim(1, 2, .forced = true), "IdempotencyKeyInUse");
    reads(claim(1, 2, .request = 1), "IdempotencyKeyReused");

    finish(1, 2, .end = MESH_LEDGER_RELEASE);
    finish(1, 1, .end = MESH_LEDGER_DONE, .reply = bytes(MIB));
    finish(1, 1, .end = MESH_LEDGER_RELEASE);

    restart();

    assert_true(mesh_str_eq(claim(1, 3), bytes(MIB)));
    assert_true(mesh_str_eq(claim(1, 3, .forced = true), bytes(MIB)));
    reads(claim(1, 3, .request = 1), "IdempotencyKeyReused");

    reads(claim(2, 4), "held");
    finish(2, 4, .end = MESH_LEDGER_RELEASE);
    reads(claim(2, 5, .request = 1), "held");
    finish(2, 5, .end = MESH_LEDGER_DONE);
    reads(claim(2, 6, .request = 1), "ReplyNotKept");
}


static void
test_a_holder_that_is_gone(void **state)
{
    start_scribe(8 * MIB, MESH);

    reads(claim(1, 1), "held");
    reads(claim(2, 2), "held");

    new_scribe(WORKER + 1);
    reads(claim(1, 3, .idempotent = true), "IdempotencyKeyInUse");

    dead_pid = WORKER;
    reads(claim(1, 3), "OutcomeUnknown");
    reads(claim(1, 3, .request = 1, .forced = true), "IdempotencyKeyReused");

    /* a forced call that does nothing leaves the doubt */

    reads(claim(1, 3, .forced = true), "held");
    finish(1, 3, .end = MESH_LEDGER_RELEASE);
    reads(claim(1, 4), "OutcomeUnknown");

    reads(claim(2, 5, .idempotent = true), "held");
    finish(2, 2, .end = MESH_LEDGER_DONE);
    finish(2, 5, .end = MESH_LEDGER_RELEASE);
    reads(claim(2, 6), "held");

    restart();
    reads(claim(2, 7), "OutcomeUnknown");
}


static void
test_a_guest_holds_on_a_lease(void **state)
{
    use_t guest = use_of(1, 1, .lease = 5 * MESH_SECOND);

    start_scribe(64 * MIB, MESH);

    reads(claim_with(guest), "held");

    restart();
    elapse(4 * MESH_SECOND);
    perform(run_renew, &guest);
    elapse(4 * MESH_SECOND);

    reads(claim(1, 2), "IdempotencyKeyInUse");

    perform(run_renew, &use_of(1, 2, .lease = MESH_HOUR));
    elapse(2 * MESH_SECOND);

    reads(claim(1, 2), "OutcomeUnknown");

    finish(1, 1, .end = MESH_LEDGER_DONE, .reply = mesh_str("late"));
    perform(run_renew, &guest);

    reads(claim(1, 2), "late");
}


static void
test_an_unknown_outcome(void **state)
{
    start_scribe(8 * MIB, MESH);

    reads(claim(1, 1), "held");
    finish(1, 1, .end = MESH_LEDGER_UNKNOWN, .reply = MESH_STR("503"));
    reads(claim(1, 2), "503");

    reads(claim(1, 3, .forced = true), "held");
    reads(claim(1, 4), "IdempotencyKeyInUse");
    finish(1, 3, .end = MESH_LEDGER_RELEASE);
    reads(claim(1, 4), "503");

    reads(claim(1, 5, .forced = true), "held");
    finish(1, 5, .end = MESH_LEDGER_DONE);
    reads(claim(1, 6), "ReplyNotKept");
}


static void
test_expiry(void **state)
{
    start_scribe(8 * MIB, MESH);

    reads(claim(1, 1), "held");
    elapse(3 * TTL);
    write_all();
    reads(claim(1, 2), "IdempotencyKeyInUse");

    elapse(MESH_HOUR);
    finish(1, 1, .end = MESH_LEDGER_DONE, .reply = MESH_STR("r"));
    answered(2, mesh_str("r"));

    elapse(TTL - 1);
    reads(claim(1, 2), "r");

    elapse(1);
    reads(claim(1, 2, .request = 1), "held");
    assert_int_equal(ledger().keys, 1);
    assert_int_equal(ledger().reply_bytes, 0);

    dead_pid = WORKER;
    elapse(TTL);
    write_all();
    assert_int_equal(ledger().bytes, 0);
}


static void
test_a_clock_jump_expires_nothing(void **state)
{
    start_scribe(8 * MIB, MESH);
    answered(1, mesh_str("r"));

    now.wall += 365 * MESH_DAY;
    reads(claim(1, 2), "r");

    /* nor does catching up cut a new key's time short, or prolong it */

    answered(2, mesh_str("r"));

    elapse(TTL - 1);
    reads(claim(2, 2), "r");

    elapse(1);
    write_all();
    assert_int_equal(ledger().keys, 0);
}


static void
test_replies_make_way(void **state)
{
    unsigned i;

    start_scribe(MIB, MESH);

    for (i = 1; i <= 20; i++) {
        answered(i, bytes(5000));
        assert_true(ledger().reply_bytes <= ledger().reply_quota);
    }

    answered(21, bytes(4 * MIB));

    reads(claim(1, 2), "ReplyNotKept");
    reads(claim(21, 2), "ReplyNotKept");
    assert_true(mesh_str_eq(claim(19, 2), bytes(5000)));
    assert_int_equal(ledger().keys, 21);
}


static void
test_keys_do_only_after_an_hour(void **state)
{
    unsigned n;

    start_scribe(8 * MIB, MESH);

    for (n = 1; !ledger().full; n++) {
        assert_true(n < 10000);
        answered(n, mesh_str(""));
    }

    reads(claim(n, 2), "GatewayFull");
    reads(claim(1, 2), "ReplyNotKept");

    elapse(MESH_HOUR);

    reads(claim(n, 2), "held");
    finish(n, 2, .end = MESH_LEDGER_RELEASE);

    assert_int_equal(stored(MESH_EVENT_KEYS_FORGOTTEN).last.count,
                     n - 1 - ledger().keys);
    assert_in_range(ledger().keys, n / 2, n - 2);

    elapse(TTL);
    turn.now = now;
    assert_int_equal(mesh_scribe_round(&scribe, &turn), 0);

    assert_true(turn.more);
    assert_in_range(ledger().keys, 1, n - 2);

    write_all();
    assert_int_equal(ledger().keys, 0);
    reads(claim(n, 2), "held");
}


/* Existing stores hold these bytes: see store.c. */

#define ZEROS "\0\0\0\0\0\0\0"
#define SCOPE "\7" ZEROS "\0\0\0" ZEROS ZEROS ZEROS

static void
test_format(void **state)
{
    serial = 0; /* the ring's id is the next */
    start_scribe(8 * MIB, MESH);

    claim(7, 8, .request = 9);
    finish(7, 8, .end = MESH_LEDGER_UNKNOWN);
    claim(7, 8, .request = 9, .forced = true);
    finish(7, 8, .end = MESH_LEDGER_UNKNOWN, .reply = MESH_STR("r"));

    begin(false);

    holds("ledger", KEY(SCOPE),
          "09000000000000000000000000000000"
          "00000000000000000000000000000000"
          "00a8da769b01000000a8da769b010000"
          "080000000000000001000000000000006400000002010000");

    holds("expiry", KEY("\0\0\1\x9b\x76\xda\xa8\0" SCOPE), "");
    holds("replies", KEY("n" SCOPE), "0000000000000001");
    holds("replies", KEY("v" ZEROS "\1\0\0\0\0"), "72");
    end();
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        flow_test(test_a_repeat_gets_the_reply),
        flow_test(test_a_holder_that_is_gone),
        flow_test(test_a_guest_holds_on_a_lease),
        flow_test(test_an_unknown_outcome),
        flow_test(test_expiry),
        flow_test(test_a_clock_jump_expires_nothing),
        flow_test(test_replies_make_way),
        flow_test(test_keys_do_only_after_an_hour),
        flow_test(test_format),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
