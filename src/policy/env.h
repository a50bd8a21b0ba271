/*
 * ${VAR} and ${VAR:default} in a value.  What a variable holds is text: it is
 * not read as YAML, not expanded in its turn, and never shown in a message.
 */

#ifndef MESH_POLICY_ENV_H
#define MESH_POLICY_ENV_H


#include "policy/load.h"


/* Gives a scalar's text, which lasts as long as the load; false is noted. */
bool mesh_env_expand(mesh_load_t *ld, const mesh_node_t *node,
                     mesh_str_t *text);


#endif /* MESH_POLICY_ENV_H */
