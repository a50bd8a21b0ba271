/*
 * The model's sway over a run: what it is asked, and the steps that its counsel
 * adds.  Nothing that is already there waits for it, or changes by it.
 */

#ifndef MESH_FLOW_SWAY_H
#define MESH_FLOW_SWAY_H


#include "flow/advice.h"
#include "flow/course.h"


/* Asks about a step that has just ended so, if that is a case for the model. */
void mesh_sway_ask(mesh_course_t *course, mesh_stint_t *stint,
                   const mesh_stage_result_t *result, mesh_str_t chosen);

/* "counsel" may be NULL, for none. */
void mesh_sway_apply(mesh_course_t *course, uint32_t leg,
                     const mesh_counsel_t *counsel);

/* The number of the step whose call it repeats, and so whose key it has. */
uint32_t mesh_sway_original(const mesh_course_t *course,
                            const mesh_stint_t  *stint);

/* Whether it is a retry of a call whose dead letter an operator has taken. */
bool mesh_sway_is_overruled(const mesh_course_t *course,
                            const mesh_stint_t  *stint);

/* For a step that was taken, or has a letter: it replaces what it retries. */
void mesh_sway_supersede(const mesh_course_t *course,
                         const mesh_stint_t  *stint);


#endif /* MESH_FLOW_SWAY_H */
