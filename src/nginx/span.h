/*
 * A call's span.  A call has one from its verdict on, if spans are exported;
 * the functions after the first are only for such a call.
 */

#ifndef NGX_MESH_SPAN_H
#define NGX_MESH_SPAN_H


#include "nginx/export.h"


typedef struct ngx_mesh_span_s ngx_mesh_span_t;


/* Also settles which trace the call is in, and whether its caller's is that. */
void ngx_mesh_span_begin(ngx_mesh_call_t *call);

/* The call has its last outcome. */
void ngx_mesh_span_settle(ngx_mesh_call_t *call);

/* Its request goes to the agent that its relay has chosen. */
void ngx_mesh_span_divert(ngx_mesh_call_t *call);

/* There is no more to tell of it; only the first time counts. */
void ngx_mesh_span_close(ngx_mesh_call_t *call);


#endif /* NGX_MESH_SPAN_H */
