#include "flow/ledger.h"
#include "store/retention.h"


#define MESH_LEDGER_SWEEP 128 /* keys that one sweep examines */


/* When keys fill their quota, this is all that they are kept for. */
#define MESH_LEDGER_LEAST MESH_HOUR


/* Stores keep these numbers. */

typedef enum {
    MESH_LEDGER_IS_RUNNING = 0,
    MESH_LEDGER_IS_DONE,
    MESH_LEDGER_IS_UNKNOWN
} mesh_ledger_state_t;

/* Its key is the claim's scope, which also names its reply on a shelf. */

typedef struct {
    uint8_t     request[MESH_PARCEL_DIGEST];
    mesh_msec_t wall;  /* when it was written, */
    mesh_msec_t clock; /* and that by retention's clock */
    uint64_t    call;
    uint64_t    ring;
    int32_t     pid;
    uint8_t     state;
    uint8_t     doubted; /* an earlier call may have been acted on */
    uint8_t     unused[2];
} mesh_ledger_row_t;

/* The key of a row's place in the order of expiry. */

typedef struct {
    mesh_key_t clock;
    uint8_t    scope[MESH_PARCEL_DIGEST];
} mesh_ledger_place_t;


_Static_assert(sizeof(mesh_ledger_row_t) == 72, "stores keep this layout");


static mesh_shelf_t
mesh_ledger_replies(mesh_txn_t *txn)
{
    return mesh_retention_shelf(txn, MESH_TABLE_REPLIES);
}


static bool
mesh_ledger_get(mesh_flow_t *flow, mesh_str_t scope, mesh_ledger_row_t *row)
{
    if (!mesh_store_copy(&flow->txn, MESH_TABLE_LEDGER, scope, row,
                         sizeof(*row))) {
        return false;
    }

    mesh_time_bound(&row->wall);
    mesh_time_bound(&row->clock);

    return true;
}


static mesh_str_t
mesh_ledger_place(mesh_ledger_place_t *place, mesh_str_t scope,
                  const mesh_ledger_row_t *row)
{
    (void) mesh_store_key(&place->clock, (uint64_t) row->clock);
    memcpy(place->scope, scope.data, sizeof(place->scope));

    return mesh_bytes_of(*place);
}


/* Stores a row, whose time to live starts anew. */

static void
mesh_ledger_put(mesh_flow_t *flow, mesh_str_t scope, mesh_ledger_row_t *row)
{
    mesh_ledger_place_t place;

    mesh_store_delete(&flow->txn, MESH_TABLE_EXPIRY,
                      mesh_ledger_place(&place, scope, row));

    row->wall = flow->now.wall;
    row->clock = flow->clock;

    mesh_store_put(&flow->txn, MESH_TABLE_EXPIRY,
                   mesh_ledger_place(&place, scope, row), mesh_str(""));
    mesh_store_put(&flow->txn, MESH_TABLE_LEDGER, scope, mesh_bytes_of(*row));
}


static void
mesh_ledger_delete(mesh_flow_t *flow, mesh_str_t scope,
                   const mesh_ledger_row_t *row)
{
    mesh_ledger_place_t place;

    mesh_store_delete(&flow->txn, MESH_TABLE_EXPIRY,
                      mesh_ledger_place(&place, scope, row));
    mesh_store_delete(&flow->txn, MESH_TABLE_LEDGER, scope);
    mesh_shelf_delete(mesh_ledger_replies(&flow->txn), scope);
}


static bool
mesh_ledger_is_held(const mesh_flow_t *flow, const mesh_ledger_row_t *row)
{
    return row->state == MESH_LEDGER_IS_RUNNING
           && mesh_flow_is_alive(flow, row->ring, row->pid);
}


/*
 * Both clocks must agree: the wall clock may jump ahead, and retention's runs
 * fast while it catches up.  A wall clock that was set back has no say.
 */

static bool
mesh_ledger_is_old(const mesh_flow_t *flow, const mesh_ledger_row_t *row,
                   mesh_msec_t most)
{
    mesh_msec_t ttl;

    ttl = mesh_max(mesh_min(flow->policy->retries.idempotency_ttl, most), 1);

    return flow->clock - row->clock >= ttl
           && (flow->now.wall - row->wall >= ttl || flow->now.wall < row->wall);
}


static void
mesh_ledger_hold(mesh_flow_t *flow, const mesh_ledger_key_t *key,
                 mesh_ledger_row_t *row)
{
    memcpy(row->request, key->claim.request, sizeof(row->request));

    row->call = key->call;
    row->ring =
        key->lease ? (uint64_t) (flow->now.wall + key->lease) : flow->ring;
    row->pid = key->lease ? MESH_FLOW_GUEST : flow->pid;
    row->state = MESH_LEDGER_IS_RUNNING;

    mesh_ledger_put(flow, mesh_bytes_of(key->claim.scope), row);
}


/* Answers a claim of a key that is on record. */

static mesh_code_t
mesh_ledger_repeat(mesh_flow_t *flow, const mesh_ledger_key_t *key,
                   mesh_ledger_row_t *row, mesh_buf_t *reply)
{
    bool lost;

    if (memcmp(row->request, key->claim.request, sizeof(row->request)) != 0) {
        return MESH_KEY_REUSED;
    }

    if (mesh_ledger_is_held(flow, row)) {
        return row->call == key->call ? MESH_OK : MESH_KEY_IN_USE;
    }

    lost = row->state == MESH_LEDGER_IS_RUNNING;

    if (row->state != MESH_LEDGER_IS_DONE
        && (key->forced || (lost && key->idempotent)))
    {
        row->doubted |= !lost || !key->idempotent;
        mesh_ledger_hold(flow, key, row);

        return MESH_OK;
    }

    if (!lost
        && mesh_shelf_get(mesh_ledger_replies(&flow->txn),
                          mesh_bytes_of(key->claim.scope), reply))
    {
        return MESH_OK;
    }

    return row->state == MESH_LEDGER_IS_DONE ? MESH_REPLY_NOT_KEPT
                                             : MESH_OUTCOME_UNKNOWN;
}


/* Returns how many keys it dealt with, of those older than "most". */

static size_t
mesh_ledger_expire(mesh_flow_t *flow, mesh_msec_t most)
{
    size_t              n;
    mesh_str_t          key, value, scope;
    mesh_ledger_row_t   row;
    mesh_ledger_place_t place;

    scope = mesh_bytes_of(place.scope);

    for (n = 0; n < MESH_LEDGER_SWEEP; n++) {
        if (!mesh_store_first(&flow->txn, MESH_TABLE_EXPIRY, &key, &value)) {
            break;
        }

        memcpy(&place, key.data, mesh_min(key.len, sizeof(place)));

        if (key.len != sizeof(place) || !mesh_ledger_get(flow, scope, &row)) {
            mesh_store_fail(&flow->txn, MDB_CORRUPTED);
            break;
        }

        if (!mesh_ledger_is_old(flow, &row, most)) {
            break;
        }

        if (mesh_ledger_is_held(flow, &row)) {
            mesh_ledger_put(flow, scope, &row);

        } else {
            mesh_ledger_delete(flow, scope, &row);
        }
    }

    return n;
}


/* Forgetting the oldest keys early is better than refusing every new one. */

static bool
mesh_ledger_make_room(mesh_flow_t *flow)
{
    mesh_event_t         about = { 0 };
    mesh_ledger_census_t census;

    mesh_ledger_census(&flow->txn, &census);

    if (!census.full || mesh_ledger_expire(flow, INT64_MAX) != 0) {
        return true;
    }

    about.count = (uint32_t) mesh_ledger_expire(flow, MESH_LEDGER_LEAST);

    if (about.count != 0) {
        mesh_flow_record(flow, MESH_EVENT_KEYS_FORGOTTEN, &about);
    }

    return about.count != 0;
}


mesh_code_t
mesh_ledger_claim(mesh_flow_t *flow, const mesh_ledger_key_t *key,
                  mesh_buf_t *reply)
{
    mesh_str_t        scope;
    mesh_ledger_row_t row;

    scope = mesh_bytes_of(key->claim.scope);

    reply->len = 0;
    reply->failed = false;

    if (!mesh_ledger_get(flow, scope, &row)) {
        if (!mesh_ledger_make_room(flow)) {
            return MESH_GATEWAY_FULL;
        }

    } else if (mesh_ledger_is_old(flow, &row, INT64_MAX)
               && !mesh_ledger_is_held(flow, &row))
    {
        mesh_ledger_delete(flow, scope, &row);

    } else {
        return mesh_ledger_repeat(flow, key, &row, reply);
    }

    mesh_ledger_hold(flow, key, &(mesh_ledger_row_t){ 0 });

    return MESH_OK;
}


void
mesh_ledger_close(mesh_flow_t *flow, const mesh_ledger_key_t *key,
                  mesh_ledger_end_t end, mesh_str_t reply)
{
    mesh_str_t        scope;
    mesh_shelf_t      replies;
    mesh_ledger_row_t row;

    scope = mesh_bytes_of(key->claim.scope);
    replies = mesh_ledger_replies(&flow->txn);

    if (!mesh_ledger_get(flow, scope, &row)
        || row.state != MESH_LEDGER_IS_RUNNING || row.call != key->call)
    {
        return;
    }

    if (end == MESH_LEDGER_RELEASE && !row.doubted) {
        mesh_ledger_delete(flow, scope, &row);
        return;
    }

    row.state =
        end == MESH_LEDGER_DONE ? MESH_LEDGER_IS_DONE : MESH_LEDGER_IS_UNKNOWN;

    mesh_ledger_put(flow, scope, &row);

    if (end == MESH_LEDGER_RELEASE) {
        /* the reply of the earlier call stands */

    } else if (reply.len != 0 && mesh_shelf_fits(replies, reply.len)) {
        mesh_shelf_put(replies, scope, flow->now.wall, &reply, 1);

    } else {
        mesh_shelf_delete(replies, scope);
    }
}


void
mesh_ledger_renew(mesh_flow_t *flow, const mesh_ledger_key_t *key)
{
    mesh_ledger_row_t row;

    if (mesh_ledger_get(flow, mesh_bytes_of(key->claim.scope), &row)
        && row.state == MESH_LEDGER_IS_RUNNING && row.call == key->call)
    {
        mesh_ledger_hold(flow, key, &row);
    }
}


void
mesh_ledger_census(mesh_txn_t *txn, mesh_ledger_census_t *census)
{
    census->keys = mesh_store_rows(txn, MESH_TABLE_LEDGER);
    census->bytes = mesh_store_bytes(txn, MESH_TABLE_LEDGER)
                    + mesh_store_bytes(txn, MESH_TABLE_EXPIRY);
    census->quota = mesh_retention_quota(txn->store, MESH_TABLE_LEDGER);
    census->full = census->bytes >= census->quota;

    census->reply_bytes = mesh_store_bytes(txn, MESH_TABLE_REPLIES);
    census->reply_quota = mesh_ledger_replies(txn).quota;
}


bool
mesh_ledger_sweep(mesh_flow_t *flow)
{
    return mesh_ledger_expire(flow, INT64_MAX) == MESH_LEDGER_SWEEP;
}
