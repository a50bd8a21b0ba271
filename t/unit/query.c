/*
 * Queries over several segments give what a look at every event gives.
 */

#include "random_test.h"
#include "store_test.h"


#define EVENTS (3 * MESH_LOG_SEGMENT + 1500)
#define NAMES  3000
#define START  ((mesh_msec_t) 1767225600000)


typedef struct {
    size_t   n;
    size_t   room; /* on this page */
    uint64_t ids[EVENTS];
} found_t;


static char         names[NAMES][8];
static mesh_event_t model[EVENTS + 1];
static uint64_t     oldest, newest;


static mesh_str_t
name(unsigned n)
{
    (void) snprintf(names[n], sizeof(names[n]), "n%u", n);

    return mesh_str(n ? names[n] : "");
}


/* Times rise but for a lag, and batches are of any size. */

static void
append_until(uint64_t count)
{
    unsigned      n;
    mesh_log_t    log;
    mesh_event_t *event;

    while (newest < count) {
        begin(true);
        mesh_log_begin(&log, &txn);

        for (n = 1 + below(below(4) ? 300 : 3); n && newest < count; n--) {
            event = &model[++newest];

            *event = (mesh_event_t){
                .head.type = (uint8_t) below(below(30) ? 4 : MESH_EVENT_TYPES),
                .head.time = START + 10 * (mesh_msec_t) newest - below(2000),
                .head.call = newest,
                .session = name(below(20) ? newest / 10 + below(30) : below(3)),
                .correlation = name(below(NAMES)),
                .agent = name(below(6)),
            };

            assert_int_equal(mesh_log_add(&log, event), newest);
        }

        mesh_log_flush(&log);
        end();
    }
}


static bool
visit(void *data, uint64_t id, const mesh_event_t *event)
{
    found_t *found;

    found = data;

    if (found->room == 0) {
        return false;
    }

    assert_int_equal(event->head.call, id);
    assert_true(found->n < EVENTS);

    found->ids[found->n++] = id;
    found->room--;

    return true;
}


static bool
passes(mesh_str_t filter, mesh_str_t value)
{
    return filter.len == 0 || mesh_str_eq(filter, value);
}


static bool
is_wanted(const mesh_query_t *q, uint64_t id)
{
    const mesh_event_t *event;

    event = &model[id];

    if (q->after != 0 && (q->descending ? id >= q->after : id <= q->after)) {
        return false;
    }

    return id >= q->lowest && event->head.time >= q->since
           && (q->types == 0 || (q->types >> event->head.type & 1))
           && passes(q->session, event->session)
           && passes(q->correlation, event->correlation)
           && passes(q->agent, event->agent);
}


/* Returns how many events it found. */

static size_t
check(const mesh_query_t *query, size_t page)
{
    static found_t found;

    size_t       n;
    uint64_t     i, id;
    mesh_query_t rest;

    rest = *query;
    found.n = 0;

    do {
        found.room = page;

        begin(false);
        rest.after = mesh_query_run(&txn, &rest, visit, &found);
        end();

    } while (rest.after != 0);

    for (i = oldest, n = 0; i <= newest; i++) {
        id = query->descending ? newest + oldest - i : i;

        if (is_wanted(query, id)) {
            assert_true(n < found.n);
            assert_int_equal(found.ids[n++], id);
        }
    }

    assert_int_equal(found.n, n);

    return n;
}


/* Every mix of filters, in both orders, around some event. */

static void
check_every_filter(void)
{
    size_t              found;
    unsigned            mix;
    mesh_query_t        q;
    const mesh_event_t *like;

    for (mix = 0, found = 0; mix < 128; mix++) {
        like = &model[1 + below(newest)];

        q = (mesh_query_t){
            .descending = mix & 1,
            .session = mix & 2 ? like->session : name(0),
            .correlation = mix & 4 ? like->correlation : name(0),
            .agent = mix & 8 ? like->agent : name(0),
            .since = mix & 32 ? like->head.time : 0,
            .after = mix & 64 ? below(newest + 100) : 0,
            .lowest = below(8) ? 0 : below(newest),
        };

        if (mix & 16) {
            q.types = mesh_query_type(like->head.type)
                      | mesh_query_type(below(MESH_EVENT_TYPES));
        }

        found += check(&q, 1 + below(mix & 6 ? 3 : 500));
    }

    assert_true(found > newest - oldest);

    q = (mesh_query_t){ .agent = name(1),
                        .types = mesh_query_type(MESH_EVENT_HALTED) };
    check(&q, 2);

    q = (mesh_query_t){ .session = mesh_str("nobody") };
    assert_int_equal(check(&q, 1), 0);
}


static void
prune_before(mesh_msec_t time)
{
    uint64_t id, next;

    begin(true);

    while (mesh_log_prune(&txn, time)) {
        /* void */
    }

    id = oldest;
    mesh_log_range(&txn, &oldest, &next);
    end();

    assert_int_equal(next, newest + 1);

    for (/* void */; id < oldest; id++) {
        assert_true(model[id].head.time < time);
    }
}


static void
test_against_a_model(void **state)
{
    open_store(64 * MESH_STORE_MIN_SIZE);

    oldest = 1;
    assert_int_equal(check(&(mesh_query_t){ 0 }, 1), 0);

    /* the last segment is complete, and the open one is empty */
    append_until(MESH_LOG_SEGMENT - 1);
    check_every_filter();

    /* a segment loses its start before it is indexed */
    append_until(MESH_LOG_SEGMENT + 4000);
    prune_before(model[MESH_LOG_SEGMENT + 1000].head.time);
    assert_true(oldest > MESH_LOG_SEGMENT);
    assert_int_equal(rows_in(MESH_TABLE_POSTINGS), 0);

    append_until(EVENTS);
    check_every_filter();

    prune_before(model[2 * MESH_LOG_SEGMENT + 3000].head.time);
    check_every_filter();

    prune_before(INT64_MAX);
    assert_int_equal(oldest, EVENTS + 1);
    assert_int_equal(rows_in(MESH_TABLE_POSTINGS), 0);
    assert_int_equal(check(&(mesh_query_t){ .descending = true }, 1), 0);
}


static void
test_a_run_is_bounded(void **state)
{
    unsigned     i;
    mesh_log_t   log;
    mesh_query_t query = { .agent = MESH_STR("a"),
                           .types = mesh_query_type(MESH_EVENT_FAILED) };

    open_store(64 * MESH_STORE_MIN_SIZE);

    oldest = 1;
    newest = MESH_QUERY_BLOCKS + 1000;

    begin(true);
    mesh_log_begin(&log, &txn);

    for (i = 1; i <= newest; i++) {
        model[i] = (mesh_event_t){
            .head = { .call = i, .type = i % 100 ? 0 : MESH_EVENT_FAILED },
            .agent = MESH_STR("a"),
        };

        mesh_log_add(&log, &model[i]);
        mesh_log_flush(&log);
    }

    query.since = START;
    query.descending = true;
    assert_int_equal(mesh_query_run(&txn, &query, visit, NULL), 0);

    query.since = 0;
    query.types = mesh_query_type(MESH_EVENT_REFUSED);
    assert_in_range(mesh_query_run(&txn, &query, visit, NULL), 1, 1100);
    end();

    query.types = mesh_query_type(MESH_EVENT_FAILED);
    assert_int_equal(check(&query, EVENTS), newest / 100);

    query.descending = false;
    assert_int_equal(check(&query, EVENTS), newest / 100);
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        store_test(test_against_a_model),
        store_test(test_a_run_is_bounded),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
