/*
 * The content handler of "mesh_api".
 */

#ifndef NGX_MESH_SERVICE_H
#define NGX_MESH_SERVICE_H


#include "nginx/module.h"

#include "api/service.h"


ngx_int_t ngx_mesh_service_handler(ngx_http_request_t *r);

/* The reply must last as long as the request. */
ngx_int_t ngx_mesh_service_send(ngx_http_request_t   *r,
                                const mesh_service_t *api);


#endif /* NGX_MESH_SERVICE_H */
