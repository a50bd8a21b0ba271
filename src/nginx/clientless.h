/*
 * A connection that no client made, with all that nginx expects of an accepted
 * one.  It speaks plain HTTP to one server block, whatever that listens on.
 */

#ifndef NGX_MESH_CLIENTLESS_H
#define NGX_MESH_CLIENTLESS_H


#include "nginx/module.h"


typedef struct {
    ngx_listening_t    listening; /* first: the connection points to it */
    ngx_http_port_t    port;
    ngx_http_in_addr_t addr;
    struct sockaddr_un address;
    ngx_log_t          log;
    void              *owner;
} ngx_mesh_clientless_t;


/*
 * Returns NULL on failure; ngx_http_close_connection() closes it.  The owner
 * sets its handlers and its "send_chain".
 */
ngx_connection_t *ngx_mesh_clientless_open(ngx_http_conf_ctx_t *server);

/*
 * A request on it that nginx has not read, and neither serves nor logs: all
 * that it can do is park.  Finalize it with NGX_DONE.  Returns NULL on failure.
 */
ngx_http_request_t *ngx_mesh_clientless_request(ngx_connection_t *c);


static ngx_inline ngx_mesh_clientless_t *
ngx_mesh_clientless_of(const ngx_connection_t *c)
{
    return (ngx_mesh_clientless_t *) c->listening;
}


#endif /* NGX_MESH_CLIENTLESS_H */
