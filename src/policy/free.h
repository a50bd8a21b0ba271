/*
 * An agent's "free" list: requests that are neither counted nor judged.
 */

#ifndef MESH_POLICY_FREE_H
#define MESH_POLICY_FREE_H


#include "policy/load.h"


void mesh_free_read(mesh_load_t *ld, const mesh_pair_t *pair, void *draft);


#endif /* MESH_POLICY_FREE_H */
