/*
 * Compiles "wait_for": a list of agents, or names with AND, OR and brackets.  A
 * name with "?" after it is optional.
 */

#ifndef MESH_POLICY_JOIN_H
#define MESH_POLICY_JOIN_H


#include "policy/load.h"


/* Returns NULL after noting an error. */
const mesh_join_t *mesh_join_compile(mesh_load_t              *ld,
                                     const mesh_agent_draft_t *draft);


#endif /* MESH_POLICY_JOIN_H */
