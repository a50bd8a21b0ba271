/*
 * What every step does: copy a scene out of the zone, for the core to change,
 * and put it back with its events.  Private to this folder.
 */

#ifndef MESH_STATE_WORK_H
#define MESH_STATE_WORK_H


#include "state/layout.h"


typedef struct {
    mesh_state_t      *state;
    mesh_step_t       *step;
    uint32_t           slot;   /* of the session; 0 if it is not in the zone */
    mesh_agent_slot_t *holder; /* of the breaker */
    bool               room;   /* for the session, and for it to grow */
    uint64_t           snapshot; /* in the ring, past a record with no event */
    mesh_scene_t       scene;
} mesh_work_t;


void mesh_work_begin(mesh_work_t *work, mesh_state_t *state, mesh_step_t *step);

void mesh_work_get_breaker(mesh_work_t *work, uint64_t key);

/* Finds it in the zone or, if it may be "stored", in the step's row. */
mesh_step_rc_t mesh_work_get_session(mesh_work_t *work, bool stored);

/* Takes a session that has ended out of the scene. */
mesh_step_rc_t mesh_work_age_session(mesh_work_t *work, bool stored);

bool mesh_work_lacks_quotes(const mesh_work_t *work);

/* Puts all of the scene's events or none; only urgent ones may use "spare". */
bool mesh_work_put_events(mesh_work_t *work, size_t spare);

/* Likewise, but counts them as lost if there is no room. */
void mesh_work_record(mesh_work_t *work, size_t spare);

/* Writes the scene back, after its events have been put or given up. */
void mesh_work_put_scene(mesh_work_t *work);


#endif /* MESH_STATE_WORK_H */
