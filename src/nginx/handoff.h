/*
 * The handoff: getting a call's body read and scanned, however large it is,
 * without stalling the worker.
 *
 * The first four return NGX_DONE when they have parked the call, and are then
 * to be called again.  NGX_DECLINED is for a body that is over mesh_body_limit,
 * or was not kept.  Anything else but NGX_OK ends the request.
 */

#ifndef NGX_MESH_HANDOFF_H
#define NGX_MESH_HANDOFF_H


#include "nginx/module.h"


typedef struct ngx_mesh_handoff_s ngx_mesh_handoff_t;


/* Has nginx read it, whatever its size. */
ngx_int_t ngx_mesh_handoff_read(ngx_mesh_call_t *call);

ngx_int_t ngx_mesh_handoff_load(ngx_mesh_call_t *call, mesh_str_t *bytes);
ngx_int_t ngx_mesh_handoff_scan(ngx_mesh_call_t          *call,
                                const mesh_json_fields_t *fields,
                                mesh_json_scan_t         *scan);

/* For an envelope, which points into the body: so that is never closed. */
ngx_int_t ngx_mesh_handoff_scan_body(ngx_mesh_call_t          *call,
                                     const mesh_json_fields_t *fields,
                                     mesh_json_scan_t         *scan);

/* The bytes, and the scan's values, are no longer needed. */
void ngx_mesh_handoff_close(ngx_mesh_call_t *call);

/* The quotes of a body that is small and still at hand; else none. */
void ngx_mesh_handoff_peek(ngx_mesh_call_t *call, mesh_buf_t *quotes);


#endif /* NGX_MESH_HANDOFF_H */
