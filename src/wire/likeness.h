/*
 * A request's likeness: a digest that is the same whenever it is sent again,
 * and another if any of its parameters differs.  Stores keep these.
 */

#ifndef MESH_WIRE_LIKENESS_H
#define MESH_WIRE_LIKENESS_H


#include "base/str.h"


#define MESH_LIKENESS_LEN 32

/* A larger body, and one that is no JSON, must match byte for byte. */
#define MESH_LIKENESS_LOOSE ((size_t) 256 * 1024)


typedef struct {
    uint8_t bytes[MESH_LIKENESS_LEN];
} mesh_likeness_t;


/* Makes it depend on one more text. */
void mesh_likeness_add(mesh_likeness_t *likeness, mesh_str_t text);

/*
 * Adds a body, but not its white space or the order of its members; nor, at any
 * size, the message ids and trace metadata of an A2A or MCP "envelope".
 * Returns false if memory runs out.
 */
bool mesh_likeness_add_body(mesh_likeness_t *likeness, mesh_str_t body,
                            bool envelope);


#endif /* MESH_WIRE_LIKENESS_H */
