/*
 * The merit of a route: the outcomes of its last calls, the rate that they
 * give, and when a route that is dropped gets a trial.
 */

#ifndef MESH_CORE_MERIT_H
#define MESH_CORE_MERIT_H


#include "core/event.h"
#include "policy/policy.h"


#define MESH_MERIT_MARKS 1000 /* the largest memory_size */
#define MESH_MERIT_FULL  4    /* the worth of a success, in quarters */
#define MESH_MERIT_TRIAL 10   /* every such dispatch tries a dropped route */


/* One outcome.  Stores keep the layout of this, and of a merit. */
typedef struct {
    uint32_t time;      /* in seconds */
    uint32_t call : 29; /* the low bits of its id, which is random */
    uint32_t worth : 3;
} mesh_merit_mark_t;

typedef struct {
    uint16_t n;
    uint8_t  skipped; /* dispatches, since its last trial */
    uint8_t  trying;  /* the next outcome is a trial's */

    mesh_merit_mark_t marks[MESH_MERIT_MARKS]; /* oldest first */
} mesh_merit_t;

typedef struct {
    double      rate; /* in whole thousandths; 0 without samples */
    uint32_t    samples;
    mesh_msec_t updated;
    bool        poor; /* enough so to be dropped */
} mesh_standing_t;


/* Returns false if the end of this call says nothing of its route. */
bool mesh_merit_mark(const mesh_event_t *end, mesh_merit_mark_t *mark);

/* The oldest make way, so that at most "size" are left. */
void mesh_merit_add(mesh_merit_t *merit, mesh_merit_mark_t mark, size_t size);

/* Returns false if the call is not remembered. */
bool mesh_merit_amend(mesh_merit_t *merit, uint64_t call, unsigned worth);

mesh_standing_t mesh_merit_weigh(const mesh_merit_t    *merit,
                                 const mesh_learning_t *learning,
                                 mesh_msec_t            wall);

/* Counts a dispatch that would drop the route; true if it is to try it. */
bool mesh_merit_try(mesh_merit_t *merit);

/* Whether the route is kept whatever its rate: others would wait in vain. */
bool mesh_merit_is_exempt(const mesh_policy_t *policy, const mesh_agent_t *from,
                          const mesh_agent_t *to);


#endif /* MESH_CORE_MERIT_H */
