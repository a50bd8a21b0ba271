/*
 * The settings of circuit breakers: the mesh's, an agent's own, or shared.
 */

#ifndef MESH_POLICY_CIRCUIT_H
#define MESH_POLICY_CIRCUIT_H


#include "policy/load.h"


/* Gives every agent its breaker. */
void mesh_circuit_link(mesh_load_t *ld);


#endif /* MESH_POLICY_CIRCUIT_H */
