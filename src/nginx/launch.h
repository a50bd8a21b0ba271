/*
 * A request for a run, from its verdict to its reply; or one for its ticket.
 */

#ifndef NGX_MESH_LAUNCH_H
#define NGX_MESH_LAUNCH_H


#include "nginx/module.h"

#include "api/launch.h"


/* As a content handler.  "name" is the path's last segment. */
ngx_int_t ngx_mesh_launch_start(ngx_http_request_t  *r,
                                mesh_service_route_t route, mesh_str_t name);


#endif /* NGX_MESH_LAUNCH_H */
