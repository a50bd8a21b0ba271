#include <errno.h>

#include "flow/cabinet.h"
#include "store/retention.h"


#define MESH_CABINET_INDEXES 256 /* about the bytes that lead to an item */

/* No body takes more of the shelf than one part in this many. */
#define MESH_CABINET_BODY_SHARE 3


typedef struct {
    char bytes[1 + MESH_SESSION_ID_MAX + 1 + sizeof(mesh_key_t) + 1];
} mesh_cabinet_key_t;


static const struct {
    unsigned           part;
    mesh_cabinet_row_t row;
    size_t             offset;
} mesh_cabinet_bodies[] = {
    { MESH_ITEM_HANDOFF, MESH_CABINET_HANDOFF, offsetof(mesh_item_t, handoff) },
    { MESH_ITEM_PARCEL, MESH_CABINET_PARCEL, offsetof(mesh_item_t, parcel) },
    { MESH_ITEM_REPLY, MESH_CABINET_REPLY, offsetof(mesh_item_t, reply) },
};


_Static_assert(MESH_ITEM_KINDS <= 8 && sizeof(mesh_cabinet_card_t) == 16,
               "stores keep these layouts");


static mesh_table_t
mesh_cabinet_table(const mesh_item_t *item)
{
    return item->kind == MESH_ITEM_ESCALATION ? MESH_TABLE_ESCALATIONS
                                              : MESH_TABLE_REVIEWS;
}


static mesh_shelf_t
mesh_cabinet_shelf(mesh_txn_t *txn)
{
    return mesh_retention_shelf(txn, MESH_TABLE_DECIDED);
}


static mesh_str_t
mesh_cabinet_name(mesh_cabinet_key_t *memory, mesh_cabinet_row_t row,
                  mesh_str_t text)
{
    text.len = mesh_min(text.len, MESH_SESSION_ID_MAX);

    memory->bytes[0] = (char) row;

    if (text.len != 0) {
        memcpy(memory->bytes + 1, text.data, text.len);
    }

    return (mesh_str_t){ 1 + text.len, memory->bytes };
}


/* One that ends with an id.  Only a session's index has use for "session". */

static mesh_str_t
mesh_cabinet_place(mesh_cabinet_key_t *memory, mesh_cabinet_row_t row,
                   mesh_str_t session, uint64_t id)
{
    size_t     len;
    mesh_key_t number;

    len = mesh_cabinet_name(memory, row, session).len;

    if (row == MESH_CABINET_SESSION) {
        memory->bytes[len++] = '\0';
    }

    memcpy(memory->bytes + len, mesh_store_key(&number, id).data,
           sizeof(number));

    return (mesh_str_t){ len + sizeof(number), memory->bytes };
}


static mesh_str_t
mesh_cabinet_key(mesh_cabinet_key_t *memory, mesh_cabinet_row_t row,
                 uint64_t id)
{
    return mesh_cabinet_place(memory, row, mesh_str(""), id);
}


mesh_cabinet_tally_t
mesh_cabinet_get_tally(mesh_txn_t *txn)
{
    mesh_cabinet_tally_t tally = { 0 };

    (void) mesh_store_copy(txn, MESH_TABLE_META, mesh_str("inbox"), &tally,
                           sizeof(tally));

    return tally;
}


void
mesh_cabinet_put_tally(mesh_txn_t *txn, const mesh_cabinet_tally_t *tally)
{
    mesh_store_put(txn, MESH_TABLE_META, mesh_str("inbox"),
                   mesh_bytes_of(*tally));
}


/* A finished item that is claimed again leaves its bodies on the shelf. */

static bool
mesh_cabinet_fetch(mesh_txn_t *txn, mesh_cabinet_row_t row, uint64_t id,
                   mesh_buf_t *out)
{
    mesh_str_t         key;
    mesh_cabinet_key_t memory;

    key = mesh_cabinet_key(&memory, row, id);

    return mesh_blob_get(txn, MESH_TABLE_REVIEWS, key, out)
           || mesh_blob_get(txn, MESH_TABLE_ESCALATIONS, key, out)
           || mesh_shelf_get(mesh_cabinet_shelf(txn), key, out);
}


bool
mesh_cabinet_get(mesh_txn_t *txn, uint64_t id, unsigned parts,
                 mesh_dossier_t *dossier)
{
    size_t      i, ends[1 + mesh_countof(mesh_cabinet_bodies)];
    mesh_str_t  body;
    mesh_buf_t *memory;

    memory = &dossier->memory;
    memory->len = 0;

    if (!mesh_cabinet_fetch(txn, MESH_CABINET_RECORD, id, memory)) {
        return false;
    }

    ends[0] = memory->len;

    for (i = 0; i < mesh_countof(mesh_cabinet_bodies); i++) {
        if (parts & mesh_cabinet_bodies[i].part) {
            (void) mesh_cabinet_fetch(txn, mesh_cabinet_bodies[i].row, id,
                                      memory);
        }

        ends[i + 1] = memory->len;
    }

    if (!mesh_dossier_unpack((mesh_str_t){ ends[0], memory->data }, dossier)) {
        mesh_store_fail(txn, MDB_CORRUPTED);
    }

    for (i = 0; i < mesh_countof(mesh_cabinet_bodies); i++) {
        body = (mesh_str_t){ ends[i + 1] - ends[i], memory->data + ends[i] };

        memcpy((char *) &dossier->item + mesh_cabinet_bodies[i].offset, &body,
               sizeof(body));
    }

    return txn->error == 0;
}


bool
mesh_cabinet_is_pending(mesh_txn_t *txn, uint32_t id)
{
    mesh_str_t         key, value;
    mesh_cabinet_key_t memory;

    key = mesh_cabinet_key(&memory, MESH_CABINET_PENDING, id);

    return mesh_store_get(txn, MESH_TABLE_REVIEWS, key, &value)
           || mesh_store_get(txn, MESH_TABLE_ESCALATIONS, key, &value);
}


uint32_t
mesh_cabinet_find(mesh_txn_t *txn, const mesh_likeness_t *call)
{
    uint32_t           live, finished;
    mesh_str_t         key;
    mesh_buf_t         out;
    mesh_cabinet_key_t memory;

    live = 0;
    finished = 0;

    key = mesh_cabinet_name(&memory, MESH_CABINET_CALL, mesh_bytes_of(*call));
    out = mesh_buf_fixed(&finished, sizeof(finished));

    (void) mesh_store_copy(txn, MESH_TABLE_REVIEWS, key, &live, sizeof(live));
    (void) mesh_shelf_get(mesh_cabinet_shelf(txn), key, &out);

    return mesh_max(live, finished);
}


static uint64_t
mesh_cabinet_near(mesh_txn_t *txn, mesh_table_t table,
                  const mesh_cabinet_range_t *range, uint64_t id, bool back)
{
    bool               found;
    mesh_str_t         key, prefix, value;
    mesh_cabinet_key_t memory;

    key = mesh_cabinet_place(&memory, range->index, range->session, id);
    prefix = (mesh_str_t){ key.len - sizeof(mesh_key_t), key.data };

    /* a record's chunks sort after its id */

    if (back) {
        memory.bytes[key.len++] = '\xff';
    }

    found = table == MESH_TABLE_DECIDED
                ? mesh_shelf_seek(mesh_cabinet_shelf(txn), &key, back)
                : mesh_store_near(txn, table, &key, back, &value);

    return found && mesh_str_starts(key, prefix) ? mesh_store_number(
               (mesh_str_t){ key.len - prefix.len, key.data + prefix.len })
                                                 : 0;
}


uint64_t
mesh_cabinet_seek(mesh_txn_t *txn, const mesh_cabinet_range_t *range,
                  uint64_t id, bool back)
{
    static const mesh_table_t tables[] = { MESH_TABLE_REVIEWS,
                                           MESH_TABLE_ESCALATIONS,
                                           MESH_TABLE_DECIDED };

    bool     wanted[] = { range->reviews, range->escalations, range->finished };
    size_t   i;
    uint64_t best, near;

    for (i = 0, best = 0; i < mesh_countof(tables); i++) {
        near =
            wanted[i] ? mesh_cabinet_near(txn, tables[i], range, id, back) : 0;

        if (near != 0 && (best == 0 || (back ? near > best : near < best))) {
            best = near;
        }
    }

    return best;
}


/* Appends the values of an index's rows. */

static void
mesh_cabinet_gather(mesh_txn_t *txn, mesh_table_t table, mesh_cabinet_row_t row,
                    mesh_str_t session, mesh_buf_t *values)
{
    bool               more;
    mesh_str_t         prefix;
    mesh_cursor_t      rows;
    mesh_cabinet_key_t memory;

    prefix = mesh_cabinet_place(&memory, row, session, 0);
    prefix.len -= sizeof(mesh_key_t);

    mesh_store_cursor(&rows, txn, table);

    for (more = mesh_store_seek(&rows, prefix, false);
         more && mesh_str_starts(rows.key, prefix);
         more = mesh_store_move(&rows, MDB_NEXT))
    {
        mesh_buf_add_str(values, rows.value);
    }

    mesh_store_release(&rows);
    mesh_store_fail(txn, values->failed ? ENOMEM : 0);
}


void
mesh_cabinet_cards(mesh_txn_t *txn, mesh_table_t table, mesh_str_t session,
                   mesh_buf_t *cards)
{
    mesh_cabinet_gather(txn, table, MESH_CABINET_SESSION, session, cards);
}


size_t
mesh_cabinet_load(mesh_flow_t *flow)
{
    size_t               i, n;
    mesh_buf_t           rows = { 0 };
    const mesh_holder_t *couriers;

    mesh_cabinet_gather(&flow->txn, MESH_TABLE_REVIEWS, MESH_CABINET_CARRIED,
                        mesh_str(""), &rows);

    couriers = (const mesh_holder_t *) rows.data;

    for (i = 0, n = 0; i < rows.len / sizeof(mesh_holder_t); i++) {
        n += couriers[i].ring == flow->ring && couriers[i].pid == flow->pid;
    }

    mesh_buf_free(&rows);

    return n;
}


/* Small rows share pages, which may be half empty. */

static uint64_t
mesh_cabinet_cost(size_t len)
{
    return mesh_min(2 * (uint64_t) len, mesh_blob_cost(len));
}


static uint64_t
mesh_cabinet_weigh(mesh_txn_t *txn, const mesh_dossier_t *dossier)
{
    uint64_t   weight;
    mesh_buf_t record = { 0 };

    mesh_dossier_pack(dossier, &record);
    mesh_store_fail(txn, record.failed ? ENOMEM : 0);

    weight = mesh_cabinet_cost(record.len + MESH_CABINET_INDEXES)
             + mesh_cabinet_cost(dossier->item.handoff.len)
             + mesh_cabinet_cost(dossier->item.parcel.len);

    mesh_buf_free(&record);

    return weight;
}


/* Of the live items that its session has in its table. */

static uint64_t
mesh_cabinet_share(mesh_txn_t *txn, const mesh_item_t *item)
{
    uint64_t           share;
    mesh_cabinet_key_t key;

    share = 0;

    (void) mesh_store_copy(
        txn, mesh_cabinet_table(item),
        mesh_cabinet_name(&key, MESH_CABINET_WEIGHT, item->about.session),
        &share, sizeof(share));

    return share;
}


const char *
mesh_cabinet_refusal(mesh_txn_t *txn, const mesh_dossier_t *dossier,
                     unsigned divisor)
{
    uint64_t     weight, quota;
    mesh_table_t table;

    table = mesh_cabinet_table(&dossier->item);
    quota = mesh_retention_quota(txn->store, table);
    weight = mesh_cabinet_weigh(txn, dossier);

    if (weight > quota / 2) {
        return "the call is too large for the inbox";
    }

    /* half of the ids are left for second reviews, which are never refused */

    if (mesh_store_bytes(txn, table) + weight > quota / divisor
        || mesh_cabinet_get_tally(txn).last >= INT32_MAX)
    {
        return "the inbox has no room";
    }

    if (mesh_cabinet_share(txn, &dossier->item) + weight > quota / 2) {
        return "the session has used up its share of the inbox";
    }

    return NULL;
}


void
mesh_cabinet_add(mesh_flow_t *flow, mesh_dossier_t *dossier)
{
    mesh_txn_t          *txn;
    mesh_item_t         *item;
    mesh_cabinet_key_t   key;
    mesh_cabinet_tally_t tally;

    txn = &flow->txn;
    item = &dossier->item;

    tally = mesh_cabinet_get_tally(txn);
    item->id = (uint32_t) ++tally.last;
    mesh_cabinet_put_tally(txn, &tally);

    item->about.item = item->id;
    item->about.head.time = flow->now.wall;

    dossier->weight = mesh_cabinet_weigh(txn, dossier);

    if (item->handoff.len != 0) {
        mesh_blob_put(txn, mesh_cabinet_table(item),
                      mesh_cabinet_key(&key, MESH_CABINET_HANDOFF, item->id),
                      &item->handoff, 1);
    }

    if (item->parcel.len != 0) {
        mesh_blob_put(txn, mesh_cabinet_table(item),
                      mesh_cabinet_key(&key, MESH_CABINET_PARCEL, item->id),
                      &item->parcel, 1);
    }
}


/* Puts a row of the item's table or, if it is not "wanted", deletes it. */

static void
mesh_cabinet_set(mesh_txn_t *txn, const mesh_item_t *item, bool wanted,
                 mesh_str_t key, mesh_str_t value)
{
    if (wanted) {
        mesh_store_put(txn, mesh_cabinet_table(item), key, value);

    } else {
        mesh_store_delete(txn, mesh_cabinet_table(item), key);
    }
}


static void
mesh_cabinet_index(mesh_flow_t *flow, const mesh_dossier_t *dossier,
                   mesh_dossier_marks_t marks)
{
    mesh_key_t         ref;
    mesh_txn_t        *txn;
    const mesh_item_t *item;
    mesh_cabinet_key_t key;

    txn = &flow->txn;
    item = &dossier->item;

    if (marks.pending != dossier->filed.pending) {
        mesh_cabinet_set(txn, item, marks.pending,
                         mesh_cabinet_key(&key, MESH_CABINET_PENDING, item->id),
                         mesh_str(""));
    }

    if (marks.lined != dossier->filed.lined) {
        mesh_cabinet_set(txn, item, marks.lined,
                         mesh_cabinet_key(&key, MESH_CABINET_LINED, item->id),
                         mesh_str(""));
    }

    if (marks.carried != dossier->filed.carried) {
        mesh_cabinet_set(txn, item, marks.carried,
                         mesh_cabinet_key(&key, MESH_CABINET_CARRIED, item->id),
                         mesh_bytes_of(dossier->courier));
    }

    (void) mesh_store_key(&ref, item->id);

    if (dossier->filed.due != 0) {
        mesh_flow_cancel(flow, dossier->filed.due, MESH_DUE_ITEM,
                         mesh_bytes_of(ref));
    }

    if (marks.due != 0) {
        mesh_flow_schedule(flow, marks.due, MESH_DUE_ITEM, mesh_bytes_of(ref));
    }
}


/* Returns by how much the number of paused sessions changes. */

static int
mesh_cabinet_enrol(mesh_flow_t *flow, const mesh_dossier_t *dossier,
                   mesh_dossier_marks_t marks)
{
    int                live, pending, paused;
    uint64_t           change, share;
    mesh_str_t         session;
    mesh_waits_t       waits;
    mesh_cabinet_key_t key;
    const mesh_item_t *item = &dossier->item;

    mesh_cabinet_card_t card = {
        .caller = mesh_str_hash(item->about.caller, 0),
        .id = item->id,
        .kind = (uint8_t) item->kind,
        .state = (uint8_t) item->state,
        .code = item->about.head.code,
        .excess = dossier->excess,
    };

    session = item->about.session;
    live = marks.live - dossier->filed.live;
    pending = marks.pending - dossier->filed.pending;

    mesh_cabinet_set(
        &flow->txn, item, marks.live,
        mesh_cabinet_place(&key, MESH_CABINET_SESSION, session, item->id),
        mesh_bytes_of(card));

    change = dossier->weight * (uint64_t) live;
    share = mesh_cabinet_share(&flow->txn, item) + change;

    mesh_cabinet_set(&flow->txn, item, share != 0,
                     mesh_cabinet_name(&key, MESH_CABINET_WEIGHT, session),
                     mesh_bytes_of(share));

    waits = mesh_rows_get_waits(&flow->txn, session);
    paused = waits.pauses != 0;

    waits.touched = live < 0 ? flow->now.wall : waits.touched;
    waits.bytes += change;
    waits.live += (uint32_t) live;

    if (item->kind == MESH_ITEM_PAUSE || item->kind == MESH_ITEM_QUESTION) {
        waits.pausing += (uint32_t) pending;
        waits.pauses += item->kind == MESH_ITEM_PAUSE ? (uint32_t) pending : 0;
    }

    mesh_rows_put_waits(&flow->txn, session, &waits);

    return (waits.pauses != 0) - paused;
}


static void
mesh_cabinet_count(mesh_flow_t *flow, const mesh_dossier_t *dossier,
                   mesh_dossier_marks_t marks)
{
    mesh_cabinet_tally_t tally;
    mesh_dossier_marks_t filed;

    filed = dossier->filed;

    if (marks.live == filed.live && marks.pending == filed.pending
        && marks.waiting == filed.waiting && marks.overdue == filed.overdue)
    {
        return;
    }

    tally = mesh_cabinet_get_tally(&flow->txn);

    tally.overdue += (uint64_t) (marks.overdue - filed.overdue);
    tally.open[dossier->item.kind] +=
        (uint64_t) (marks.pending - filed.pending);

    if (dossier->item.about.session.len != 0) {
        tally.paused += (uint64_t) mesh_cabinet_enrol(flow, dossier, marks);
    }

    mesh_cabinet_put_tally(&flow->txn, &tally);
}


/* A call leads to its latest item, whichever of them finishes first. */

static void
mesh_cabinet_link(mesh_flow_t *flow, const mesh_dossier_t *dossier, bool live)
{
    mesh_str_t         key, id;
    mesh_cabinet_key_t memory;

    if (dossier->item.kind == MESH_ITEM_ESCALATION
        || mesh_cabinet_find(&flow->txn, &dossier->call) > dossier->item.id)
    {
        return;
    }

    id = mesh_bytes_of(dossier->item.id);
    key = mesh_cabinet_name(&memory, MESH_CABINET_CALL,
                            mesh_bytes_of(dossier->call));

    mesh_cabinet_set(&flow->txn, &dossier->item, live, key, id);

    if (!live) {
        mesh_shelf_put(mesh_cabinet_shelf(&flow->txn), key, flow->now.wall, &id,
                       1);
    }
}


static void
mesh_cabinet_shelve_body(mesh_flow_t *flow, mesh_str_t key, mesh_str_t body)
{
    mesh_shelf_t shelf;

    shelf = mesh_cabinet_shelf(&flow->txn);

    if (body.len != 0
        && mesh_cabinet_cost(body.len) <= shelf.quota / MESH_CABINET_BODY_SHARE)
    {
        mesh_shelf_put(shelf, key, flow->now.wall, &body, 1);

    } else {
        mesh_shelf_delete(shelf, key);
    }
}


void
mesh_cabinet_keep_reply(mesh_flow_t *flow, uint32_t id, mesh_str_t reply)
{
    mesh_cabinet_key_t key;

    mesh_cabinet_shelve_body(
        flow, mesh_cabinet_key(&key, MESH_CABINET_REPLY, id), reply);
}


/* The record comes last, so that its own bodies cannot push it off. */

static void
mesh_cabinet_shelve(mesh_flow_t *flow, const mesh_item_t *item,
                    mesh_str_t record)
{
    mesh_str_t         key;
    mesh_buf_t         handoff = { 0 };
    mesh_txn_t        *txn;
    mesh_table_t       table;
    mesh_cabinet_key_t memory;

    txn = &flow->txn;
    table = mesh_cabinet_table(item);
    key = mesh_cabinet_key(&memory, MESH_CABINET_HANDOFF, item->id);

    if (mesh_blob_get(txn, table, key, &handoff)) {
        mesh_blob_delete(txn, table, key);
        mesh_cabinet_shelve_body(flow, key, mesh_buf_str(&handoff));
    }

    mesh_buf_free(&handoff);
    mesh_blob_delete(txn, table,
                     mesh_cabinet_key(&memory, MESH_CABINET_PARCEL, item->id));

    if (item->about.session.len != 0) {
        mesh_shelf_put(mesh_cabinet_shelf(txn),
                       mesh_cabinet_place(&memory, MESH_CABINET_SESSION,
                                          item->about.session, item->id),
                       flow->now.wall, NULL, 0);
    }

    key = mesh_cabinet_key(&memory, MESH_CABINET_RECORD, item->id);

    mesh_blob_delete(txn, table, key);
    mesh_shelf_put(mesh_cabinet_shelf(txn), key, flow->now.wall, &record, 1);
}


static void
mesh_cabinet_write(mesh_flow_t *flow, mesh_dossier_t *dossier)
{
    mesh_buf_t           packed = { 0 };
    mesh_str_t           record;
    mesh_cabinet_key_t   key;
    mesh_dossier_marks_t marks;

    marks = mesh_dossier_marks(dossier);

    mesh_dossier_pack(dossier, &packed);
    mesh_store_fail(&flow->txn, packed.failed ? ENOMEM : 0);

    record = mesh_buf_str(&packed);

    mesh_cabinet_index(flow, dossier, marks);
    mesh_cabinet_count(flow, dossier, marks);

    if (marks.live != dossier->filed.live) {
        mesh_cabinet_link(flow, dossier, marks.live);
    }

    if (marks.live) {
        mesh_blob_put(
            &flow->txn, mesh_cabinet_table(&dossier->item),
            mesh_cabinet_key(&key, MESH_CABINET_RECORD, dossier->item.id),
            &record, 1);

    } else {
        mesh_cabinet_shelve(flow, &dossier->item, record);
    }

    dossier->filed = marks;

    mesh_buf_free(&packed);
}


void
mesh_cabinet_save(mesh_flow_t *flow, mesh_dossier_t *dossier)
{
    mesh_dossier_t first = { 0 };

    mesh_cabinet_write(flow, dossier);

    /* the ticket names the first review, which so lasts as long as this one */

    if (!dossier->filed.live && dossier->item.previous != 0
        && mesh_cabinet_get(&flow->txn, dossier->item.previous, 0, &first)
        && first.seconded)
    {
        first.seconded = false;
        mesh_cabinet_write(flow, &first);
    }

    mesh_buf_free(&first.memory);
}
