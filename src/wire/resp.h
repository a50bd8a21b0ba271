/*
 * The protocol of Valkey and Redis.  hiredis reads it, and only resp.c includes
 * that.
 */

#ifndef MESH_WIRE_RESP_H
#define MESH_WIRE_RESP_H


#include "base/buf.h"


#define MESH_RESP_REPLY_MAX ((size_t) 64 * 1024 * 1024)
#define MESH_RESP_ITEMS_MAX ((size_t) 1024 * 1024) /* in one reply */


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

typedef struct mesh_resp_reader_s mesh_resp_reader_t;


void mesh_resp_write(mesh_buf_t *out, const mesh_resp_command_t *command);

/* The value of "name" in what INFO says; empty if there is none. */
mesh_str_t mesh_resp_info(mesh_str_t info, const char *name);

/* False in a build without hiredis, which can make no reader. */
bool mesh_resp_is_built(void);

mesh_resp_reader_t *mesh_resp_reader_create(void);
void                mesh_resp_reader_free(mesh_resp_reader_t *reader);

/*
 * Both return false for what is not the protocol, passes a limit or finds no
 * memory, and the reader is then of no more use.  "reply" is NULL until one is
 * whole, and lasts until the next is asked for.
 */
bool mesh_resp_feed(mesh_resp_reader_t *reader, mesh_str_t bytes);
bool mesh_resp_next(mesh_resp_reader_t *reader, const mesh_resp_t **reply);


#endif /* MESH_WIRE_RESP_H */
