/*
 * Rollbacks: undoing a session's deeds, the finished calls to agents that have
 * "compensate", one at a time and the latest first.
 */

#ifndef MESH_FLOW_ROLLBACK_H
#define MESH_FLOW_ROLLBACK_H


#include "flow/flow.h"


/* Of the deeds of a session, or of one turn. */
typedef struct {
    uint32_t standing; /* nobody has asked to undo them */
    uint32_t pending;
    uint32_t undone;
    uint32_t failed;
} mesh_rollback_tally_t;


/*
 * Undoes the deeds of one turn, for the run in "about", which has failed.
 * Returns whether there are any: then the run is woken once none is pending.
 */
bool mesh_rollback_begin(mesh_flow_t *flow, const mesh_event_t *about,
                         uint64_t generation, uint32_t turn);

/* "turn" is 0 for all of them. */
mesh_rollback_tally_t mesh_rollback_tally(mesh_txn_t *txn, mesh_str_t session,
                                          uint64_t generation, uint32_t turn);


#endif /* MESH_FLOW_ROLLBACK_H */
