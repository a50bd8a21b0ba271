#include <errno.h>

#include "flow/cargo.h"
#include "flow/record.h"
#include "flow/roster.h"
#include "store/retention.h"


#define MESH_CARGO_STEP 512 /* about the bytes that a step's row takes */


bool
mesh_cargo_fits(mesh_txn_t *txn, size_t len, size_t steps, unsigned halves)
{
    /* small rows share pages, which may be half empty */

    return mesh_store_bytes(txn, MESH_TABLE_RUNS)
               + mesh_min(2 * (uint64_t) len, mesh_blob_cost(len))
               + steps * MESH_CARGO_STEP
           <= mesh_retention_quota(txn->store, MESH_TABLE_RUNS) / 2 * halves;
}


bool
mesh_cargo_has_room(const mesh_course_t *course, size_t len, size_t steps)
{
    return course->run.nlegs + steps <= MESH_RUN_STEPS
           && mesh_cargo_fits(&course->flow->txn, len, steps, 2);
}


/* Its blob has the filled names as one tagged field, and then the payload. */

uint32_t
mesh_cargo_keep(mesh_course_t *course, mesh_str_t payload, mesh_str_t filled)
{
    mesh_buf_t        head = { 0 };
    mesh_str_t        parts[2];
    mesh_txn_t       *txn;
    mesh_roster_key_t key;

    if (payload.len == 0) {
        return 0;
    }

    txn = &course->flow->txn;

    mesh_record_put(&head, 0, filled);
    mesh_store_fail(txn, head.failed ? ENOMEM : 0);

    parts[0] = mesh_buf_str(&head);
    parts[1] = payload;

    mesh_blob_put(txn, MESH_TABLE_RUNS,
                  mesh_roster_key(&key, MESH_ROSTER_CARGO, course->run.id,
                                  ++course->cargoes),
                  parts, mesh_countof(parts));

    mesh_buf_free(&head);

    return course->cargoes;
}


void
mesh_cargo_get(mesh_txn_t *txn, uint32_t run, uint32_t number,
               mesh_cargo_t *cargo)
{
    uint8_t           tag;
    mesh_roster_key_t key;

    cargo->memory.len = 0;
    cargo->payload = mesh_str("");
    cargo->filled = mesh_str("");

    if (number == 0
        || !mesh_blob_get(txn, MESH_TABLE_RUNS,
                          mesh_roster_key(&key, MESH_ROSTER_CARGO, run, number),
                          &cargo->memory))
    {
        return;
    }

    cargo->payload = mesh_buf_str(&cargo->memory);

    if (!mesh_record_next(&cargo->payload, &tag, &cargo->filled)) {
        mesh_store_fail(txn, MDB_CORRUPTED);
    }
}


/* Sets the flag of each cargo that a step needs. */

static void
mesh_cargo_mark(const mesh_course_t *course, const mesh_stint_t *stint,
                bool *needed)
{
    size_t              i;
    uint32_t            number;
    const mesh_stint_t *from;

    if (mesh_course_is_live(stint) || (stint->advised && stint->retryable)) {
        needed[mesh_min(stint->input, course->cargoes)] = true;
    }

    if (stint->leg.last) {
        needed[mesh_min(stint->output, course->cargoes)] = true;
    }

    if (stint->advised) {
        needed[mesh_min(stint->yield, course->cargoes)] = true;
    }

    for (i = 0; stint->leg.state == MESH_LEG_JOINING
                && (number = mesh_course_arrival(stint, i)) != 0;
         i++)
    {
        from = mesh_course_find(course, number);
        needed[from ? mesh_min(from->yield, course->cargoes) : 0] = true;
    }
}


/* The number of its first cargo from "number" on; 0 if there is none. */

static uint32_t
mesh_cargo_next(mesh_txn_t *txn, uint32_t run, uint32_t number)
{
    uint64_t          place;
    mesh_str_t        key, value;
    mesh_roster_key_t memory;

    key = mesh_roster_key(&memory, MESH_ROSTER_CARGO, run, number);

    if (!mesh_store_near(txn, MESH_TABLE_RUNS, &key, false, &value)
        || key.data[0] != MESH_ROSTER_CARGO)
    {
        return 0;
    }

    place = mesh_store_number((mesh_str_t){ key.len - 1, key.data + 1 });

    return place >> 32 == run ? (uint32_t) place : 0;
}


void
mesh_cargo_sweep(mesh_course_t *course, bool all)
{
    bool             *needed;
    uint32_t          n;
    mesh_txn_t       *txn;
    mesh_stint_t     *stint;
    mesh_roster_key_t key;

    txn = &course->flow->txn;

    needed = mesh_arena_array(&course->arena, (size_t) course->cargoes + 1,
                              sizeof(bool));
    if (needed == NULL) {
        mesh_store_fail(txn, ENOMEM);
        return;
    }

    for (stint = course->root; stint != NULL && !all; stint = stint->next) {
        mesh_cargo_mark(course, stint, needed);
    }

    for (n = mesh_cargo_next(txn, course->run.id, 1);
         n != 0 && n <= course->cargoes;
         n = mesh_cargo_next(txn, course->run.id, n + 1))
    {
        if (!needed[n]) {
            mesh_blob_delete(
                txn, MESH_TABLE_RUNS,
                mesh_roster_key(&key, MESH_ROSTER_CARGO, course->run.id, n));
        }
    }
}
