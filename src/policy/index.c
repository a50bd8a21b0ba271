#include "policy/index.h"


/* The slot that holds the name, or the free one that would. */

static mesh_index_slot_t *
mesh_index_slot(const mesh_index_t *index, mesh_str_t name)
{
    size_t             i;
    mesh_index_slot_t *slot;

    for (i = (size_t) mesh_str_hash(name, 0); /* void */; i++) {
        slot = &index->slots[i & (index->size - 1)];

        if (slot->value == NULL || mesh_str_eq(slot->name, name)) {
            return slot;
        }
    }
}


static bool
mesh_index_grow(mesh_index_t *index, mesh_arena_t *arena)
{
    size_t       i;
    mesh_index_t grown;

    grown.count = index->count;
    grown.size = mesh_max(index->size * 2, 4);

    grown.slots = mesh_arena_array(arena, grown.size, sizeof(*grown.slots));
    if (grown.slots == NULL) {
        return false;
    }

    for (i = 0; i < index->size; i++) {
        if (index->slots[i].value != NULL) {
            *mesh_index_slot(&grown, index->slots[i].name) = index->slots[i];
        }
    }

    *index = grown;

    return true;
}


bool
mesh_index_put(mesh_index_t *index, mesh_arena_t *arena, mesh_str_t name,
               void *value)
{
    mesh_index_slot_t *slot;

    if (index->count * 2 >= index->size && !mesh_index_grow(index, arena)) {
        return false;
    }

    slot = mesh_index_slot(index, name);
    index->count += slot->value == NULL;

    slot->name = name;
    slot->value = value;

    return true;
}


void *
mesh_index_get(const mesh_index_t *index, mesh_str_t name)
{
    return index->size ? mesh_index_slot(index, name)->value : NULL;
}
