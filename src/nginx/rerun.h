/*
 * Sending the call that an operator's rerun has planned.
 */

#ifndef NGX_MESH_RERUN_H
#define NGX_MESH_RERUN_H


#include "nginx/job.h"

#include "api/admin.h"


/* It is a job only so that it can be dropped while its call goes on. */
typedef struct {
    ngx_mesh_job_t     job;
    mesh_admin_reply_t reply;
    mesh_buf_t         body;
} ngx_mesh_rerun_t;


/* Notes whether the agent can be called with no kept request to go by. */
void ngx_mesh_rerun_locate(ngx_mesh_main_conf_t *mmcf, mesh_admin_t *api);

/* "ended" is posted at the call's end.  Returns NULL if memory runs out. */
ngx_mesh_rerun_t *ngx_mesh_rerun_send(const mesh_admin_t *api,
                                      ngx_event_t        *ended);

/* Makes the operator's reply, whether or not the call has ended. */
void ngx_mesh_rerun_answer(const ngx_mesh_rerun_t *rerun, mesh_admin_t *api);


#endif /* NGX_MESH_RERUN_H */
