/*
 * The attempt: watching the location's own handler answer a call.  Only this
 * file looks at nginx's upstream.
 *
 * A call is settled as soon as its outcome is certain, and before the caller
 * can have the whole reply: whatever the caller does next, on any worker, meets
 * a breaker that already knows.
 */

#ifndef NGX_MESH_ATTEMPT_H
#define NGX_MESH_ATTEMPT_H


#include "nginx/module.h"


typedef struct {
    ngx_uint_t first;  /* of the request's upstream states, the call's own */
    ngx_uint_t status; /* of a reply that has begun well */
    off_t      left;   /* of its body; -1 if that is not known */

    void (*finalize)(ngx_http_request_t *r, ngx_int_t rc);
} ngx_mesh_attempt_t;


void ngx_mesh_attempt_init_filters(void);

void ngx_mesh_attempt_begin(ngx_mesh_call_t *call);

/* Whether nginx answered from its cache, without asking the agent. */
ngx_flag_t ngx_mesh_attempt_is_cached(ngx_mesh_call_t *call);

/* Settles a call whose request has been redirected to another agent. */
void ngx_mesh_attempt_leave(ngx_mesh_call_t *call);

/* Settles a call whose request is being freed. */
void ngx_mesh_attempt_end(ngx_mesh_call_t *call);


#endif /* NGX_MESH_ATTEMPT_H */
