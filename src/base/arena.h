/*
 * An arena: many allocations, freed together.  A zeroed mesh_arena_t is empty
 * and ready for use.  Memory comes zeroed and aligned for any type.
 */

#ifndef MESH_BASE_ARENA_H
#define MESH_BASE_ARENA_H


#include "base/str.h"


typedef struct mesh_arena_chunk_s mesh_arena_chunk_t;

typedef struct {
    mesh_arena_chunk_t *chunks;
} mesh_arena_t;


/* Both return NULL when memory runs out. */
void *mesh_arena_alloc(mesh_arena_t *arena, size_t size);
void *mesh_arena_array(mesh_arena_t *arena, size_t n, size_t size);

/* A NUL-terminated copy; its data is NULL when memory runs out. */
mesh_str_t mesh_arena_copy(mesh_arena_t *arena, mesh_str_t s);

void mesh_arena_free(mesh_arena_t *arena);


#endif /* MESH_BASE_ARENA_H */
