/*
 * Reads "agent_rules", once every agent is known.
 */

#ifndef MESH_POLICY_RULES_H
#define MESH_POLICY_RULES_H


#include "policy/load.h"


/* Into a mesh_count_t. */
void mesh_rules_read_progress(mesh_load_t *ld, const mesh_pair_t *pair,
                              void *field);

void mesh_rules_link(mesh_load_t *ld);


#endif /* MESH_POLICY_RULES_H */
