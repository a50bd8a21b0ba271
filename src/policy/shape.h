/*
 * Compiles "yields" into the tree of shapes that yields.c checks replies by.
 */

#ifndef MESH_POLICY_SHAPE_H
#define MESH_POLICY_SHAPE_H


#include "policy/load.h"


#define MESH_SHAPE_MAX_DEPTH  16   /* of objects and arrays, with the reply */
#define MESH_SHAPE_MAX_FIELDS 1024 /* of one object */
#define MESH_SHAPE_MAX_NAME   128  /* bytes, of a field */

#define MESH_SHAPE_BIT(type) (1U << MESH_JSON_##type)


typedef struct mesh_shape_s mesh_shape_t;

typedef struct {
    const char *noun; /* completes "it must be ..." */
    unsigned    bits; /* the JSON types that pass */
    bool        whole;
} mesh_shape_type_t;

struct mesh_shape_s {
    mesh_str_t               name; /* if it is a field */
    const char              *word; /* the file's name for its type */
    const mesh_shape_type_t *type;
    bool                     nullable;
    const mesh_shape_t      *items; /* or NULL */
    const mesh_shape_t      *fields;
    size_t                   nfields;
    mesh_index_t             names; /* of the fields */
};

struct mesh_yields_s {
    mesh_shape_t reply;
    mesh_str_t   json;
};


/* Returns NULL after noting an error. */
const mesh_yields_t *mesh_shape_compile(mesh_load_t       *ld,
                                        const mesh_pair_t *yields);


#endif /* MESH_POLICY_SHAPE_H */
