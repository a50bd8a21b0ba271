#include <endian.h>
#include <errno.h>

#include "store/blob.h"


#define MESH_BLOB_PAGE  4096
#define MESH_BLOB_CHUNK 4080 /* a page, less LMDB's header */
#define MESH_BLOB_NODE  64   /* what points to a chunk, in a leaf half full */


typedef struct {
    char bytes[MESH_BLOB_KEY_MAX + sizeof(uint32_t)];
} mesh_blob_key_t;


static mesh_str_t
mesh_blob_key(mesh_blob_key_t *memory, mesh_str_t key, uint32_t chunk)
{
    mesh_buf_t out;

    out = mesh_buf_fixed(memory, sizeof(*memory));
    chunk = htobe32(chunk);

    mesh_buf_add_str(&out, key);
    mesh_buf_add(&out, &chunk, sizeof(chunk));

    return mesh_buf_str(&out);
}


uint64_t
mesh_blob_cost(size_t len)
{
    return ((uint64_t) len / MESH_BLOB_CHUNK + 1)
           * (MESH_BLOB_PAGE + MESH_BLOB_NODE);
}


void
mesh_blob_put(mesh_txn_t *txn, mesh_table_t table, mesh_str_t key,
              const mesh_str_t *parts, size_t n)
{
    char            page[MESH_BLOB_CHUNK];
    size_t          i, done, len;
    uint32_t        number;
    mesh_buf_t      chunk;
    mesh_blob_key_t memory;

    mesh_blob_delete(txn, table, key);

    chunk = mesh_buf_fixed(page, sizeof(page));
    number = 0;

    for (i = 0; i < n; i++) {
        for (done = 0; done < parts[i].len; done += len) {
            if (chunk.len == chunk.size) {
                mesh_store_put(txn, table,
                               mesh_blob_key(&memory, key, number++),
                               mesh_buf_str(&chunk));
                chunk.len = 0;
            }

            len = mesh_min(parts[i].len - done, chunk.size - chunk.len);
            mesh_buf_add(&chunk, parts[i].data + done, len);
        }
    }

    mesh_store_put(txn, table, mesh_blob_key(&memory, key, number),
                   mesh_buf_str(&chunk));
}


bool
mesh_blob_get(mesh_txn_t *txn, mesh_table_t table, mesh_str_t key,
              mesh_buf_t *out)
{
    uint32_t        n;
    mesh_str_t      chunk;
    mesh_blob_key_t memory;

    n = 0;

    while (mesh_store_get(txn, table, mesh_blob_key(&memory, key, n), &chunk)) {
        mesh_buf_add_str(out, chunk);
        n++;

        if (chunk.len < MESH_BLOB_CHUNK) {
            break;
        }
    }

    mesh_store_fail(txn, out->failed ? ENOMEM : 0);

    return n != 0 && txn->error == 0;
}


void
mesh_blob_delete(mesh_txn_t *txn, mesh_table_t table, mesh_str_t key)
{
    uint32_t        n;
    mesh_blob_key_t memory;

    n = 0;

    while (mesh_store_delete(txn, table, mesh_blob_key(&memory, key, n))) {
        n++;
    }
}
