/*
 * Reads "agents": a map from names to agents, or a list of them.
 */

#ifndef MESH_POLICY_AGENT_H
#define MESH_POLICY_AGENT_H


#include "policy/load.h"


typedef struct {
    char text[128];
} mesh_hint_t;


void mesh_agent_read_all(mesh_load_t *ld, const mesh_pair_t *pair, void *file);
void mesh_agent_read_type(mesh_load_t *ld, const mesh_pair_t *pair,
                          void *draft);

/* What to do about a name that no agent has. */
mesh_hint_t mesh_agent_hint(const mesh_load_t *ld, mesh_str_t name);

/* The agent that "key" names to take another's calls; NULL after a warning. */
const mesh_agent_t *mesh_agent_stand_in(mesh_load_t *ld, const char *key,
                                        const mesh_text_t  *name,
                                        const mesh_agent_t *original);


#endif /* MESH_POLICY_AGENT_H */
