#include "store/shelf.h"


#define MESH_SHELF_ORDER 'o'
#define MESH_SHELF_VALUE 'v'

#define MESH_SHELF_PRUNE 128 /* items at a time */


typedef struct {
    char bytes[1 + MESH_SHELF_NAME_MAX];
} mesh_shelf_key_t;

/* The value of an 'o' row, which ends with the name. */

typedef struct {
    mesh_msec_t time;
    char        name[MESH_SHELF_NAME_MAX];
} mesh_shelf_label_t;


static mesh_str_t
mesh_shelf_key(mesh_shelf_key_t *memory, char kind, mesh_str_t rest)
{
    mesh_buf_t key;

    key = mesh_buf_fixed(memory, sizeof(*memory));

    mesh_buf_add(&key, &kind, 1);
    mesh_buf_add_str(&key, rest);

    return mesh_buf_str(&key);
}


/* The nearest row of a kind: the rest of its key, and its value. */

static bool
mesh_shelf_near(mesh_shelf_t shelf, char kind, mesh_str_t *rest, bool back,
                mesh_str_t *value)
{
    mesh_str_t       key;
    mesh_shelf_key_t memory;

    key = mesh_shelf_key(&memory, kind, *rest);

    if (!mesh_store_near(shelf.txn, shelf.table, &key, back, value)
        || key.data[0] != kind)
    {
        return false;
    }

    *rest = (mesh_str_t){ key.len - 1, key.data + 1 };

    return true;
}


/* 0 if the shelf is empty. */

static uint64_t
mesh_shelf_newest(mesh_shelf_t shelf)
{
    mesh_key_t last;
    mesh_str_t number, label;

    number = mesh_store_key(&last, UINT64_MAX);

    return mesh_shelf_near(shelf, MESH_SHELF_ORDER, &number, true, &label)
               ? mesh_store_number(number)
               : 0;
}


static void
mesh_shelf_remove(mesh_shelf_t shelf, mesh_str_t name, mesh_str_t number)
{
    mesh_shelf_key_t key;

    mesh_store_delete(shelf.txn, shelf.table,
                      mesh_shelf_key(&key, MESH_SHELF_NAME, name));
    mesh_store_delete(shelf.txn, shelf.table,
                      mesh_shelf_key(&key, MESH_SHELF_ORDER, number));
    mesh_blob_delete(shelf.txn, shelf.table,
                     mesh_shelf_key(&key, MESH_SHELF_VALUE, number));
}


/* Deletes the oldest item if it is from before "time", or is in the way. */

static bool
mesh_shelf_evict(mesh_shelf_t shelf, mesh_msec_t time)
{
    uint64_t           oldest;
    mesh_key_t         copy;
    mesh_str_t         number, value;
    mesh_shelf_label_t label;

    number = mesh_str("");

    if (!mesh_shelf_near(shelf, MESH_SHELF_ORDER, &number, false, &value)) {
        return false;
    }

    if (number.len != sizeof(copy) || value.len < sizeof(label.time)
        || value.len > sizeof(label.time) + sizeof(label.name))
    {
        mesh_store_fail(shelf.txn, MDB_CORRUPTED);
        return false;
    }

    memcpy(&label, value.data, value.len);
    oldest = mesh_store_number(number);

    if (label.time >= time
        && (mesh_store_bytes(shelf.txn, shelf.table) <= shelf.quota
            || oldest == mesh_shelf_newest(shelf)))
    {
        return false;
    }

    mesh_shelf_remove(
        shelf, (mesh_str_t){ value.len - sizeof(label.time), label.name },
        mesh_store_key(&copy, oldest));

    return true;
}


bool
mesh_shelf_fits(mesh_shelf_t shelf, size_t len)
{
    return mesh_blob_cost(len) + shelf.txn->store->page_size <= shelf.quota;
}


void
mesh_shelf_put(mesh_shelf_t shelf, mesh_str_t name, mesh_msec_t time,
               const mesh_str_t *parts, size_t n)
{
    mesh_key_t         memory;
    mesh_str_t         number;
    mesh_shelf_key_t   key;
    mesh_shelf_label_t label;

    if (name.len > sizeof(label.name)) {
        mesh_store_fail(shelf.txn, MDB_BAD_VALSIZE);
        return;
    }

    /* the excess over a quota that was lowered is pruned in smaller steps */
    shelf.quota =
        mesh_max(shelf.quota, mesh_store_bytes(shelf.txn, shelf.table));

    mesh_shelf_delete(shelf, name);

    number = mesh_store_key(&memory, mesh_shelf_newest(shelf) + 1);

    label.time = time;
    memcpy(label.name, name.data, name.len);

    mesh_store_put(shelf.txn, shelf.table,
                   mesh_shelf_key(&key, MESH_SHELF_NAME, name), number);
    mesh_store_put(
        shelf.txn, shelf.table, mesh_shelf_key(&key, MESH_SHELF_ORDER, number),
        (mesh_str_t){ sizeof(label.time) + name.len, (char *) &label });
    mesh_blob_put(shelf.txn, shelf.table,
                  mesh_shelf_key(&key, MESH_SHELF_VALUE, number), parts, n);

    while (mesh_shelf_evict(shelf, INT64_MIN)) {
        /* void */
    }
}


static bool
mesh_shelf_find(mesh_shelf_t shelf, mesh_str_t name, mesh_key_t *number)
{
    mesh_shelf_key_t key;

    return name.len <= MESH_SHELF_NAME_MAX
           && mesh_store_copy(shelf.txn, shelf.table,
                              mesh_shelf_key(&key, MESH_SHELF_NAME, name),
                              number, sizeof(*number));
}


bool
mesh_shelf_get(mesh_shelf_t shelf, mesh_str_t name, mesh_buf_t *out)
{
    mesh_key_t       number;
    mesh_shelf_key_t key;

    return mesh_shelf_find(shelf, name, &number)
           && mesh_blob_get(
               shelf.txn, shelf.table,
               mesh_shelf_key(&key, MESH_SHELF_VALUE, mesh_bytes_of(number)),
               out);
}


void
mesh_shelf_delete(mesh_shelf_t shelf, mesh_str_t name)
{
    mesh_key_t number;

    if (mesh_shelf_find(shelf, name, &number)) {
        mesh_shelf_remove(shelf, name, mesh_bytes_of(number));
    }
}


bool
mesh_shelf_seek(mesh_shelf_t shelf, mesh_str_t *name, bool back)
{
    mesh_str_t number;

    return mesh_shelf_near(shelf, MESH_SHELF_NAME, name, back, &number);
}


bool
mesh_shelf_prune(mesh_shelf_t shelf, mesh_msec_t time)
{
    size_t n;

    for (n = 0; n < MESH_SHELF_PRUNE; n++) {
        if (!mesh_shelf_evict(shelf, time)) {
            return false;
        }
    }

    return true;
}
