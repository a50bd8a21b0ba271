#include <errno.h>

#include "flow/cargo.h"
#include "flow/inquest.h"
#include "flow/record.h"
#include "flow/roster.h"
#include "store/retention.h"


/*
 * A run whose results would take more than this part of the shelf stays a while
 * longer, or the next few could push it off before its caller has read it.
 */
#define MESH_ROSTER_SHARE  64
#define MESH_ROSTER_LINGER (2 * MESH_SECOND)


static mesh_str_t
mesh_roster_name(mesh_roster_key_t *memory, mesh_roster_row_t row,
                 mesh_str_t text)
{
    mesh_buf_t key;

    key = mesh_buf_fixed(memory, sizeof(*memory));

    mesh_buf_add(&key, &(char){ (char) row }, 1);
    mesh_buf_add_str(&key, text);

    return mesh_buf_str(&key);
}


/* The key of a row that ends with an id; only one index has the session. */

static mesh_str_t
mesh_roster_place(mesh_roster_key_t *memory, mesh_roster_row_t row,
                  mesh_str_t session, uint64_t id)
{
    mesh_buf_t key;
    mesh_key_t number;

    key = mesh_buf_fixed(memory, sizeof(*memory));

    mesh_buf_add(&key, &(char){ (char) row }, 1);

    if (row == MESH_ROSTER_SESSION) {
        mesh_buf_add(&key, session.data,
                     mesh_min(session.len, MESH_SESSION_ID_MAX));
        mesh_buf_add(&key, "", 1);
    }

    mesh_buf_add_str(&key, mesh_store_key(&number, id));

    return mesh_buf_str(&key);
}


mesh_str_t
mesh_roster_key(mesh_roster_key_t *memory, mesh_roster_row_t row, uint32_t id,
                uint32_t number)
{
    return mesh_roster_place(memory, row, mesh_str(""),
                             (uint64_t) id << 32 | number);
}


static mesh_shelf_t
mesh_roster_shelf(mesh_txn_t *txn)
{
    return mesh_retention_shelf(txn, MESH_TABLE_ENDED);
}


mesh_roster_tally_t
mesh_roster_tally(mesh_txn_t *txn)
{
    mesh_roster_tally_t tally = { 0, 0 };

    (void) mesh_store_copy(txn, MESH_TABLE_META, mesh_str("runs"), &tally,
                           sizeof(tally));

    return tally;
}


/* The id that "found" ends with; 0 unless the rest of it is as in "wanted". */

static uint64_t
mesh_roster_id(mesh_str_t wanted, mesh_str_t found)
{
    size_t prefix;

    prefix = wanted.len - sizeof(mesh_key_t);

    if (found.len != wanted.len || memcmp(found.data, wanted.data, prefix) != 0)
    {
        return 0;
    }

    return mesh_store_number(
        (mesh_str_t){ sizeof(mesh_key_t), found.data + prefix });
}


uint64_t
mesh_roster_seek(mesh_txn_t *txn, const mesh_roster_range_t *range, uint64_t id,
                 bool back)
{
    uint64_t          live, ended;
    mesh_str_t        wanted, found, value;
    mesh_roster_key_t memory;

    wanted = mesh_roster_place(&memory, range->index, range->session, id);

    found = wanted;
    live = mesh_store_near(txn, MESH_TABLE_RUNS, &found, back, &value)
               ? mesh_roster_id(wanted, found)
               : 0;

    found = wanted;
    ended =
        range->ended && mesh_shelf_seek(mesh_roster_shelf(txn), &found, back)
            ? mesh_roster_id(wanted, found)
            : 0;

    return back || live == 0 || ended == 0 ? mesh_max(live, ended)
                                           : mesh_min(live, ended);
}


uint32_t
mesh_roster_find(mesh_txn_t *txn, mesh_roster_row_t row,
                 const mesh_likeness_t *likeness)
{
    uint32_t          id;
    mesh_str_t        key;
    mesh_buf_t        out;
    mesh_roster_key_t memory;

    id = 0;
    out = mesh_buf_fixed(&id, sizeof(id));
    key = mesh_roster_name(&memory, row, mesh_bytes_of(*likeness));

    if (!mesh_store_copy(txn, MESH_TABLE_RUNS, key, &id, sizeof(id))) {
        (void) mesh_shelf_get(mesh_roster_shelf(txn), key, &out);
    }

    return id;
}


/* Puts a live run's rows together as the shelf would have them. */

static bool
mesh_roster_gather(mesh_txn_t *txn, uint64_t id, bool whole, mesh_buf_t *out)
{
    uint32_t          n;
    mesh_str_t        key, row;
    mesh_roster_key_t memory;

    key = mesh_roster_place(&memory, MESH_ROSTER_RECORD, mesh_str(""), id);

    if (!mesh_store_get(txn, MESH_TABLE_RUNS, key, &row)) {
        return false;
    }

    mesh_record_put(out, MESH_COURSE_HEAD, row);

    for (n = 0; whole; n++) {
        key = mesh_roster_key(&memory, MESH_ROSTER_STINT, (uint32_t) id, n);

        if (!mesh_store_get(txn, MESH_TABLE_RUNS, key, &row)) {
            break;
        }

        mesh_record_put(out, MESH_COURSE_STINT, row);
    }

    return true;
}


static bool
mesh_roster_unpack(mesh_txn_t *txn, mesh_course_t *course, bool whole)
{
    mesh_store_fail(txn, course->memory.failed ? ENOMEM : 0);

    if (txn->error == 0) {
        mesh_store_fail(txn, mesh_course_unpack(course, whole));
    }

    return txn->error == 0;
}


bool
mesh_roster_read(mesh_txn_t *txn, uint64_t id, bool whole,
                 mesh_course_t *course)
{
    mesh_str_t        name;
    mesh_roster_key_t memory;

    course->memory.len = 0;
    name = mesh_roster_place(&memory, MESH_ROSTER_RECORD, mesh_str(""), id);

    return (mesh_roster_gather(txn, id, whole, &course->memory)
            || mesh_shelf_get(mesh_roster_shelf(txn), name, &course->memory))
           && mesh_roster_unpack(txn, course, whole);
}


bool
mesh_roster_open(mesh_flow_t *flow, uint64_t id, mesh_course_t *course)
{
    *course = (mesh_course_t){ .flow = flow };

    return mesh_roster_gather(&flow->txn, id, true, &course->memory)
           && mesh_roster_unpack(&flow->txn, course, true);
}


void
mesh_roster_add(mesh_course_t *course)
{
    mesh_txn_t         *txn;
    mesh_roster_tally_t tally;

    txn = &course->flow->txn;

    tally = mesh_roster_tally(txn);
    course->run.id = (uint32_t) ++tally.last;
    course->run.about.run = course->run.id;

    mesh_store_put(txn, MESH_TABLE_META, mesh_str("runs"),
                   mesh_bytes_of(tally));
}


/* A live run keeps its session alive, as an item does. */

static void
mesh_roster_count(mesh_course_t *course, int change)
{
    mesh_txn_t         *txn;
    mesh_str_t          session;
    mesh_waits_t        waits;
    mesh_roster_tally_t tally;

    txn = &course->flow->txn;
    session = course->run.about.session;

    tally = mesh_roster_tally(txn);
    tally.live += (uint64_t) change;

    mesh_store_put(txn, MESH_TABLE_META, mesh_str("runs"),
                   mesh_bytes_of(tally));

    if (session.len != 0) {
        waits = mesh_rows_get_waits(txn, session);
        waits.live += (uint32_t) change;
        waits.touched = change < 0 ? course->flow->now.wall : waits.touched;

        mesh_rows_put_waits(txn, session, &waits);
    }
}


/* Makes a key lead to the run, from the table or else from the shelf. */

static void
mesh_roster_link(mesh_course_t *course, mesh_str_t key, bool shelves)
{
    mesh_str_t  id, linked;
    mesh_txn_t *txn;

    txn = &course->flow->txn;
    id = mesh_bytes_of(course->run.id);

    if (!shelves) {
        mesh_store_put(txn, MESH_TABLE_RUNS, key, id);
        return;
    }

    if (mesh_store_get(txn, MESH_TABLE_RUNS, key, &linked)
        && mesh_str_eq(linked, id))
    {
        mesh_store_delete(txn, MESH_TABLE_RUNS, key);
    }

    mesh_shelf_put(mesh_roster_shelf(txn), key, course->flow->now.wall, &id, 1);
}


/* Only now may the dispatch be sent again, and that to any gateway. */

static void
mesh_roster_announce(mesh_course_t *course)
{
    mesh_inquest_t *inquest;

    inquest = mesh_inquest_hand_out(course->flow, MESH_INQUEST_DISPATCH,
                                    course->run.about.session);
    if (inquest != NULL) {
        inquest->request = course->request;
    }
}


static void
mesh_roster_index(mesh_course_t *course, bool shelves)
{
    static const mesh_likeness_t none;

    mesh_roster_key_t key;
    const mesh_run_t *run = &course->run;

    mesh_roster_link(course,
                     mesh_roster_place(&key, MESH_ROSTER_SESSION,
                                       run->about.session, run->id),
                     shelves);

    if (memcmp(&course->key, &none, sizeof(none)) != 0) {
        mesh_roster_link(
            course,
            mesh_roster_name(&key, MESH_ROSTER_KEY, mesh_bytes_of(course->key)),
            shelves);
    }

    if (course->waited && run->kind == MESH_RUN_DISPATCH) {
        mesh_roster_link(course,
                         mesh_roster_name(&key, MESH_ROSTER_WAITED,
                                          mesh_bytes_of(course->request)),
                         shelves);

        if (course->flow->gateway.len != 0 && !course->filed.waited) {
            mesh_roster_announce(course);
        }
    }
}


static void
mesh_roster_schedule(mesh_course_t *course)
{
    mesh_str_t        key;
    mesh_key_t        ref;
    mesh_flow_t      *flow;
    mesh_roster_key_t memory;

    flow = course->flow;
    key = mesh_roster_place(&memory, MESH_ROSTER_LINED, mesh_str(""),
                            course->run.id);

    if (course->lined && !course->filed.lined) {
        mesh_store_put(&flow->txn, MESH_TABLE_RUNS, key, mesh_str(""));

    } else if (!course->lined && course->filed.lined) {
        mesh_store_delete(&flow->txn, MESH_TABLE_RUNS, key);
    }

    key = mesh_store_key(&ref, course->run.id);

    if (course->filed.due != 0) {
        mesh_flow_cancel(flow, course->filed.due, MESH_DUE_RUN, key);
    }

    if (course->due != 0) {
        mesh_flow_schedule(flow, course->due, MESH_DUE_RUN, key);
    }
}


static void
mesh_roster_write(mesh_course_t *course)
{
    mesh_buf_t        record = { 0 };
    mesh_txn_t       *txn;
    mesh_stint_t     *stint;
    mesh_roster_key_t key;

    txn = &course->flow->txn;

    mesh_course_pack_head(course, &record);
    mesh_store_put(txn, MESH_TABLE_RUNS,
                   mesh_roster_place(&key, MESH_ROSTER_RECORD, mesh_str(""),
                                     course->run.id),
                   mesh_buf_str(&record));

    for (stint = course->root; stint != NULL; stint = stint->next) {
        record.len = 0;
        mesh_course_pack_stint(stint, &record);

        if (!mesh_str_eq(mesh_buf_str(&record), stint->filed)) {
            mesh_store_put(txn, MESH_TABLE_RUNS,
                           mesh_roster_key(&key, MESH_ROSTER_STINT,
                                           course->run.id, stint->leg.number),
                           mesh_buf_str(&record));
        }
    }

    mesh_store_fail(txn, record.failed ? ENOMEM : 0);
    mesh_buf_free(&record);

    if (!course->filed.live || course->waited != course->filed.waited) {
        mesh_roster_index(course, false);
    }

    mesh_cargo_sweep(course, false);
}


/* Its record as the shelf has it, with the outputs of its results. */

static void
mesh_roster_bind(mesh_course_t *course, mesh_buf_t *out)
{
    mesh_buf_t    record = { 0 };
    mesh_txn_t   *txn;
    mesh_cargo_t  cargo = { 0 };
    mesh_stint_t *stint;

    txn = &course->flow->txn;

    mesh_course_pack_head(course, &record);
    mesh_record_put(out, MESH_COURSE_HEAD, mesh_buf_str(&record));

    for (stint = course->root; stint != NULL; stint = stint->next) {
        mesh_cargo_get(txn, course->run.id, stint->leg.last ? stint->output : 0,
                       &cargo);

        record.len = 0;

        stint->leg.output = cargo.payload;
        mesh_course_pack_stint(stint, &record);
        stint->leg.output = mesh_str("");

        mesh_record_put(out, MESH_COURSE_STINT, mesh_buf_str(&record));
    }

    mesh_store_fail(txn, record.failed || out->failed ? ENOMEM : 0);

    mesh_buf_free(&cargo.memory);
    mesh_buf_free(&record);
}


/* The record comes last, so that its own indexes cannot push it off. */

static void
mesh_roster_shelve(mesh_course_t *course, mesh_str_t record)
{
    uint32_t          n;
    mesh_str_t        name;
    mesh_txn_t       *txn;
    mesh_roster_key_t key;

    txn = &course->flow->txn;

    for (n = 0; n <= course->run.nlegs; n++) {
        mesh_store_delete(
            txn, MESH_TABLE_RUNS,
            mesh_roster_key(&key, MESH_ROSTER_STINT, course->run.id, n));
    }

    mesh_cargo_sweep(course, true);
    mesh_roster_index(course, true);

    name = mesh_roster_place(&key, MESH_ROSTER_RECORD, mesh_str(""),
                             course->run.id);

    mesh_store_delete(txn, MESH_TABLE_RUNS, name);
    mesh_shelf_put(mesh_roster_shelf(txn), name, course->flow->now.wall,
                   &record, 1);
}


void
mesh_roster_save(mesh_course_t *course)
{
    bool         live;
    mesh_buf_t   record = { 0 };
    mesh_flow_t *flow;

    flow = course->flow;
    live = course->run.state != MESH_RUN_ENDED;

    if (live != course->filed.live) {
        mesh_roster_count(course, live ? 1 : -1);
    }

    if (!live) {
        mesh_roster_bind(course, &record);

        course->due = course->run.ended + MESH_ROSTER_LINGER;

        if (course->due <= flow->now.wall
            || record.len
                   <= mesh_roster_shelf(&flow->txn).quota / MESH_ROSTER_SHARE)
        {
            course->due = 0;
        }
    }

    mesh_roster_schedule(course);

    if (live || course->due != 0) {
        mesh_roster_write(course);

    } else {
        mesh_roster_shelve(course, mesh_buf_str(&record));
    }

    mesh_buf_free(&record);
}


uint32_t
mesh_roster_load(mesh_txn_t *txn, mesh_holder_t worker, int change)
{
    uint32_t          load;
    mesh_str_t        key;
    mesh_roster_key_t memory;

    load = 0;
    worker.token = 0;
    key = mesh_roster_name(&memory, MESH_ROSTER_LOAD, mesh_bytes_of(worker));

    (void) mesh_store_copy(txn, MESH_TABLE_RUNS, key, &load, sizeof(load));

    load += (uint32_t) change;

    if (change != 0 && load != 0) {
        mesh_store_put(txn, MESH_TABLE_RUNS, key, mesh_bytes_of(load));

    } else if (change != 0) {
        mesh_store_delete(txn, MESH_TABLE_RUNS, key);
    }

    return load;
}
