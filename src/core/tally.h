/*
 * What a session has seen of its calls' ends: which agents have succeeded, and
 * how many calls have failed.  It is kept only if the policy asks.
 */

#ifndef MESH_CORE_TALLY_H
#define MESH_CORE_TALLY_H


#include "core/session.h"
#include "policy/policy.h"


/* The agents other than this one that have succeeded. */
uint32_t mesh_tally_others(const mesh_session_t *session,
                           const mesh_agent_t   *agent);


#endif /* MESH_CORE_TALLY_H */
