/*
 * Turns: which of a session's questions are open, under human_input_rules.
 */

#ifndef MESH_FLOW_TURN_H
#define MESH_FLOW_TURN_H


#include "flow/dossier.h"


/*
 * Counts a new question, which it may set WAITING, and returns NULL; or else
 * why it is refused, as a phrase.
 */
const char *mesh_turn_take(mesh_flow_t *flow, mesh_dossier_t *question);

/* Opens the waiting questions whose turn has come. */
void mesh_turn_pass(mesh_flow_t *flow, mesh_str_t session);


#endif /* MESH_FLOW_TURN_H */
