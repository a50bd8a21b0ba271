/*
 * The circuit breaker.  A zeroed one is closed.  Times are monotonic.
 *
 * Every opening and closing starts a new epoch, and a call is judged only in
 * the epoch that admitted it, so a late reply changes nothing.
 */

#ifndef MESH_CORE_BREAKER_H
#define MESH_CORE_BREAKER_H


#include "policy/policy.h"


#define MESH_BREAKER_MIN_LEASE (10 * MESH_SECOND)


typedef enum {
    MESH_BREAKER_CLOSED = 0,
    MESH_BREAKER_OPEN,
    MESH_BREAKER_HALF_OPEN
} mesh_breaker_state_t;

typedef enum {
    MESH_BREAKER_SAME = 0,
    MESH_BREAKER_TRIPPED,
    MESH_BREAKER_REOPENED,
    MESH_BREAKER_RECOVERED
} mesh_breaker_change_t;

typedef struct {
    mesh_msec_t opened;
    mesh_msec_t lease; /* when the probe's lease ends */
    uint64_t    probe; /* the call that holds it, or 0 */
    uint32_t    epoch;
    uint32_t    failures; /* in a row */
    bool        open;
    bool        forced;
    bool observed; /* calls in observe mode opened it, so it binds nobody */
} mesh_breaker_t;


mesh_breaker_state_t mesh_breaker_state(const mesh_breaker_t      *breaker,
                                        const mesh_breaker_conf_t *conf,
                                        mesh_msec_t                now);

mesh_str_t mesh_breaker_state_name(mesh_breaker_state_t state);

/* Whole seconds until it may admit a call; 0 if it would now. */
uint32_t mesh_breaker_wait(const mesh_breaker_t      *breaker,
                           const mesh_breaker_conf_t *conf, mesh_msec_t now);

/* Notes a call that it admits, which is the probe if the breaker is open. */
void mesh_breaker_admit(mesh_breaker_t            *breaker,
                        const mesh_breaker_conf_t *conf, uint64_t call,
                        mesh_msec_t now);

mesh_breaker_change_t mesh_breaker_succeed(mesh_breaker_t *breaker,
                                           uint32_t        epoch);

mesh_breaker_change_t mesh_breaker_fail(mesh_breaker_t            *breaker,
                                        const mesh_breaker_conf_t *conf,
                                        uint32_t epoch, mesh_msec_t now);

/* For a call that proved nothing: if it was the probe, another may be. */
void mesh_breaker_release(mesh_breaker_t *breaker, uint64_t call);

void mesh_breaker_force(mesh_breaker_t *breaker, mesh_msec_t now);
void mesh_breaker_reset(mesh_breaker_t *breaker);


#endif /* MESH_CORE_BREAKER_H */
