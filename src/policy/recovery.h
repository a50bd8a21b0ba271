/*
 * What follows when a call fails: retries, timeouts, contracts and letters.
 */

#ifndef MESH_POLICY_RECOVERY_H
#define MESH_POLICY_RECOVERY_H


#include "policy/load.h"


/* Gives the draft its defaults, before the file is read. */
void mesh_recovery_preset(mesh_file_draft_t *file);

/* Into the agent that a mesh_agent_t * points to. */
void mesh_recovery_read_statuses(mesh_load_t *ld, const mesh_pair_t *pair,
                                 void *field);

void mesh_recovery_link(mesh_load_t *ld);


#endif /* MESH_POLICY_RECOVERY_H */
