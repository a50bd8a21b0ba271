/*
 * Server-sent events, read as they pass.  Nothing is kept: an event's data
 * comes out in pieces of what went in, which may be cut anywhere.  Other fields
 * and comments are skipped.  A zeroed mesh_sse_t is ready for use.
 */

#ifndef MESH_WIRE_SSE_H
#define MESH_WIRE_SSE_H


#include "base/str.h"


typedef enum {
    MESH_SSE_MORE = 0, /* all of the input is used */
    MESH_SSE_DATA,     /* a piece of data; its lines are joined by "\n" */
    MESH_SSE_EVENT     /* the end of an event that had data */
} mesh_sse_token_t;

typedef struct {
    uint8_t state;
    uint8_t matched; /* bytes of the byte order mark, or of "data" */
    bool    after_cr;
    bool    has_data;
} mesh_sse_t;


/* Moves "rest" past what it has read. */
mesh_sse_token_t mesh_sse_next(mesh_sse_t *sse, mesh_str_t *rest,
                               mesh_str_t *data);


#endif /* MESH_WIRE_SSE_H */
