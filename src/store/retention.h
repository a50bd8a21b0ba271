/*
 * What the store forgets, and when.  Each kind of row has a quota, but events:
 * they take whatever room the others leave, and the oldest make way.
 */

#ifndef MESH_STORE_RETENTION_H
#define MESH_STORE_RETENTION_H


#include "store/rows.h"
#include "store/shelf.h"


/* It lives as long as its writer.  Set the first two, and zero the rest. */
typedef struct {
    mesh_lifetime_t lifetime; /* "halted" is max_age */
    uint64_t        ring;

    mesh_now_t clock; /* by which ages are judged, and when it was last set */
    uint64_t   sweep; /* where the search for sessions to forget goes on */
    bool       full;  /* there is no room for new sessions */
    bool       behind;
} mesh_retention_t;


/* In bytes, for the table and those that serve it; 0 if it has none. */
uint64_t mesh_retention_quota(const mesh_store_t *store, mesh_table_t table);

mesh_shelf_t mesh_retention_shelf(mesh_txn_t *txn, mesh_table_t table);

/* The bytes of the ring that one transaction may take in. */
size_t mesh_retention_batch(const mesh_store_t *store);

/* Sets the clock, at the start of a transaction. */
void mesh_retention_tick(mesh_retention_t *retention, mesh_txn_t *txn,
                         mesh_now_t now);

/*
 * Does a bounded amount of forgetting, enough to make up for "added" new
 * sessions, and sets "behind" if there is more to do.
 */
void mesh_retention_run(mesh_retention_t *retention, mesh_txn_t *txn,
                        size_t added);

/* After a transaction that did not fit: one of its own, which only prunes. */
void mesh_retention_make_room(mesh_retention_t *retention, mesh_store_t *store);


#endif /* MESH_STORE_RETENTION_H */
