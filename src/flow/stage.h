/*
 * Stages: how a step is handed out to a worker, and how it comes back.
 */

#ifndef MESH_FLOW_STAGE_H
#define MESH_FLOW_STAGE_H


#include "flow/course.h"


/* Hands out the steps that are ready, as far as there is room for them. */
void mesh_stage_hand_out(mesh_course_t *course);

/* Takes a step back from its holder. */
void mesh_stage_release(mesh_course_t *course, mesh_stint_t *stint);

/* Ends a step, or has it wait or be sent again, unless the result is stale. */
void mesh_stage_end(mesh_course_t *course, const mesh_stage_result_t *result);

/* Has it sent again after a pause; in the end it fails as it last did. */
void mesh_stage_delay(mesh_course_t *course, mesh_stint_t *stint);

/* An entry's call has been admitted, in that turn or, if 0, in the latest. */
void mesh_stage_enter(mesh_course_t *course, uint32_t turn);

/* The first run that waits for a worker with room; 0 if none does. */
uint64_t mesh_stage_first_in_line(mesh_txn_t *txn);

/* Has that line attended to, now or after a pause. */
void mesh_stage_call_line(mesh_flow_t *flow, bool pause);

bool mesh_stage_has_room(mesh_flow_t *flow);


#endif /* MESH_FLOW_STAGE_H */
