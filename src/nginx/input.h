/*
 * Giving a request another body than its caller sent.
 */

#ifndef NGX_MESH_INPUT_H
#define NGX_MESH_INPUT_H


#include "nginx/module.h"


/* The fields of a request that say what its body is. */
typedef struct {
    ngx_http_request_body_t *body;
    ngx_table_elt_t         *header;
    off_t                    length;
    ngx_flag_t               chunked;
} ngx_mesh_input_t;


ngx_mesh_input_t ngx_mesh_input_get(ngx_http_request_t *r);
void ngx_mesh_input_set(ngx_http_request_t *r, const ngx_mesh_input_t *input);

/* The bytes last as long as the request.  Its list of headers is left as is. */
ngx_int_t ngx_mesh_input_replace(ngx_http_request_t *r, mesh_str_t bytes);

/*
 * Puts a reviewer's handoff in the call's body, for good.  Returns NGX_DONE
 * when it has parked the call, and is then to be called again; NGX_DECLINED if
 * the body has no place for it.
 */
ngx_int_t ngx_mesh_input_correct(ngx_mesh_call_t *call, mesh_str_t handoff);


#endif /* NGX_MESH_INPUT_H */
