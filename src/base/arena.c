#include <stdalign.h>
#include <stdlib.h>

#include "base/arena.h"


#define MESH_ARENA_CHUNK_SIZE 16384


struct mesh_arena_chunk_s {
    mesh_arena_chunk_t *next;
    size_t              used;
    size_t              size;
    max_align_t         data[];
};


static mesh_arena_chunk_t *
mesh_arena_grow(mesh_arena_t *arena, size_t size)
{
    mesh_arena_chunk_t *chunk, **link;

    link = &arena->chunks;

    if (size <= MESH_ARENA_CHUNK_SIZE / 4) {
        size = MESH_ARENA_CHUNK_SIZE;

    } else if (*link != NULL) {
        /* a large block goes second, so the open chunk is not abandoned */
        link = &(*link)->next;
    }

    chunk = calloc(1, sizeof(mesh_arena_chunk_t) + size);
    if (chunk == NULL) {
        return NULL;
    }

    chunk->size = size;
    chunk->next = *link;
    *link = chunk;

    return chunk;
}


void *
mesh_arena_alloc(mesh_arena_t *arena, size_t size)
{
    mesh_arena_chunk_t *chunk;

    if (size > SIZE_MAX / 2) {
        return NULL;
    }

    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    chunk = arena->chunks;

    if (chunk == NULL || chunk->size - chunk->used < size) {
        chunk = mesh_arena_grow(arena, size);
        if (chunk == NULL) {
            return NULL;
        }
    }

    chunk->used += size;

    return (char *) chunk->data + chunk->used - size;
}


void *
mesh_arena_array(mesh_arena_t *arena, size_t n, size_t size)
{
    if (size != 0 && n > SIZE_MAX / size) {
        return NULL;
    }

    return mesh_arena_alloc(arena, n * size);
}


mesh_str_t
mesh_arena_copy(mesh_arena_t *arena, mesh_str_t s)
{
    char *p;

    p = mesh_arena_alloc(arena, s.len + 1);
    if (p == NULL) {
        return (mesh_str_t){ 0, NULL };
    }

    if (s.len) {
        memcpy(p, s.data, s.len);
    }

    return (mesh_str_t){ s.len, p };
}


void
mesh_arena_free(mesh_arena_t *arena)
{
    mesh_arena_chunk_t *chunk;

    while ((chunk = arena->chunks) != NULL) {
        arena->chunks = chunk->next;
        free(chunk);
    }
}
