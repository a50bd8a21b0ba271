/*
 * The "fallback" of an agent: the steps that are tried when it cannot answer.
 */

#ifndef MESH_POLICY_FALLBACK_H
#define MESH_POLICY_FALLBACK_H


#include "policy/load.h"


/* Into a mesh_agent_draft_t. */
void mesh_fallback_read_all(mesh_load_t *ld, const mesh_pair_t *pair,
                            void *draft);

/* Each adds a step to a mesh_fallbacks_draft_t. */
void mesh_fallback_read_agent(mesh_load_t *ld, const mesh_pair_t *pair,
                              void *steps);
void mesh_fallback_read_response(mesh_load_t *ld, const mesh_pair_t *pair,
                                 void *steps);
void mesh_fallback_read_defer(mesh_load_t *ld, const mesh_pair_t *pair,
                              void *steps);

/* Keeps the steps that can work, once the rest of the recovery is known. */
void mesh_fallback_link(mesh_load_t *ld, const mesh_agent_draft_t *draft);


#endif /* MESH_POLICY_FALLBACK_H */
