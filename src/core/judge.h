/*
 * The end of an attempt: whether it failed, whose fault that is, and what
 * follows for the call and for the breaker.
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

    uint32_t attempts; /* so far */
    uint32_t tokens;   /* that this attempt cost */
    bool     budgeted; /* the session keeps count of them */

    const mesh_people_t *people; /* for what else it counts; or NULL */

    /* Without a plan, nothing is done about a failure. */
    const mesh_plan_t *plan;
    uint32_t           turn;
    bool        reached; /* some of the request may have got to the agent */
    bool        again;   /* it can be sent once more */
    bool        persistent;
    bool        forsaken; /* its request is over */
    bool        told;     /* a person was, of the call that it stands in for */
    mesh_msec_t asked;    /* the delay that the agent named, if above zero */
    mesh_str_t  detail;   /* a provider's code, or how a contract was broken */
} mesh_outcome_t;

typedef enum {
    MESH_RULING_OVER = 0, /* the caller gets the reply as it is */
    MESH_RULING_GIVE_UP,
    MESH_RULING_HALT, /* the same, and the session is halted */
    MESH_RULING_RETRY,
    MESH_RULING_REASK /* telling the agent what was wrong with its reply */
} mesh_ruling_action_t;

typedef struct {
    mesh_ruling_action_t action;
    mesh_msec_t          delay;  /* before a retry */
    mesh_code_t          reason; /* to escalate for, if any */
    bool unknown; /* an agent that is not idempotent may have acted */
    bool told;    /* nobody else need tell a person of it */
} mesh_ruling_t;

/* What is kept of a call while it is in flight. */
typedef struct {
    mesh_msec_t  started;  /* monotonic */
    uint32_t     epoch;    /* the breaker's, at admission */
    int32_t      children; /* its own calls that are in flight */
    bool         excused;  /* one of its own calls was refused, or failed */
    bool         acted;    /* an attempt that failed may have had its effect */
    uint16_t     reasks;
    uint32_t     retries;
    mesh_purse_t purse;
} mesh_flight_t;


/* The code of a whole reply that the agent itself gave. */
mesh_code_t mesh_judge_status(unsigned status);

static inline bool
mesh_judge_goes_on(const mesh_ruling_t *ruling)
{
    return ruling->action >= MESH_RULING_RETRY;
}

/* Whether it ends its call with no ruling, and counts against nobody. */
static inline bool
mesh_judge_is_plain(const mesh_outcome_t *outcome)
{
    if (outcome->code == MESH_OK) {
        return true;
    }

    return !mesh_code_info(outcome->code)->blames
           && (outcome->plan == NULL || outcome->forsaken)
           && (outcome->people == NULL || outcome->code == MESH_CALLER_GONE
               || outcome->people->max_errors == MESH_UNLIMITED);
}

/* Ends the call too, unless the ruling is that it goes on. */
void mesh_judge_settle(const mesh_event_t *subject, mesh_flight_t *flight,
                       const mesh_outcome_t *outcome, mesh_scene_t *scene,
                       mesh_ruling_t *ruling);

/* Whether the end of a call says anything of its agent's health. */
bool mesh_judge_reflects(const mesh_flight_t  *flight,
                         const mesh_outcome_t *outcome,
                         const mesh_scene_t   *scene);

/* The agent has accepted a call that may last long, such as a WebSocket. */
void mesh_judge_vouch(const mesh_event_t *subject, const mesh_flight_t *flight,
                      mesh_scene_t *scene);


#endif /* MESH_CORE_JUDGE_H */
