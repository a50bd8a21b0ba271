/*
 * The job that reads what the store has of a session, for a step that lacks it.
 */

#ifndef NGX_MESH_LOAD_H
#define NGX_MESH_LOAD_H


#include "nginx/job.h"


/* For the reader; NULL if memory runs out. */
ngx_mesh_job_t *ngx_mesh_load_create(mesh_str_t session, ngx_log_t *log);

/* The step points into the job, unless that has failed and this is false. */
ngx_flag_t ngx_mesh_load_supply(ngx_mesh_job_t *job, mesh_step_t *step);


#endif /* NGX_MESH_LOAD_H */
