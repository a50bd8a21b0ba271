/*
 * A YAML document as a tree.  An alias is the very node that it names, and
 * merge keys are already applied.  The limits count an alias as a full copy,
 * so whoever walks the tree may recurse, and needs no limits of its own.
 */

#ifndef MESH_POLICY_NODE_H
#define MESH_POLICY_NODE_H


#include "policy/notes.h"


#define MESH_NODE_MAX_DEPTH  64
#define MESH_NODE_MAX_VALUES 1000000
#define MESH_NODE_MAX_TEXT   ((size_t) 64 << 20)


typedef struct mesh_node_s mesh_node_t;

typedef enum {
    MESH_NODE_NULL = 0, /* nothing, "~" or "null", without quotes */
    MESH_NODE_SCALAR,
    MESH_NODE_LIST,
    MESH_NODE_MAP
} mesh_node_type_t;

typedef struct {
    const mesh_node_t *key; /* NULL in a list */
    const mesh_node_t *value;
} mesh_pair_t;

struct mesh_node_s {
    mesh_node_type_t   type;
    bool               quoted;   /* a string, whatever it spells */
    bool               verbatim; /* on one line, with no escapes */
    uint8_t            height;   /* levels of lists and maps */
    mesh_mark_t        mark;
    mesh_str_t         text; /* of a scalar, as written: no ${VAR} expanded */
    const mesh_pair_t *pairs;
    size_t             npairs;
};


/*
 * Returns NULL, with an error noted, if there is no tree to read.  A duplicate
 * key is noted and dropped, so a tree may come with errors too.
 */
const mesh_node_t *mesh_node_parse(mesh_arena_t *arena, mesh_str_t source,
                                   mesh_notes_t *notes);

/* The value of a key; NULL if it is absent, or "map" is no map. */
const mesh_node_t *mesh_node_get(const mesh_node_t *map, const char *key);


#endif /* MESH_POLICY_NODE_H */
