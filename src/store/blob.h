/*
 * Blobs: values of any size, in chunks of up to one page, since a map that has
 * been full has no runs of free pages.  A chunk's key is the blob's, and then
 * its number in 32 bits.  No blob's key may start with another's.
 */

#ifndef MESH_STORE_BLOB_H
#define MESH_STORE_BLOB_H


#include "base/buf.h"
#include "store/store.h"


#define MESH_BLOB_KEY_MAX 16


/* About how much of the store a blob of that length takes. */
uint64_t mesh_blob_cost(size_t len);

/* Stores the parts, none of which may lie in the map, in place of any blob. */
void mesh_blob_put(mesh_txn_t *txn, mesh_table_t table, mesh_str_t key,
                   const mesh_str_t *parts, size_t n);

/* Appends to "out". */
bool mesh_blob_get(mesh_txn_t *txn, mesh_table_t table, mesh_str_t key,
                   mesh_buf_t *out);

void mesh_blob_delete(mesh_txn_t *txn, mesh_table_t table, mesh_str_t key);


#endif /* MESH_STORE_BLOB_H */
