/*
 * A shelf: a table of blobs, each under a name, on which the oldest make way
 * for new ones.  The first byte of a key tells its three kinds of rows apart:
 *
 *   'n', a name        the item's number
 *   'o', a number      when it was put there, and its name
 *   'v', a number      its blob
 */

#ifndef MESH_STORE_SHELF_H
#define MESH_STORE_SHELF_H


#include "store/blob.h"


#define MESH_SHELF_NAME     'n'
#define MESH_SHELF_NAME_MAX 255


typedef struct {
    mesh_txn_t  *txn;
    mesh_table_t table;
    uint64_t     quota;
} mesh_shelf_t;


/* Whether a blob of that length would leave the shelf within its quota. */
bool mesh_shelf_fits(mesh_shelf_t shelf, size_t len);

/* Replaces any item of that name.  The newest item stays, however large. */
void mesh_shelf_put(mesh_shelf_t shelf, mesh_str_t name, mesh_msec_t time,
                    const mesh_str_t *parts, size_t n);

/* Appends to "out". */
bool mesh_shelf_get(mesh_shelf_t shelf, mesh_str_t name, mesh_buf_t *out);

void mesh_shelf_delete(mesh_shelf_t shelf, mesh_str_t name);

/* Finds the nearest name, as mesh_store_seek() does a key. */
bool mesh_shelf_seek(mesh_shelf_t shelf, mesh_str_t *name, bool back);

/*
 * Deletes some of what is over the quota, or from before "time".  Returns
 * whether there may be more.
 */
bool mesh_shelf_prune(mesh_shelf_t shelf, mesh_msec_t time);


#endif /* MESH_STORE_SHELF_H */
