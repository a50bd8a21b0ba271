/*
 * A detour: taking a request to the location of an agent that stands in, and
 * back.  That location's access rules see the caller's credentials; its agent
 * does not.
 */

#ifndef NGX_MESH_DETOUR_H
#define NGX_MESH_DETOUR_H


#include "nginx/module.h"


/* Redirects it to the relay's site.  Returns what a content handler does. */
ngx_int_t ngx_mesh_detour_leave(ngx_mesh_call_t *call);

/* Gives the call that stands in its target, and its headers. */
ngx_int_t ngx_mesh_detour_arrive(ngx_mesh_call_t *call);

/* The head is to answer after all, with its own error pages and log. */
ngx_int_t ngx_mesh_detour_return(ngx_mesh_call_t *call);

/* The request's present URI, as in a request line; empty for no memory. */
mesh_str_t ngx_mesh_detour_target(ngx_http_request_t *r);


#endif /* NGX_MESH_DETOUR_H */
