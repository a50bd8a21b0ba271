/*
 * Reads "manager.escalation.targets".
 */

#ifndef MESH_POLICY_TARGET_H
#define MESH_POLICY_TARGET_H


#include "policy/load.h"


#define MESH_TARGET_MAX_URL 512


void mesh_target_read_all(mesh_load_t *ld, const mesh_pair_t *pair, void *file);
void mesh_target_read_method(mesh_load_t *ld, const mesh_pair_t *pair,
                             void *field);
void mesh_target_refuse_inline(mesh_load_t *ld, const mesh_pair_t *pair,
                               void *draft);

/* Into a mesh_target_filter_t. */
void mesh_target_read_priorities(mesh_load_t *ld, const mesh_pair_t *pair,
                                 void *field);
void mesh_target_read_skills(mesh_load_t *ld, const mesh_pair_t *pair,
                             void *field);
void mesh_target_read_tiers(mesh_load_t *ld, const mesh_pair_t *pair,
                            void *field);

/* Into a mesh_str_t: where the links in escalations lead. */
void mesh_target_read_console(mesh_load_t *ld, const mesh_pair_t *pair,
                              void *field);

/* Once the agents are known. */
void mesh_target_link(mesh_load_t *ld);


#endif /* MESH_POLICY_TARGET_H */
