/*
 * Suspense: steps that wait for a person, because a review or a question is in
 * their way, their session is halted, or nobody knows whether their agent has
 * acted.
 */

#ifndef MESH_FLOW_SUSPENSE_H
#define MESH_FLOW_SUSPENSE_H


#include "flow/course.h"


/* The step has come back unsent, to wait for that item. */
void mesh_suspense_wait(mesh_course_t *course, mesh_stint_t *stint,
                        uint32_t item);

/* Has a step that was refused wait for a resume, if one would let it pass. */
bool mesh_suspense_halt(mesh_course_t *course, mesh_stint_t *stint,
                        const mesh_stage_result_t *result);

/* It was sent, and how that went will never be known. */
void mesh_suspense_lose(mesh_course_t *course, mesh_stint_t *stint);

/* Acts on the decision that a step waits for, if that has come. */
void mesh_suspense_attend(mesh_course_t *course, mesh_stint_t *stint);

/* Closes the review or the question of a step that will not be sent. */
void mesh_suspense_withdraw(mesh_course_t *course, const mesh_stint_t *stint);

/* When a step that waits for a resume is next to be looked at. */
mesh_msec_t mesh_suspense_due(const mesh_flow_t  *flow,
                              const mesh_stint_t *stint);

/* Makes a step ready, if it waits for a resume. */
void mesh_suspense_release(mesh_stint_t *stint);


#endif /* MESH_FLOW_SUSPENSE_H */
