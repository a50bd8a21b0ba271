/*
 * Reads "agents": a map from names to agents, or a list of them.
 */

#ifndef MESH_POLICY_AGENT_H
#define MESH_POLICY_AGENT_H


#include "policy/load.h"


void mesh_agent_read_all(mesh_load_t *ld, const mesh_pair_t *pair, void *file);
void mesh_agent_read_type(mesh_load_t *ld, const mesh_pair_t *pair,
                          void *draft);


#endif /* MESH_POLICY_AGENT_H */
