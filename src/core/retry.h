/*
 * What follows an attempt that failed: another one, or giving up.  The retries
 * of an agent are a budget of the session, so nested calls cannot multiply
 * them.
 */

#ifndef MESH_CORE_RETRY_H
#define MESH_CORE_RETRY_H


#include "core/judge.h"


/* The keys of an agent's two counters.  Stores keep them. */
#define mesh_retry_spent_key(agent)  ((agent)->key ^ UINT64_C(0x5245545259))
#define mesh_retry_failed_key(agent) ((agent)->key ^ UINT64_C(0x4641494c4544))


/* Changes the session and the flight if there is to be another attempt. */
void mesh_retry_rule(const mesh_outcome_t *outcome, mesh_flight_t *flight,
                     mesh_scene_t *scene, mesh_ruling_t *ruling);

/* Whole seconds for which the session may not call an agent that failed it. */
uint32_t mesh_retry_wait(const mesh_scene_t *scene, const mesh_agent_t *agent,
                         uint32_t turn);


#endif /* MESH_CORE_RETRY_H */
