/*
 * Sites: where in nginx's configuration the gateway itself reaches an agent.
 */

#ifndef NGX_MESH_SITE_H
#define NGX_MESH_SITE_H


#include "nginx/module.h"


typedef struct {
    ngx_http_conf_ctx_t *server; /* NULL if no server block has the agent */
    mesh_str_t
        path; /* its "path", else its location; empty if neither will do */
} ngx_mesh_site_t;


/* Among the servers that have the agent, it prefers the one named "server". */
ngx_mesh_site_t ngx_mesh_site_find(const ngx_mesh_main_conf_t *mmcf,
                                   const mesh_agent_t         *agent,
                                   mesh_str_t                  server);

/* A name for the request's server block, which stays the same over reloads. */
mesh_str_t ngx_mesh_site_server(ngx_http_request_t *r);


#endif /* NGX_MESH_SITE_H */
