/*
 * What a session has seen of its calls' ends: which agents have succeeded, and
 * how many calls have failed.  It is kept only if the policy asks.
 */

#ifndef MESH_CORE_TRACK_H
#define MESH_CORE_TRACK_H


#include "core/session.h"
#include "policy/policy.h"


/* Stores keep the keys that these give: they cannot change. */
#define MESH_TRACK_AGENTS UINT64_C(0x545241434b01) /* that have succeeded */
#define MESH_TRACK_ERRORS UINT64_C(0x545241434b02)
#define MESH_TRACK_SEED   UINT64_C(0x545241434b03)


/* Whether the end of a call may need new counters; "people" may be NULL. */
static inline bool
mesh_track_wants(const mesh_people_t *people, mesh_code_t code)
{
    return people != NULL
           && (code == MESH_OK ? people->progress
                               : people->max_errors != MESH_UNLIMITED);
}


/* Of the counter that says whether the agent has succeeded. */
uint64_t mesh_track_key(mesh_str_t agent);

/* Both need room for their counters.  The second is true once, at the limit. */
void mesh_track_succeed(mesh_session_t *session, const mesh_people_t *people,
                        mesh_str_t agent);
bool mesh_track_fail(mesh_session_t *session, const mesh_people_t *people);

/* The agents other than this one that have succeeded. */
uint32_t mesh_track_others(const mesh_session_t *session,
                           const mesh_agent_t   *agent);


#endif /* MESH_CORE_TRACK_H */
