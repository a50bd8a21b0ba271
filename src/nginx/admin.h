/*
 * The content handler of a mesh_admin location.
 */

#ifndef NGX_MESH_ADMIN_H
#define NGX_MESH_ADMIN_H


#include "nginx/job.h"

#include "api/admin.h"


#define NGX_MESH_FEEDS 64 /* event streams, in each worker */


ngx_int_t ngx_mesh_admin_handler(ngx_http_request_t *r);

/* Returns false after making the reply a refusal. */
bool ngx_mesh_admin_authorize(ngx_http_request_t    *r,
                              ngx_mesh_admin_conf_t *conf, mesh_admin_t *api,
                              mesh_str_t *actor);

/*
 * Sends the page of events that a job has read, and runs it again for more.
 * Returns NGX_DONE once it has taken the request over, NGX_BUSY if there are
 * too many streams, or else what to finalize the request with.
 */
ngx_int_t ngx_mesh_feed_start(ngx_http_request_t *r, ngx_mesh_job_t *job,
                              mesh_admin_t *api);


#endif /* NGX_MESH_ADMIN_H */
