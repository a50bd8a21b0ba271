#include <stdlib.h>

#include "cli/counter.h"


#define MESH_COUNTER_WAYS    16
#define MESH_COUNTER_BUCKETS ((size_t) 64 * 1024)


mesh_counter_slot_t *
mesh_counter_create(void)
{
    return calloc(MESH_COUNTER_BUCKETS * MESH_COUNTER_WAYS,
                  sizeof(mesh_counter_slot_t));
}


mesh_counter_slot_t *
mesh_counter_find(mesh_counter_slot_t *table, uint64_t key)
{
    size_t               i;
    mesh_counter_slot_t *bucket, *oldest;

    bucket = &table[key % MESH_COUNTER_BUCKETS * MESH_COUNTER_WAYS];
    oldest = bucket;

    for (i = 0; i < MESH_COUNTER_WAYS; i++) {
        if (bucket[i].key == key) {
            return &bucket[i];
        }

        if (bucket[i].used < oldest->used) {
            oldest = &bucket[i];
        }
    }

    *oldest = (mesh_counter_slot_t){ .key = key };

    return oldest;
}
