/*
 * An agent's vitals: what its probes, heartbeats and calls say of its health. A
 * zeroed one is healthy.  Times are monotonic.
 */

#ifndef MESH_CORE_VITALS_H
#define MESH_CORE_VITALS_H


#include "policy/policy.h"


typedef struct {
    bool unhealthy;
} mesh_vitals_t;


/* Whole seconds until it may be worth calling; 0 if it is now. */
uint32_t mesh_vitals_wait(const mesh_vitals_t  *vitals,
                          const mesh_agent_t   *agent,
                          const mesh_healing_t *healing, mesh_msec_t now);

/* Whether its backup takes its work; it is then not worth calling. */
bool mesh_vitals_diverts(const mesh_vitals_t *vitals, const mesh_agent_t *agent,
                         const mesh_healing_t *healing, mesh_msec_t now);

/* Notes a call that succeeded, or that failed by the agent's own fault. */
void mesh_vitals_note(mesh_vitals_t *vitals, bool failed, mesh_msec_t duration,
                      mesh_msec_t now);


#endif /* MESH_CORE_VITALS_H */
