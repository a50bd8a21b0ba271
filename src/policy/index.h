/*
 * A hash table from names to pointers, in an arena.  A zeroed one is empty.
 * It does not copy the names.
 */

#ifndef MESH_POLICY_INDEX_H
#define MESH_POLICY_INDEX_H


#include "base/arena.h"


typedef struct {
    mesh_str_t name;
    void      *value;
} mesh_index_slot_t;

typedef struct {
    mesh_index_slot_t *slots;
    size_t             size; /* a power of two, at least twice "count" */
    size_t             count;
} mesh_index_t;


/* Adds or replaces; "value" is not NULL.  False when memory runs out. */
bool mesh_index_put(mesh_index_t *index, mesh_arena_t *arena, mesh_str_t name,
                    void *value);

void *mesh_index_get(const mesh_index_t *index, mesh_str_t name);


#endif /* MESH_POLICY_INDEX_H */
