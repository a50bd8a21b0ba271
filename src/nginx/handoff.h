/*
 * The handoff: getting a call's body read and scanned, however large it is,
 * without stalling the worker.
 */

#ifndef NGX_MESH_HANDOFF_H
#define NGX_MESH_HANDOFF_H


#include "nginx/module.h"


typedef struct ngx_mesh_handoff_s ngx_mesh_handoff_t;


/*
 * Returns NGX_OK once "scan" is finished, and NGX_DECLINED for a body over
 * mesh_body_limit.  Call it again after NGX_AGAIN, when others have had their
 * turn, and after NGX_DONE, when "received" has been called.  Anything else
 * ends the request.
 */
ngx_int_t ngx_mesh_handoff_scan(ngx_mesh_call_t          *call,
                                const mesh_json_fields_t *fields,
                                mesh_json_scan_t         *scan,
                                ngx_http_event_handler_pt received);

/* The scan's values are no longer needed. */
void ngx_mesh_handoff_close(ngx_mesh_call_t *call);

/* The quotes of a body that is small and still at hand; else none. */
void ngx_mesh_handoff_peek(ngx_mesh_call_t *call, mesh_buf_t *quotes);


#endif /* NGX_MESH_HANDOFF_H */
