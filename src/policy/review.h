/*
 * Gives each agent its screen: its "review", the pauses that LeafMesh's rules
 * imply, or the question that a call to a person is.
 */

#ifndef MESH_POLICY_REVIEW_H
#define MESH_POLICY_REVIEW_H


#include "policy/load.h"


/* Into a mesh_item_kind_t and a double. */
void mesh_review_read_pattern(mesh_load_t *ld, const mesh_pair_t *pair,
                              void *field);
void mesh_review_read_sample(mesh_load_t *ld, const mesh_pair_t *pair,
                             void *field);

/* After mesh_rules_link(). */
void mesh_review_link(mesh_load_t *ld);


#endif /* MESH_POLICY_REVIEW_H */
