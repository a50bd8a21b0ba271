/*
 * W3C trace headers: traceparent, and the context's member of baggage.
 */

#ifndef MESH_WIRE_TRACE_H
#define MESH_WIRE_TRACE_H


#include "base/buf.h"


#define MESH_TRACE_PARENT_LEN  55
#define MESH_TRACE_SAMPLED     0x01
#define MESH_TRACE_RANDOM      0x02
#define MESH_TRACE_BAGGAGE_KEY "mesh.context"


typedef struct {
    uint8_t id[16];
    uint8_t flags;
} mesh_trace_t;


bool mesh_trace_read_parent(mesh_str_t header, mesh_trace_t *trace);

/* Likewise, and returns the id of the span that it names; 0 if it is bad. */
uint64_t mesh_trace_read_span(mesh_str_t header, mesh_trace_t *trace);

void mesh_trace_write_parent(const mesh_trace_t *trace, uint64_t span,
                             char out[MESH_TRACE_PARENT_LEN]);

/* The context in a baggage header; of several, the last.  Empty if none. */
mesh_str_t mesh_trace_find_context(mesh_str_t baggage);

/* Adds every other member to "out", with commas between. */
void mesh_trace_strip_context(mesh_str_t baggage, mesh_buf_t *out);


#endif /* MESH_WIRE_TRACE_H */
