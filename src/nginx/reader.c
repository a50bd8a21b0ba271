#include "nginx/reader.h"
#include "nginx/worker.h"


/* All of it is under the thread's mutex. */

static struct {
    ngx_mesh_thread_t thread;
    ngx_queue_t       urgent;
    ngx_queue_t       waiting;
    ngx_queue_t       finished;
    mesh_store_t     *store;
    int               error; /* why there is no store; 0 before the first try */
} ngx_mesh_reader;


static ngx_mesh_job_t *
ngx_mesh_reader_take(ngx_queue_t *jobs)
{
    ngx_queue_t *q;

    if (ngx_queue_empty(jobs)) {
        return NULL;
    }

    q = ngx_queue_head(jobs);
    ngx_queue_remove(q);

    return ngx_queue_data(q, ngx_mesh_job_t, queue);
}


static void
ngx_mesh_reader_run(ngx_mesh_job_t *job, mesh_store_t *store, int error)
{
    mesh_txn_t txn = { .error = error };

    if (store == NULL) {
        job->run(job, &txn);
        return;
    }

    mesh_store_begin(&txn, store, false);
    job->run(job, &txn);
    (void) mesh_store_end(&txn);
}


static void *
ngx_mesh_reader_cycle(void *data)
{
    int                error;
    mesh_store_t      *store;
    ngx_mesh_job_t    *job;
    ngx_mesh_thread_t *thread;

    thread = &ngx_mesh_reader.thread;

    (void) pthread_mutex_lock(&thread->mutex);

    while (!thread->stopping) {
        store = ngx_mesh_reader.store;
        error = ngx_mesh_reader.error;
        job = NULL;

        if (store != NULL || error != 0) {
            job = ngx_mesh_reader_take(ngx_queue_empty(&ngx_mesh_reader.urgent)
                                           ? &ngx_mesh_reader.waiting
                                           : &ngx_mesh_reader.urgent);
        }

        if (job == NULL) {
            (void) pthread_cond_wait(&thread->cond, &thread->mutex);
            continue;
        }

        (void) pthread_mutex_unlock(&thread->mutex);
        ngx_mesh_reader_run(job, store, error);
        (void) pthread_mutex_lock(&thread->mutex);

        if (ngx_queue_empty(&ngx_mesh_reader.finished)) {
            ngx_mesh_worker_wake();
        }

        ngx_queue_insert_tail(&ngx_mesh_reader.finished, &job->queue);
    }

    (void) pthread_mutex_unlock(&thread->mutex);

    return NULL;
}


ngx_int_t
ngx_mesh_reader_start(ngx_log_t *log)
{
    ngx_queue_init(&ngx_mesh_reader.urgent);
    ngx_queue_init(&ngx_mesh_reader.waiting);
    ngx_queue_init(&ngx_mesh_reader.finished);

    return ngx_mesh_worker_spawn(&ngx_mesh_reader.thread, "mesh reader",
                                 ngx_mesh_reader_cycle, log);
}


void
ngx_mesh_reader_stop(void)
{
    ngx_mesh_worker_join(&ngx_mesh_reader.thread);
}


void
ngx_mesh_reader_offer(mesh_store_t *store, int error)
{
    (void) pthread_mutex_lock(&ngx_mesh_reader.thread.mutex);

    ngx_mesh_reader.store = error ? NULL : store;
    ngx_mesh_reader.error = error;

    (void) pthread_mutex_unlock(&ngx_mesh_reader.thread.mutex);
    (void) pthread_cond_signal(&ngx_mesh_reader.thread.cond);
}


void
ngx_mesh_reader_post(ngx_mesh_job_t *job, ngx_flag_t first)
{
    ngx_queue_t *jobs;

    jobs = first ? &ngx_mesh_reader.urgent : &ngx_mesh_reader.waiting;
    job->busy = 1;

    (void) pthread_mutex_lock(&ngx_mesh_reader.thread.mutex);
    ngx_queue_insert_tail(jobs, &job->queue);
    (void) pthread_mutex_unlock(&ngx_mesh_reader.thread.mutex);

    (void) pthread_cond_signal(&ngx_mesh_reader.thread.cond);
}


void
ngx_mesh_reader_collect(void)
{
    ngx_mesh_job_t *job;

    for (;;) {
        (void) pthread_mutex_lock(&ngx_mesh_reader.thread.mutex);
        job = ngx_mesh_reader_take(&ngx_mesh_reader.finished);
        (void) pthread_mutex_unlock(&ngx_mesh_reader.thread.mutex);

        if (job == NULL) {
            return;
        }

        ngx_mesh_job_finish(job);
    }
}
