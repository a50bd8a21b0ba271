/*
 * Escalations: from an event to a row of the outbox for each target, or into
 * the summary of a storm.
 */

#ifndef MESH_FLOW_ESCALATION_H
#define MESH_FLOW_ESCALATION_H


#include "flow/flow.h"


#define MESH_STORM_AFTER  5 /* for one agent and reason, in a window */
#define MESH_STORM_WINDOW MESH_MINUTE


void mesh_escalation_raise(mesh_flow_t *flow, uint64_t id,
                           const mesh_event_t *event, mesh_str_t quotes);

/* Ends the window of a storm that is due. */
void mesh_escalation_calm(mesh_flow_t *flow, mesh_str_t storm);


#endif /* MESH_FLOW_ESCALATION_H */
