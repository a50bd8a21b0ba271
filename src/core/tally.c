#include "core/tally.h"


/* Stores keep the keys that these give: they cannot change. */
#define MESH_TALLY_AGENTS 0x74616c6c79000001 /* that have succeeded */
#define MESH_TALLY_ERRORS 0x74616c6c79000002
#define MESH_TALLY_SEED   0x74616c6c79000003


static uint64_t
mesh_tally_key(mesh_str_t agent)
{
    return mesh_str_hash(agent, MESH_TALLY_SEED) | 2;
}


uint32_t
mesh_tally_others(const mesh_session_t *session, const mesh_agent_t *agent)
{
    return mesh_session_count(session, MESH_TALLY_AGENTS, 0)
           - mesh_session_count(session, mesh_tally_key(agent->name), 0);
}
