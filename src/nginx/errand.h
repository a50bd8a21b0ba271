/*
 * An errand: a step that no request waits for.  It gets what the step lacks, a
 * row or the cluster's word, but does not wait for room.
 */

#ifndef NGX_MESH_ERRAND_H
#define NGX_MESH_ERRAND_H


#include "nginx/deal.h"
#include "nginx/job.h"


typedef struct ngx_mesh_errand_s ngx_mesh_errand_t;

struct ngx_mesh_errand_s {
    ngx_mesh_main_conf_t *mmcf;
    mesh_str_t            session; /* whose row it may need */
    mesh_step_t           step;
    ngx_flag_t            observes;
    ngx_mesh_deal_t      *deal; /* one that it takes over; or NULL */

    const mesh_plan_t *over; /* for ngx_mesh_deal_close() */

    /* Under the zone's lock. */
    mesh_step_rc_t (*take)(ngx_mesh_errand_t *errand, mesh_state_t *state);

    /* With what the step said last.  It may free the errand, or start it. */
    void (*done)(ngx_mesh_errand_t *errand, mesh_step_rc_t rc);

    void *data;

    ngx_event_t     event;
    ngx_mesh_job_t *load;
};


/* "done" is called exactly once, perhaps from within. */
void ngx_mesh_errand_start(ngx_mesh_errand_t *errand);


#endif /* NGX_MESH_ERRAND_H */
