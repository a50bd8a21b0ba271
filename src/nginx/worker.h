/*
 * A worker's own life: its two threads, the descriptor by which they wake the
 * event loop, and its housekeeping.
 *
 * The threads touch no nginx pool, log or timer, and never take the zone's
 * lock.
 */

#ifndef NGX_MESH_WORKER_H
#define NGX_MESH_WORKER_H


#include "nginx/module.h"

#include <pthread.h>


typedef struct {
    pthread_t       id;
    pthread_mutex_t mutex;
    pthread_cond_t  cond; /* on the monotonic clock */
    ngx_flag_t      started;
    ngx_flag_t      stopping;
} ngx_mesh_thread_t;


ngx_int_t ngx_mesh_worker_init(ngx_cycle_t *cycle);
void      ngx_mesh_worker_exit(ngx_cycle_t *cycle);

/* For any thread: the event loop will collect what the threads have for it. */
void ngx_mesh_worker_wake(void);

ngx_int_t ngx_mesh_worker_spawn(ngx_mesh_thread_t *thread, const char *name,
                                void *(*run)(void *data), ngx_log_t   *log);

/* Sets "stopping", and waits for the thread to return. */
void ngx_mesh_worker_join(ngx_mesh_thread_t *thread);


#endif /* NGX_MESH_WORKER_H */
