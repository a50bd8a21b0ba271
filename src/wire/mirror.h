/*
 * Since 2026, an MCP client repeats parts of a request in the headers Mcp-Name
 * and Mcp-Param-*, and a server refuses one whose body says otherwise.  So
 * these follow a correction.
 */

#ifndef MESH_WIRE_MIRROR_H
#define MESH_WIRE_MIRROR_H


#include "wire/json.h"


#define MESH_MIRROR_HEADERS 16 /* of a request; each costs a pass over it */
#define MESH_MIRROR_DEPTH   4


typedef enum {
    MESH_MIRROR_KEEP = 0,
    MESH_MIRROR_CHANGE,
    MESH_MIRROR_DROP
} mesh_mirror_rc_t;

/* The "params" of a request, and of its correction. */
typedef struct {
    mesh_json_value_t before;
    mesh_json_value_t after;
    unsigned          left;
} mesh_mirror_t;


void mesh_mirror_init(mesh_mirror_t *mirror, mesh_str_t before,
                      mesh_str_t after);

/* Says what becomes of any header.  "out" comes empty, for its new value. */
mesh_mirror_rc_t mesh_mirror_follow(mesh_mirror_t *mirror, mesh_str_t name,
                                    mesh_str_t value, mesh_buf_t *out);


#endif /* MESH_WIRE_MIRROR_H */
