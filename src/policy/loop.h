/*
 * Warns of loops in which no edge has "max_traversals": one warning, naming one
 * cycle, for each group of agents that can all reach each other that way.
 */

#ifndef MESH_POLICY_LOOP_H
#define MESH_POLICY_LOOP_H


#include "policy/load.h"


void mesh_loop_find(mesh_load_t *ld);


#endif /* MESH_POLICY_LOOP_H */
