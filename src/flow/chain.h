/*
 * An agent chain: who called whom on the way to a call, first to last.  Each
 * name follows a byte with its length, and stores keep it so.
 */

#ifndef MESH_FLOW_CHAIN_H
#define MESH_FLOW_CHAIN_H


#include "flow/flow.h"


#define MESH_CHAIN_MAX 128 /* names; of a longer one, the end is told */


/* Appends the chain of an event's call, as far as the log knows it. */
void mesh_chain_trace(mesh_flow_t *flow, const mesh_event_t *event,
                      mesh_buf_t *chain);

/* Takes the first name off a chain.  Returns false at its end. */
bool mesh_chain_next(mesh_str_t *chain, mesh_str_t *name);


#endif /* MESH_FLOW_CHAIN_H */
