/*
 * Learning mode: how the calls from one agent to another have fared, and which
 * of a dispatch's targets are therefore left out.
 */

#ifndef MESH_FLOW_RATE_H
#define MESH_FLOW_RATE_H


#include "flow/flow.h"


typedef enum {
    MESH_GRADE_CORRECT = 0,
    MESH_GRADE_ACCEPTABLE,
    MESH_GRADE_MISROUTED
} mesh_grade_t;


/* Sets "dropped" for each of the targets whose edges hold; never for all. */
void mesh_rate_choose(mesh_flow_t *flow, const mesh_agent_t *from,
                      const mesh_agent_t *const *targets, size_t n,
                      bool *dropped);

/* Replaces the outcome of the call "about", if that is still remembered. */
void mesh_rate_grade(mesh_flow_t *flow, const mesh_event_t *about,
                     mesh_grade_t grade);


#endif /* MESH_FLOW_RATE_H */
