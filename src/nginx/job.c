#include "nginx/job.h"


void
ngx_mesh_job_drop(ngx_mesh_job_t *job)
{
    job->done = NULL;

    if (!job->busy) {
        job->free(job);
    }
}


void
ngx_mesh_job_finish(ngx_mesh_job_t *job)
{
    job->busy = 0;

    if (job->done == NULL) {
        job->free(job);

    } else {
        ngx_post_event(job->done, &ngx_posted_events);
    }
}
