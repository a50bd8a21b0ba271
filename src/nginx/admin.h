/*
 * The content handler of a mesh_admin location.
 */

#ifndef NGX_MESH_ADMIN_H
#define NGX_MESH_ADMIN_H


#include "nginx/module.h"

#include "api/admin.h"


ngx_int_t ngx_mesh_admin_handler(ngx_http_request_t *r);

/* Returns false after making the reply a refusal. */
bool ngx_mesh_admin_authorize(ngx_http_request_t    *r,
                              ngx_mesh_admin_conf_t *conf, mesh_admin_t *api,
                              mesh_str_t *actor);


#endif /* NGX_MESH_ADMIN_H */
