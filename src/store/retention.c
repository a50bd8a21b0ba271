#include "store/log.h"
#include "store/retention.h"


#define MESH_RETENTION_MIB ((uint64_t) 1024 * 1024)

#define MESH_RETENTION_BLOCKS 4096 /* that one run may prune */
#define MESH_RETENTION_ROWS   128  /* that one pass of the sweep examines */

/* What a writer that starts takes on trust, of the time since the last one. */
#define MESH_RETENTION_TRUST MESH_HOUR


typedef struct {
    uint64_t place;
    size_t   len;
    char     id[MESH_SESSION_ID_MAX];
} mesh_retention_victim_t;

typedef struct {
    const mesh_retention_t *retention;
    mesh_txn_t             *txn;
    uint64_t                first_event;
    bool                    crowded;
    bool                    finished; /* the rest are too young */
    size_t                  n;
    mesh_retention_victim_t victims[MESH_RETENTION_ROWS];
} mesh_retention_sweep_t;


/* In 64ths.  Events are sure of the three that are left. */

static const uint8_t mesh_retention_shares[MESH_TABLES] = {
    [MESH_TABLE_SESSIONS] = 21,   [MESH_TABLE_OUTBOX] = 4,
    [MESH_TABLE_LETTERS] = 8,     [MESH_TABLE_FINISHED] = 1,
    [MESH_TABLE_LEDGER] = 4,      [MESH_TABLE_REPLIES] = 4,
    [MESH_TABLE_INPUTS] = 2,      [MESH_TABLE_REVIEWS] = 5,
    [MESH_TABLE_ESCALATIONS] = 1, [MESH_TABLE_DECIDED] = 3,
    [MESH_TABLE_SCORES] = 1,      [MESH_TABLE_RUNS] = 3,
    [MESH_TABLE_ENDED] = 1,       [MESH_TABLE_DEEDS] = 2,
    [MESH_TABLE_CHECKPOINTS] = 1,
};


/* The rest of max_size is for the pages that transactions copy. */

static uint64_t
mesh_retention_limit(const mesh_store_t *store)
{
    uint64_t least;

    least = mesh_min(store->max_size / 2, 4 * MESH_RETENTION_MIB);

    return store->max_size - mesh_max(store->max_size / 8, least);
}


uint64_t
mesh_retention_quota(const mesh_store_t *store, mesh_table_t table)
{
    return mesh_retention_limit(store) * mesh_retention_shares[table] / 64;
}


mesh_shelf_t
mesh_retention_shelf(mesh_txn_t *txn, mesh_table_t table)
{
    return (mesh_shelf_t){ txn, table,
                           mesh_retention_quota(txn->store, table) };
}


size_t
mesh_retention_batch(const mesh_store_t *store)
{
    return (size_t) mesh_min(store->max_size / 128, 2 * MESH_RETENTION_MIB);
}


/*
 * The clock follows the wall clock, but at no more than twice the speed of real
 * time: a jump ahead ages nothing, and a long stop is caught up with gradually.
 */

void
mesh_retention_tick(mesh_retention_t *retention, mesh_txn_t *txn,
                    mesh_now_t now)
{
    bool        known;
    mesh_msec_t stored = 0, most;

    known = mesh_store_copy(txn, MESH_TABLE_META, mesh_str("clock"), &stored,
                            sizeof(stored));
    mesh_time_bound(&stored);

    if (retention->clock.wall != 0) {
        most = retention->clock.wall + 2 * (now.mono - retention->clock.mono);

    } else {
        most = known ? stored + MESH_RETENTION_TRUST : now.wall;
    }

    retention->clock = (mesh_now_t){ mesh_min(now.wall, most), now.mono };

    if (!known || retention->clock.wall - stored > MESH_RETENTION_TRUST
        || stored - retention->clock.wall > MESH_RETENTION_TRUST)
    {
        mesh_store_put(txn, MESH_TABLE_META, mesh_str("clock"),
                       mesh_bytes_of(retention->clock.wall));
    }
}


static void
mesh_retention_clear_shelves(mesh_retention_t *retention, mesh_txn_t *txn)
{
    mesh_msec_t horizon;

    horizon = retention->clock.wall - retention->lifetime.halted;

    retention->behind |= mesh_shelf_prune(
        mesh_retention_shelf(txn, MESH_TABLE_FINISHED), horizon);
    retention->behind |=
        mesh_shelf_prune(mesh_retention_shelf(txn, MESH_TABLE_INPUTS), horizon);
    retention->behind |= mesh_shelf_prune(
        mesh_retention_shelf(txn, MESH_TABLE_DECIDED), horizon);
    retention->behind |=
        mesh_shelf_prune(mesh_retention_shelf(txn, MESH_TABLE_ENDED), horizon);

    /* a reply lives as long as its key, whatever max_age is */

    retention->behind |= mesh_shelf_prune(
        mesh_retention_shelf(txn, MESH_TABLE_REPLIES), INT64_MIN);
}


static void
mesh_retention_prune(mesh_retention_t *retention, mesh_txn_t *txn)
{
    size_t      n;
    uint64_t    limit, least;
    mesh_msec_t horizon;

    limit = mesh_retention_limit(txn->store);

    /* open letters may outweigh a max_size that was lowered */
    least = mesh_min(limit / 16, MESH_RETENTION_MIB);

    for (n = 0; n < MESH_RETENTION_BLOCKS; n++) {
        horizon = mesh_store_used(txn) > limit
                          && mesh_store_bytes(txn, MESH_TABLE_EVENTS) > least
                      ? INT64_MAX
                      : retention->clock.wall - retention->lifetime.halted;

        if (!mesh_log_prune(txn, horizon)) {
            return;
        }
    }

    retention->behind = true;
}


/* An item keeps its session alive, and for a while after it has finished. */

static bool
mesh_retention_is_awaited(const mesh_retention_sweep_t *sweep, mesh_str_t id,
                          const mesh_row_t *row)
{
    mesh_waits_t waits;

    waits = mesh_rows_get_waits(sweep->txn, id);

    return waits.live != 0
           || (waits.touched != 0
               && mesh_rows_state(sweep->txn, id, row,
                                  &sweep->retention->lifetime,
                                  sweep->retention->clock.wall)
                      != MESH_IS_ENDED);
}


/* A row is listed for as long as it has events, unless room is short. */

static bool
mesh_retention_examine(void *data, mesh_str_t id, const mesh_row_t *row)
{
    bool                     ended;
    mesh_retention_sweep_t  *sweep;
    mesh_retention_victim_t *victim;

    sweep = data;

    if (!sweep->crowded && row->head.first_event >= sweep->first_event) {
        sweep->finished = true;
        return false;
    }

    ended = mesh_session_state(&row->session.head, &sweep->retention->lifetime,
                               sweep->retention->clock.wall)
            == MESH_IS_ENDED;

    if (id.len <= MESH_SESSION_ID_MAX
        && (sweep->crowded
                ? ended || mesh_session_is_trivial(&row->session.head)
                : ended && row->head.last_event < sweep->first_event)
        && !mesh_retention_is_awaited(sweep, id, row))
    {
        victim = &sweep->victims[sweep->n++];

        victim->place = row->head.first_event;
        victim->len = id.len;
        memcpy(victim->id, id.data, id.len);
    }

    return true;
}


/* Returns how many rows it deleted. */

static size_t
mesh_retention_sweep(mesh_retention_t *retention, mesh_txn_t *txn, bool crowded)
{
    size_t                   i;
    uint64_t                 next;
    mesh_retention_sweep_t   sweep;
    mesh_retention_victim_t *victim;

    mesh_rows_walk_t walk = {
        .ring = retention->ring,
        .after = retention->sweep,
        .most = MESH_RETENTION_ROWS,
    };

    sweep.retention = retention;
    sweep.txn = txn;
    sweep.crowded = crowded;
    sweep.finished = false;
    sweep.n = 0;

    mesh_log_range(txn, &sweep.first_event, &next);

    next = mesh_rows_walk(txn, &walk, mesh_retention_examine, &sweep);
    retention->sweep = sweep.finished ? 0 : next;

    for (i = 0; i < sweep.n; i++) {
        victim = &sweep.victims[i];

        mesh_rows_delete(txn, (mesh_str_t){ victim->len, victim->id },
                         victim->place);
    }

    return sweep.n;
}


/* Sessions may have half of all, as far as these leave their room unused. */

static uint64_t
mesh_retention_loan(mesh_txn_t *txn, uint64_t quota)
{
    static const mesh_table_t lenders[] = {
        MESH_TABLE_REVIEWS, MESH_TABLE_RUNS,        MESH_TABLE_ENDED,
        MESH_TABLE_DEEDS,   MESH_TABLE_CHECKPOINTS,
    };

    size_t   i;
    uint64_t spare, room;

    for (i = 0, spare = 0; i < mesh_countof(lenders); i++) {
        room = mesh_retention_quota(txn->store, lenders[i]);
        spare += room - mesh_min(mesh_store_bytes(txn, lenders[i]), room);
    }

    return mesh_min(spare, mesh_retention_limit(txn->store) / 2 - quota);
}


void
mesh_retention_run(mesh_retention_t *retention, mesh_txn_t *txn, size_t added)
{
    bool     crowded;
    size_t   passes, deleted;
    uint64_t quota;

    quota = mesh_retention_quota(txn->store, MESH_TABLE_SESSIONS);
    passes = 1 + 2 * added / MESH_RETENTION_ROWS + (retention->full ? 64 : 0);

    do {
        crowded = mesh_rows_bytes(txn) > quota - quota / 4;
        deleted = mesh_retention_sweep(retention, txn, crowded);

    } while (--passes && retention->sweep != 0 && (crowded || deleted));

    retention->behind = deleted == MESH_RETENTION_ROWS;
    retention->full =
        mesh_rows_bytes(txn) > quota + mesh_retention_loan(txn, quota);

    mesh_retention_clear_shelves(retention, txn);
    mesh_retention_prune(retention, txn);
}


void
mesh_retention_make_room(mesh_retention_t *retention, mesh_store_t *store)
{
    mesh_txn_t txn;

    mesh_store_begin(&txn, store, true);
    mesh_retention_prune(retention, &txn);

    /* pages that the last commit freed are of use only after another */

    mesh_store_put(&txn, MESH_TABLE_META, mesh_str("clock"),
                   mesh_bytes_of(retention->clock.wall));

    (void) mesh_store_end(&txn);
}
