/*
 * A real store, in a temporary folder that lasts for one test.
 */

#ifndef MESH_T_STORE_TEST_H
#define MESH_T_STORE_TEST_H


#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/encode.h"
#include "store/query.h"
#include "store/rows.h"


#define STORE_ID 0xabc

#define store_test(test)                                                       \
    cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)


static char         folder[PATH_MAX / 2];
static char         data_file[PATH_MAX];
static char         lock_file[PATH_MAX];
static mesh_store_t store;
static mesh_txn_t   txn;


static inline int
make_folder(void **state)
{
    const char *parent;

    parent = getenv("TMPDIR");

    (void) snprintf(folder, sizeof(folder), "%s/mesh-unit-XXXXXX",
                    parent ? parent : P_tmpdir);

    if (mkdtemp(folder) == NULL) {
        return -1;
    }

    (void) snprintf(data_file, sizeof(data_file), "%s/data.mdb", folder);
    (void) snprintf(lock_file, sizeof(lock_file), "%s/lock.mdb", folder);

    return 0;
}


static inline void
close_store(void)
{
    if (txn.txn != NULL) {
        (void) mesh_store_end(&txn);
    }

    if (store.dir != NULL) {
        mesh_store_close(&store);
    }
}


static inline int
remove_folder(void **state)
{
    close_store();

    (void) unlink(data_file);
    (void) unlink(lock_file);

    return rmdir(folder);
}


/* No test here cuts the power, so none waits for the disk. */

static inline void
open_store(uint64_t max_size)
{
    close_store();

    assert_int_equal(mesh_store_open(&store, folder, max_size, STORE_ID), 0);
    assert_int_equal(mdb_env_set_flags(store.env, MDB_NOSYNC, 1), 0);
}


static inline void
begin(bool writes)
{
    mesh_store_begin(&txn, &store, writes);
}


static inline void
end(void)
{
    assert_int_equal(mesh_store_end(&txn), 0);
}


static inline uint64_t
rows_in(mesh_table_t table)
{
    uint64_t n;

    begin(false);
    n = mesh_store_rows(&txn, table);
    end();

    return n;
}


static inline size_t
file_size(void)
{
    struct stat file;

    assert_int_equal(stat(data_file, &file), 0);

    return (size_t) file.st_size;
}


/* Compares a row's bytes, in the open transaction. */

static inline void
holds(const char *table, mesh_str_t key, const char *hex)
{
    char    text[512];
    MDB_dbi dbi;
    MDB_val k = { key.len, (void *) key.data }, v;

    assert_int_equal(mdb_dbi_open(txn.txn, table, 0, &dbi), 0);
    assert_int_equal(mdb_get(txn.txn, dbi, &k, &v), 0);
    assert_true(2 * v.mv_size < sizeof(text));

    *mesh_encode_hex(text, v.mv_data, v.mv_size) = '\0';
    assert_string_equal(text, hex);
}


#endif /* MESH_T_STORE_TEST_H */
