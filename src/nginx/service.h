/*
 * The content handler of "mesh_api".
 */

#ifndef NGX_MESH_SERVICE_H
#define NGX_MESH_SERVICE_H


#include "nginx/module.h"


ngx_int_t ngx_mesh_service_handler(ngx_http_request_t *r);


#endif /* NGX_MESH_SERVICE_H */
