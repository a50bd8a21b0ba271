/*
 * The reader thread, which runs jobs in read transactions of the store.
 */

#ifndef NGX_MESH_READER_H
#define NGX_MESH_READER_H


#include "nginx/module.h"

#include "store/store.h"


typedef struct ngx_mesh_job_s ngx_mesh_job_t;

/* It owns all that it reads, as its request may end before it does. */
struct ngx_mesh_job_s {
    ngx_queue_t queue;

    /* In the thread.  Without a store, "txn" has failed already. */
    void (*run)(ngx_mesh_job_t *job, mesh_txn_t *txn);

    /* In the event loop. */
    void (*free)(ngx_mesh_job_t *job);

    ngx_event_t *done; /* posted when it has run; NULL to free it instead */
    ngx_flag_t   busy;
};


ngx_int_t ngx_mesh_reader_start(ngx_log_t *log);
void      ngx_mesh_reader_stop(void);

/* From the writer, after each attempt to open the store.  Jobs wait for it. */
void ngx_mesh_reader_offer(mesh_store_t *store, int error);

/* A job that a call waits for goes ahead of an operator's. */
void ngx_mesh_reader_post(ngx_mesh_job_t *job, ngx_flag_t first);

/* Frees a job, now or when it has run. */
void ngx_mesh_reader_drop(ngx_mesh_job_t *job);

void ngx_mesh_reader_collect(void);


#endif /* NGX_MESH_READER_H */
