#include "store/index.h"
#include "store/query.h"


#define MESH_QUERY_BLOCK_EVENTS (MESH_LOG_BLOCK / sizeof(mesh_event_head_t))

/* Times rise with ids, but for the writer's own events and its batches. */
#define MESH_QUERY_TIME_SLACK (5 * MESH_SECOND)


_Static_assert(MESH_EVENT_TYPES <= 64, "each type has a bit");


typedef struct {
    mesh_txn_t         *txn;
    const mesh_query_t *query;
    mesh_query_visit_pt visit;
    void               *data;
    uint64_t            low; /* the ids to look at, both included */
    uint64_t            high;
    uint64_t            open; /* the segment that has no index yet */
    uint64_t            resume;
    size_t              budget;
    size_t              nterms;
    uint32_t            terms[MESH_EVENT_TYPES];
} mesh_query_run_t;


/* The index is asked about the one filter that is likely to narrow most. */

static void
mesh_query_choose_terms(mesh_query_run_t *run)
{
    uint8_t             type;
    const mesh_query_t *query;

    query = run->query;

    if (query->session.len) {
        run->terms[run->nterms++] =
            mesh_index_term(MESH_TERM_SESSION, query->session);

    } else if (query->correlation.len) {
        run->terms[run->nterms++] =
            mesh_index_term(MESH_TERM_CORRELATION, query->correlation);

    } else if (query->agent.len
               && (query->types == 0
                   || query->types % mesh_query_type(MESH_EVENT_HALTED) != 0))
    {
        /* an agent narrows more than the four types of calls do */
        run->terms[run->nterms++] =
            mesh_index_term(MESH_TERM_AGENT, query->agent);

    } else {
        for (type = 0; type < (uint8_t) MESH_EVENT_TYPES; type++) {
            if (query->types & mesh_query_type(type)) {
                run->terms[run->nterms++] =
                    mesh_index_term(MESH_TERM_TYPE, mesh_bytes_of(type));
            }
        }
    }
}


/* Raises the lowest id to about where "since" begins. */

static void
mesh_query_skip_old(mesh_query_run_t *run)
{
    uint64_t      high, middle;
    mesh_key_t    key;
    mesh_event_t  event;
    mesh_cursor_t blocks;

    mesh_store_cursor(&blocks, run->txn, MESH_TABLE_EVENTS);

    high = run->high;

    while (run->low + MESH_QUERY_BLOCK_EVENTS < high) {
        middle = run->low + (high - run->low) / 2;

        if (mesh_store_seek(&blocks, mesh_store_key(&key, middle), false)
            && mesh_event_unpack(&blocks.value, &event)
            && event.head.time < run->query->since - MESH_QUERY_TIME_SLACK)
        {
            run->low = middle;

        } else {
            high = middle;
        }
    }

    mesh_store_release(&blocks);
}


static bool
mesh_query_matches(const mesh_query_t *query, const mesh_event_t *event)
{
    return (query->session.len == 0
            || mesh_str_eq(query->session, event->session))
           && (query->correlation.len == 0
               || mesh_str_eq(query->correlation, event->correlation))
           && (query->agent.len == 0 || mesh_str_eq(query->agent, event->agent))
           && (query->types == 0
               || (event->head.type < MESH_EVENT_TYPES
                   && (query->types & mesh_query_type(event->head.type))))
           && event->head.time >= query->since;
}


/* Returns false, with "resume" set, if the run is to stop. */

static bool
mesh_query_scan_block(mesh_query_run_t *run, uint64_t first)
{
    bool         back;
    size_t       i, n;
    uint64_t     id, ids[MESH_QUERY_BLOCK_EVENTS];
    mesh_key_t   key;
    mesh_str_t   block, matches[MESH_QUERY_BLOCK_EVENTS];
    mesh_event_t event;

    if (first > run->high || first + MESH_QUERY_BLOCK_EVENTS <= run->low
        || !mesh_store_get(run->txn, MESH_TABLE_EVENTS,
                           mesh_store_key(&key, first), &block))
    {
        return true;
    }

    back = run->query->descending;

    for (n = 0, id = first; n < mesh_countof(matches); id++) {
        matches[n] = block;

        if (!mesh_event_unpack(&block, &event)) {
            break;
        }

        if (id >= run->low && id <= run->high
            && mesh_query_matches(run->query, &event)) {
            ids[n++] = id;
        }
    }

    for (i = back ? n - 1 : 0; i < n; i = back ? i - 1 : i + 1) {
        if (mesh_event_unpack(&matches[i], &event)
            && !run->visit(run->data, ids[i], &event))
        {
            run->resume = back ? ids[i] + 1 : ids[i] - 1;
            return false;
        }
    }

    run->resume = back ? first : id - 1;

    return --run->budget != 0;
}


static bool
mesh_query_scan_segment(mesh_query_run_t *run, uint64_t segment)
{
    bool        back;
    size_t      i, word, bit;
    mesh_hits_t hits = { 0 };

    if (run->nterms == 0 || segment >= run->open) {
        mesh_index_all(run->txn, segment, &hits);
    }

    for (i = 0; i < run->nterms && segment < run->open; i++) {
        mesh_index_find(run->txn, segment, run->terms[i], &hits);
    }

    back = run->query->descending;

    for (i = 0; i < mesh_countof(hits.words); i++) {
        word = back ? mesh_countof(hits.words) - 1 - i : i;

        while (hits.words[word] != 0) {
            bit = (size_t) (back ? 63 - __builtin_clzll(hits.words[word])
                                 : __builtin_ctzll(hits.words[word]));

            hits.words[word] ^= UINT64_C(1) << bit;

            if (!mesh_query_scan_block(run, segment * MESH_LOG_SEGMENT
                                                + word * 64 + bit)) {
                return false;
            }
        }
    }

    /* a segment without hits has its price too */

    run->resume = back ? segment * MESH_LOG_SEGMENT
                       : (segment + 1) * MESH_LOG_SEGMENT - 1;

    return --run->budget != 0;
}


uint64_t
mesh_query_run(mesh_txn_t *txn, const mesh_query_t *query,
               mesh_query_visit_pt visit, void *data)
{
    uint64_t i, next, first, last;

    mesh_query_run_t run = {
        .txn = txn,
        .query = query,
        .visit = visit,
        .data = data,
        .budget = MESH_QUERY_BLOCKS,
    };

    mesh_log_range(txn, &run.low, &next);

    run.low = mesh_max(run.low, query->lowest);
    run.high = next - 1;
    run.open = next / MESH_LOG_SEGMENT;

    if (query->after != 0 && query->descending) {
        run.high = mesh_min(run.high, query->after - 1);

    } else if (query->after != 0) {
        run.low = mesh_max(run.low, mesh_min(query->after, run.high) + 1);
    }

    if (run.low > run.high) {
        return 0;
    }

    if (query->since != 0) {
        mesh_query_skip_old(&run);
    }

    mesh_query_choose_terms(&run);

    first = run.low / MESH_LOG_SEGMENT;
    last = run.high / MESH_LOG_SEGMENT;

    for (i = 0; i <= last - first; i++) {
        if (!mesh_query_scan_segment(&run, query->descending ? last - i
                                                             : first + i)) {
            return run.resume;
        }
    }

    return 0;
}
