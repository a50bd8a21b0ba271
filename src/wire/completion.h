/*
 * Chat completions: the request that every provider takes, and the text that is
 * in the reply.
 */

#ifndef MESH_WIRE_COMPLETION_H
#define MESH_WIRE_COMPLETION_H


#include "wire/json.h"


#define MESH_COMPLETION_REPLY_MAX ((size_t) 256 * 1024)


typedef enum {
    MESH_COMPLETION_OK = 0,
    MESH_COMPLETION_ERROR, /* an error's body, under a status of success */
    MESH_COMPLETION_MALFORMED,
    MESH_COMPLETION_REFUSED,
    MESH_COMPLETION_CUT_OFF,
    MESH_COMPLETION_EMPTY
} mesh_completion_rc_t;


void mesh_completion_write(mesh_str_t model, mesh_str_t system, mesh_str_t user,
                           mesh_buf_t *out);

/* "body" may be any bytes.  Appends the text of its first choice. */
mesh_completion_rc_t mesh_completion_read(mesh_str_t body, mesh_buf_t *text);

/*
 * The last JSON object in a text that has the member "name", whatever prose,
 * code fences or reasoning surround it; absent if there is none.
 */
mesh_json_value_t mesh_completion_find(mesh_str_t text, const char *name);


#endif /* MESH_WIRE_COMPLETION_H */
