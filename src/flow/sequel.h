/*
 * What follows from a decision, be it a person's or a deadline's.
 */

#ifndef MESH_FLOW_SEQUEL_H
#define MESH_FLOW_SEQUEL_H


#include "flow/dossier.h"


/* Decides and saves an open item that has its handoff and its parcel. */
void mesh_sequel_decide(mesh_flow_t *flow, mesh_dossier_t *dossier,
                        mesh_item_state_t         state,
                        const mesh_item_answer_t *answer);


#endif /* MESH_FLOW_SEQUEL_H */
