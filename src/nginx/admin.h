/*
 * The content handler of a mesh_admin location.
 */

#ifndef NGX_MESH_ADMIN_H
#define NGX_MESH_ADMIN_H


#include "nginx/module.h"


ngx_int_t ngx_mesh_admin_handler(ngx_http_request_t *r);


#endif /* NGX_MESH_ADMIN_H */
