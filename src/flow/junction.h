/*
 * Junctions: the steps of an entry's run that wait, under "wait_for", for what
 * several agents bring.  Each is one round of its agent's join.
 */

#ifndef MESH_FLOW_JUNCTION_H
#define MESH_FLOW_JUNCTION_H


#include "flow/course.h"


/* Whether an edge from that step to the agent is an arrival at a join. */
bool mesh_junction_awaits(const mesh_course_t *course, const mesh_agent_t *to,
                          const mesh_stint_t *from);

/* Returns false if it is late. */
bool mesh_junction_arrive(mesh_course_t *course, const mesh_agent_t *to,
                          const mesh_stint_t *from);

/* Makes ready, or fails, those that have nothing more to wait for. */
void mesh_junction_review(mesh_course_t *course);


#endif /* MESH_FLOW_JUNCTION_H */
