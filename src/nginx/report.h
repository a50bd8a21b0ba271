/*
 * What a reply reports of itself as it passes: a failure under a good status,
 * and the tokens that it cost.
 */

#ifndef NGX_MESH_REPORT_H
#define NGX_MESH_REPORT_H


#include "nginx/module.h"


typedef struct {
    mesh_watch_t *watch;
    uint32_t      declared; /* in Mesh-Tokens */

    unsigned watching : 1;
    unsigned encoded : 1; /* so it can be read only once it is whole */
    unsigned has_declared : 1;
} ngx_mesh_report_t;


/* Whether the agent should be asked for a reply that can be read. */
ngx_flag_t ngx_mesh_report_is_needed(const ngx_mesh_call_t *call);

/* A reply begins, whose code is "code". */
ngx_int_t ngx_mesh_report_begin(ngx_mesh_call_t *call, mesh_code_t code);

void ngx_mesh_report_feed(ngx_mesh_call_t *call, ngx_chain_t *in);

/* Whether a stream has said all that its client waits for. */
ngx_flag_t ngx_mesh_report_is_final(const ngx_mesh_call_t *call);

/* Adds what was found to the call's outcome and usage, once. */
void ngx_mesh_report_collect(ngx_mesh_call_t *call);


#endif /* NGX_MESH_REPORT_H */
