#include "core/track.h"


uint64_t
mesh_track_key(mesh_str_t agent)
{
    return mesh_str_hash(agent, MESH_TRACK_SEED) | 2;
}


void
mesh_track_succeed(mesh_session_t *session, const mesh_people_t *people,
                   mesh_str_t agent)
{
    uint32_t agents;
    uint64_t key;

    key = mesh_track_key(agent);
    agents = mesh_session_count(session, MESH_TRACK_AGENTS, 0);

    /* one more than any rule needs is enough, whichever agent is called */

    if (agents <= people->max_progress
        && mesh_session_count(session, key, 0) == 0
        && session->head.ncounters + 2 <= MESH_SESSION_COUNTERS)
    {
        mesh_session_set(session, key, 0, 1);
        mesh_session_set(session, MESH_TRACK_AGENTS, 0, agents + 1);
    }
}


bool
mesh_track_fail(mesh_session_t *session, const mesh_people_t *people)
{
    uint32_t errors;

    if (session->head.flags & MESH_SESSION_ERRING) {
        return false;
    }

    errors = mesh_session_count(session, MESH_TRACK_ERRORS, 0) + 1;

    if (errors < people->max_errors) {
        mesh_session_set(session, MESH_TRACK_ERRORS, 0, errors);
        return false;
    }

    session->head.flags |= MESH_SESSION_ERRING;

    return true;
}


uint32_t
mesh_track_others(const mesh_session_t *session, const mesh_agent_t *agent)
{
    return mesh_session_count(session, MESH_TRACK_AGENTS, 0)
           - mesh_session_count(session, mesh_track_key(agent->name), 0);
}
