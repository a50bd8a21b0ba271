/*
 * The end of an admitted call: whether it failed, whose fault that is, and
 * what follows for the breaker.
 */

#ifndef MESH_CORE_JUDGE_H
#define MESH_CORE_JUDGE_H


#include "core/admit.h"


typedef struct {
    mesh_code_t code; /* MESH_OK for a success */
    uint16_t    status;
    bool        unheard; /* a cache answered, which proves nothing */

    /* Needed only where the code blames the agent. */
    const mesh_breaker_conf_t *breaker;
    bool                       escalates;
} mesh_outcome_t;

/* What is kept of a call while it is in flight. */
typedef struct {
    mesh_msec_t started;  /* monotonic */
    uint32_t    epoch;    /* the breaker's, at admission */
    int32_t     children; /* its own calls that are in flight */
    bool        excused;  /* one of its own calls was refused, or failed */
} mesh_flight_t;


/* The code of a whole reply that the agent itself gave. */
mesh_code_t mesh_judge_status(unsigned status);

void mesh_judge_settle(const mesh_event_t *subject, const mesh_flight_t *flight,
                       const mesh_outcome_t *outcome, mesh_scene_t *scene);

/* The agent has accepted a call that may last long, such as a WebSocket. */
void mesh_judge_vouch(const mesh_event_t *subject, const mesh_flight_t *flight,
                      mesh_scene_t *scene);


#endif /* MESH_CORE_JUDGE_H */
