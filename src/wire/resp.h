/*
 * The protocol of Valkey and Redis.  hiredis reads and writes it, and only
 * resp.c includes that.
 */

#ifndef MESH_WIRE_RESP_H
#define MESH_WIRE_RESP_H


#include "base/buf.h"


typedef enum {
    MESH_RESP_NIL = 0,
    MESH_RESP_NUMBER,
    MESH_RESP_TEXT, /* a string or a status */
    MESH_RESP_ERROR,
    MESH_RESP_LIST
} mesh_resp_type_t;

typedef struct mesh_resp_s mesh_resp_t;

struct mesh_resp_s {
    mesh_resp_type_t   type;
    int64_t            number;
    mesh_str_t         text;
    const mesh_resp_t *items;
    size_t             nitems;
};

/* The build makes one, mesh_script_NAME, of each src/DIR/NAME.lua. */
typedef struct {
    mesh_str_t text;
    mesh_str_t digest; /* as EVALSHA takes it */
} mesh_script_t;

/* With a script, "args" are its keys and then its arguments. */
typedef struct {
    const mesh_script_t *script; /* or NULL */
    size_t               nkeys;
    const mesh_str_t    *args;
    size_t               nargs;
} mesh_resp_command_t;


#endif /* MESH_WIRE_RESP_H */
