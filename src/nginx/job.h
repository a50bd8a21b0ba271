/*
 * A job: work on the store that one of the worker's two threads does for the
 * event loop.  It owns all that it reads, as its request may end before it
 * does.
 */

#ifndef NGX_MESH_JOB_H
#define NGX_MESH_JOB_H


#include "nginx/module.h"

#include "flow/scribe.h"


typedef struct ngx_mesh_job_s ngx_mesh_job_t;

typedef void (*ngx_mesh_job_pt)(ngx_mesh_job_t *job);

struct ngx_mesh_job_s {
    mesh_task_t task; /* "run" is set in a job for the writer */
    ngx_queue_t queue;

    /* In the reader.  Without a store, "txn" has failed already. */
    void (*run)(ngx_mesh_job_t *job, mesh_txn_t *txn);

    /* In the event loop. */
    ngx_mesh_job_pt free;
    ngx_mesh_job_pt send; /* of one that finds its own way, and then finishes */
    ngx_mesh_job_pt then; /* once, in place of finishing, when it has run */

    ngx_event_t *done; /* posted when it has run; NULL to free it instead */
    ngx_flag_t   busy;

    /* Of a job for the writer. */
    size_t     size;     /* about what it writes */
    ngx_flag_t stubborn; /* it is tried until the store takes it */
    int        error;    /* why nothing of it was committed */
};


/* Starts a job.  One that nobody waits for may be freed from within. */
void ngx_mesh_job_post(ngx_mesh_job_t *job);

/* Gives it to the thread that it is for, whatever its "send". */
void ngx_mesh_job_run(ngx_mesh_job_t *job);

/* Frees a job, now or when it has run. */
void ngx_mesh_job_drop(ngx_mesh_job_t *job);

/* A thread has given the job back. */
void ngx_mesh_job_finish(ngx_mesh_job_t *job);


#endif /* NGX_MESH_JOB_H */
