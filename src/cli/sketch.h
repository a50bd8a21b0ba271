/*
 * The nodes and arrows of a drawing, in the languages that "graph" prints.
 */

#ifndef MESH_CLI_SKETCH_H
#define MESH_CLI_SKETCH_H


#include "cli/cli.h"


typedef enum {
    MESH_SKETCH_AGENT = 0,
    MESH_SKETCH_HUMAN,
    MESH_SKETCH_OTHER /* the outside, "any agent", or one that is undeclared */
} mesh_sketch_shape_t;

typedef struct mesh_sketch_language_s mesh_sketch_language_t;

typedef struct {
    const mesh_sketch_language_t *language;
    mesh_buf_t                    nodes;
    mesh_buf_t                    arrows;
    json_t                       *ids; /* of the nodes, by their keys */
} mesh_sketch_t;


/* NULL if none has that name. */
const mesh_sketch_language_t *mesh_sketch_language(const char *name);

/* It does nothing if there is a node with that key already. */
void mesh_sketch_node(mesh_sketch_t *sketch, const char *key, const char *label,
                      mesh_sketch_shape_t shape);

/* Between the keys of two nodes.  The label may be empty. */
void mesh_sketch_arrow(mesh_sketch_t *sketch, const char *from, const char *to,
                       mesh_str_t label, bool dashed);

/* Prints it, and frees it. */
bool mesh_sketch_flush(mesh_sketch_t *sketch);


#endif /* MESH_CLI_SKETCH_H */
