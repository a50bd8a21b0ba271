/*
 * The protocols that agents speak inside HTTP, each behind one small table.
 * Plain HTTP has none: its body is the handoff, and its status is the outcome.
 */

#ifndef MESH_WIRE_PROTOCOL_H
#define MESH_WIRE_PROTOCOL_H


#include "wire/json.h"
#include "wire/problem.h"


#define MESH_ENVELOPE_ESSENCE 4


typedef enum {
    MESH_DIALECT_HTTP = 0,
    MESH_DIALECT_A2A,
    MESH_DIALECT_MCP
} mesh_dialect_t;

typedef enum {
    MESH_OP_CALL = 0, /* and so is whatever is not known to be idle */
    MESH_OP_IDLE,     /* it starts no work */
    MESH_OP_CARD,     /* the same, and its reply has an agent card */
    MESH_OP_MALFORMED
} mesh_op_t;

typedef struct {
    mesh_str_t method;
    mesh_str_t target;  /* as it was sent */
    mesh_str_t path;    /* normalized, and perhaps rewritten */
    mesh_str_t version; /* its A2A-Version header */
} mesh_request_t;

/* What a request says of itself.  Its texts are literals, or in its body. */
typedef struct {
    mesh_op_t op;
    unsigned  form; /* the protocol's own: which binding, and which version */
    bool      streams; /* its client expects events */

    mesh_str_t name;  /* of a known operation, such as "tools/call" */
    mesh_str_t id;    /* of JSON-RPC, as written; or empty */
    mesh_str_t tool;  /* a JSON string, as written; or empty */
    mesh_str_t fault; /* a phrase that says why it is malformed */

    /* Where the handoff lies, for the protocol's own use. */
    mesh_json_value_t input;

    /* Parts of the request that the protocol needs again, to answer it. */
    mesh_str_t essence[MESH_ENVELOPE_ESSENCE];
} mesh_envelope_t;

/* Of a reply that the gateway writes. */
typedef struct {
    unsigned   status;
    mesh_str_t type; /* a literal */
} mesh_answer_t;

/*
 * All that write append to "out".  In a "reply", which is any bytes, "events"
 * says that it is a whole event stream.
 */
typedef struct {
    mesh_dialect_t dialect;
    const char    *name;

    /* What to scan a request's body for; NULL if memory runs out. */
    const mesh_json_fields_t *(*fields)(mesh_arena_t *arena);

    /* "scan" is finished, well or not, or NULL if the body is too large. */
    void (*open)(const mesh_request_t *request, const mesh_json_scan_t *scan,
                 mesh_envelope_t *envelope);

    /* The JSON that rules read: a part of the body, or else all of "out". */
    mesh_str_t (*handoff)(const mesh_envelope_t *envelope, mesh_buf_t *out);

    /* The body, with a "_rerun_context"; false if it has no place for one. */
    bool (*amend)(const mesh_envelope_t *envelope, mesh_str_t body,
                  mesh_str_t context, mesh_buf_t *out);

    /* The body, with that object as its handoff; false if it cannot be. */
    bool (*correct)(const mesh_envelope_t *envelope, mesh_str_t body,
                    mesh_json_value_t handoff, mesh_buf_t *out);

    /* What "yields" is checked against; false if the work is not done yet. */
    bool (*output)(mesh_str_t reply, bool events, mesh_buf_t *out);

    /* A reply to an earlier request, as one to this; false if it will do. */
    bool (*readdress)(const mesh_envelope_t *envelope, mesh_str_t reply,
                      bool events, mesh_buf_t *out);

    mesh_answer_t (*refuse)(const mesh_envelope_t *envelope,
                            const mesh_problem_t *problem, mesh_buf_t *out);

    /* A success whose output is "json"; "call" serves for any id it needs. */
    mesh_answer_t (*respond)(const mesh_envelope_t *envelope, mesh_str_t json,
                             mesh_str_t call, mesh_buf_t *out);
} mesh_protocol_t;


/* NULL if there is none of that name. */
const mesh_protocol_t *mesh_protocol_find(mesh_str_t name);


#endif /* MESH_WIRE_PROTOCOL_H */
