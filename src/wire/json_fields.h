/*
 * Field sets, as the scanner sees them: a tree of names, and the record of
 * which ones a scan has met.
 */

#ifndef MESH_WIRE_JSON_FIELDS_H
#define MESH_WIRE_JSON_FIELDS_H


#include <limits.h>

#include "wire/json.h"


#define MESH_JSON_NO_NODE INT_MAX


typedef struct {
    mesh_str_t path;
    mesh_str_t name;    /* the end of the path */
    uint32_t   initial; /* the name's first character, folded */
    uint64_t   lengths; /* of its children's names: bit "length % 64" */
    int        parent;
    int        child; /* 0 ends both lists */
    int        sibling;
} mesh_json_field_t;

struct mesh_json_fields_s {
    mesh_arena_t     *arena;
    int               last;
    mesh_json_field_t slots[MESH_JSON_MAX_FIELDS + 1];
};


/* Makes the whole body the pending value, with nothing met yet. */
void mesh_json_fields_begin(mesh_json_scan_t *scan);

/*
 * Notes a key of the object "scan->node", given without its quotes, and makes
 * the node that it names the pending one.  Returns false, with that node
 * pending, if it was met before.
 */
bool mesh_json_fields_meet(mesh_json_scan_t *scan, mesh_str_t key, bool plain);

/* A node's dotted path from the top of the body. */
void mesh_json_fields_name(const mesh_json_scan_t *scan, int node,
                           mesh_buf_t *out);


/* Most plain keys can be passed over for their length alone. */

static inline bool
mesh_json_fields_may_want(const mesh_json_scan_t *scan, size_t len)
{
    return scan->node < 0
           || (scan->fields->slots[scan->node].lengths >> len % 64 & 1);
}


#endif /* MESH_WIRE_JSON_FIELDS_H */
