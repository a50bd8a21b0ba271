/*
 * Reads "manager.escalation.targets".
 */

#ifndef MESH_POLICY_TARGET_H
#define MESH_POLICY_TARGET_H


#include "policy/load.h"


void mesh_target_read_all(mesh_load_t *ld, const mesh_pair_t *pair, void *file);
void mesh_target_read_method(mesh_load_t *ld, const mesh_pair_t *pair,
                             void *field);
void mesh_target_refuse_inline(mesh_load_t *ld, const mesh_pair_t *pair,
                               void *draft);


#endif /* MESH_POLICY_TARGET_H */
