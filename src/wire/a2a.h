/*
 * A2A 0.3 and 1.0, over JSON-RPC and REST.
 */

#ifndef MESH_WIRE_A2A_H
#define MESH_WIRE_A2A_H


#include "wire/protocol.h"


/* The bits of an envelope's form. */
#define MESH_A2A_REST   0x01U
#define MESH_A2A_V03    0x02U
#define MESH_A2A_NESTED 0x04U /* its parts are "content", with "data.data" */
#define MESH_A2A_TEXT   0x08U /* its input is a text part's */


/* An envelope's essence. */
enum {
    MESH_A2A_OPERATION = 0,
    MESH_A2A_PARTS,
    MESH_A2A_CONTEXT,
    MESH_A2A_TASK
};

/* The first of each kind, among parts. */
typedef struct {
    mesh_json_value_t data;
    mesh_json_value_t text;
} mesh_a2a_parts_t;


extern const mesh_protocol_t mesh_a2a_protocol;


/*
 * What a REST path names, with its name and whether it streams; false if it is
 * no route of A2A.  An idle one is so only if the body agrees.
 */
bool mesh_a2a_route_find(const mesh_request_t *request,
                         mesh_envelope_t      *envelope);

/* Adds to what is found, and returns a fault or NULL. */
const char *mesh_a2a_message_find(mesh_json_value_t parts,
                                  mesh_a2a_parts_t *found);

void mesh_a2a_message_open(mesh_json_value_t message,
                           mesh_envelope_t  *envelope);

mesh_str_t mesh_a2a_message_handoff(const mesh_envelope_t *envelope,
                                    mesh_buf_t            *out);

bool mesh_a2a_message_amend(const mesh_envelope_t *envelope, mesh_str_t body,
                            mesh_str_t context, mesh_buf_t *out);

bool mesh_a2a_message_correct(const mesh_envelope_t *envelope, mesh_str_t body,
                              mesh_json_value_t handoff, mesh_buf_t *out);

/* A blocking send over JSON-RPC, in 0.3 if "old", with one part. */
void mesh_a2a_send_write(bool old, mesh_str_t id, mesh_str_t payload,
                         mesh_buf_t *out);

bool mesh_a2a_reply_output(mesh_str_t reply, bool events, mesh_buf_t *out);

mesh_answer_t mesh_a2a_reply_refuse(const mesh_envelope_t *envelope,
                                    const mesh_problem_t  *problem,
                                    mesh_buf_t            *out);

mesh_answer_t mesh_a2a_reply_respond(const mesh_envelope_t *envelope,
                                     mesh_str_t json, mesh_str_t call,
                                     mesh_buf_t *out);


#endif /* MESH_WIRE_A2A_H */
