/*
 * JSON-RPC 2.0, as much of it as A2A and MCP share.
 */

#ifndef MESH_WIRE_RPC_H
#define MESH_WIRE_RPC_H


#include "wire/protocol.h"
#include "wire/sse.h"


/* Outside the range that JSON-RPC, A2A and MCP keep for themselves. */
#define MESH_RPC_REFUSED "-31001"

#define MESH_RPC_JSON     "application/json"
#define MESH_RPC_EVENTS   "text/event-stream"
#define MESH_RPC_NAME_MAX 96 /* bytes of a method that may be a known one */

#define MESH_RPC_IN_DOUBT                                                      \
    "a key that the gateway reads occurs twice, or in another letter case"


/* The slots of a scan.  Those from MESH_RPC_OWN on are a protocol's own. */
enum {
    MESH_RPC_ID = 1,
    MESH_RPC_METHOD,
    MESH_RPC_PARAMS,
    MESH_RPC_OWN
};

/* The data of a whole stream's events.  Zero it, and set "rest". */
typedef struct {
    mesh_str_t rest;
    mesh_sse_t sse;
    mesh_buf_t data; /* to be freed */
} mesh_rpc_events_t;


/* A parent in "own" must come before its children, so that slots are known. */
const mesh_json_fields_t *mesh_rpc_fields(mesh_arena_t      *arena,
                                          const char *const *own, size_t n);

/*
 * Whether a body is one object, in which none of the slots below "end" is in
 * doubt.  It takes the id; if it fails, the envelope is malformed.
 */
bool mesh_rpc_open(const mesh_json_scan_t *scan, int end,
                   mesh_envelope_t *envelope);

void mesh_rpc_fault(mesh_envelope_t *envelope, const char *fault);

/* The method, unescaped into "text"; empty unless it is a plain name. */
mesh_str_t mesh_rpc_method(const mesh_json_scan_t *scan,
                           char                    text[MESH_RPC_NAME_MAX]);

bool mesh_rpc_has_id(const mesh_envelope_t *envelope);

/* Writes a response, up to and with the key of its "member". */
void mesh_rpc_begin(const mesh_envelope_t *envelope, const char *member,
                    mesh_buf_t *out);

/* Writes the member "message" of a refusal. */
void mesh_rpc_add_message(const mesh_problem_t *problem, mesh_buf_t *out);

/* Writes an error object with the problem as its data. */
void mesh_rpc_add_error(const mesh_problem_t *problem, mesh_buf_t *out);

/* Writes data, which may have line ends, as one event. */
void mesh_rpc_add_event(mesh_str_t data, mesh_buf_t *out);

/* Leaves the next event in "data"; false at the end, or if "data" failed. */
bool mesh_rpc_next_event(mesh_rpc_events_t *events);

bool mesh_rpc_readdress(const mesh_envelope_t *envelope, mesh_str_t reply,
                        bool events, mesh_buf_t *out);


#endif /* MESH_WIRE_RPC_H */
