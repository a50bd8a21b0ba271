/*
 * Branching: from a step's output to the steps that follow it.
 */

#ifndef MESH_FLOW_BRANCH_H
#define MESH_FLOW_BRANCH_H


#include "flow/course.h"


/*
 * Ends a step that has its speaker as a success, and adds its successors; or
 * fails it, if there is no room for them.  "chosen" gets their agents' names,
 * each with a NUL after it.
 */
void mesh_branch_out(mesh_course_t *course, mesh_stint_t *stint,
                     mesh_str_t output, mesh_buf_t *chosen);

/* Whether its output is sent on: a dispatch has only one level. */
bool mesh_branch_routes(const mesh_course_t *course, const mesh_stint_t *stint);


#endif /* MESH_FLOW_BRANCH_H */
