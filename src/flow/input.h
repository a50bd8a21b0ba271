/*
 * Kept inputs: the last request to an agent in a session, for a rerun.
 */

#ifndef MESH_FLOW_INPUT_H
#define MESH_FLOW_INPUT_H


#include "flow/flow.h"


/* "about" names the call.  It replaces the agent's input before it. */
void mesh_input_keep(mesh_flow_t *flow, const mesh_event_t *about,
                     mesh_str_t parcel);

/* Appends to "memory", into which "about" and "parcel" then point. */
bool mesh_input_get(mesh_txn_t *txn, mesh_str_t session, mesh_str_t agent,
                    mesh_buf_t *memory, mesh_event_t *about,
                    mesh_str_t *parcel);


#endif /* MESH_FLOW_INPUT_H */
