/*
 * A rehearsal: how a call would fare as the first of its kind in a new session.
 * It takes the steps of a real admission, on a state of its own.
 */

#ifndef MESH_CORE_REHEARSAL_H
#define MESH_CORE_REHEARSAL_H


#include "core/admit.h"


typedef struct {
    mesh_str_t from; /* empty for an entry call */
    mesh_str_t to;
    mesh_str_t body;

    /* Of the agent that is called; zeroed, it is well and idle. */
    mesh_breaker_t breaker;
    mesh_vitals_t  vitals;
    uint32_t       in_flight;
    mesh_now_t     now;
} mesh_rehearsal_t;


/* Adds the verdict, and all that led to it, as a JSON object. */
void mesh_rehearsal_run(const mesh_policy_t    *policy,
                        const mesh_rehearsal_t *call, mesh_buf_t *out);


#endif /* MESH_CORE_REHEARSAL_H */
