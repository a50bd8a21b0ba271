#include "nginx/clientless.h"


#define NGX_MESH_CLIENTLESS_POOL 2048


/* nginx has it only with stub_status, and counts every close against it. */
extern ngx_atomic_t *ngx_stat_active __attribute__((weak));


/* nginx needs a real descriptor: an unconnected socket, which stays silent. */

static ngx_connection_t *
ngx_mesh_clientless_connect(ngx_log_t *log)
{
    ngx_socket_t      s;
    ngx_connection_t *c;

    s = ngx_socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (s == (ngx_socket_t) -1) {
        ngx_log_error(NGX_LOG_ALERT, log, ngx_socket_errno,
                      ngx_socket_n " failed");
        return NULL;
    }

    c = ngx_get_connection(s, log);
    if (c == NULL) {
        (void) ngx_close_socket(s);
        return NULL;
    }

    c->read->log = log;
    c->write->log = log;

    c->pool = ngx_create_pool(NGX_MESH_CLIENTLESS_POOL, log);
    if (c->pool == NULL) {
        ngx_close_connection(c);
        return NULL;
    }

    if (&ngx_stat_active != NULL) {
        (void) ngx_atomic_fetch_add(ngx_stat_active, 1);
    }

    return c;
}


/* Its peer is "unix:", which no rule for 127.0.0.1 admits. */

static void
ngx_mesh_clientless_dress(ngx_mesh_clientless_t *parts, ngx_connection_t *c)
{
    parts->address.sun_family = AF_UNIX;

    c->listening = &parts->listening;
    c->number = ngx_atomic_fetch_add(ngx_connection_counter, 1);
    c->start_time = ngx_current_msec;

    c->sockaddr = (struct sockaddr *) &parts->address;
    c->socklen = sizeof(parts->address);
    c->local_sockaddr = c->sockaddr;
    c->local_socklen = c->socklen;
    ngx_str_set(&c->addr_text, "unix:");

    parts->listening.addr_text = c->addr_text;

    c->recv = ngx_recv;
    c->send = ngx_send;
    c->recv_chain = ngx_recv_chain;
    c->tcp_nodelay = NGX_TCP_NODELAY_DISABLED;
    c->tcp_nopush = NGX_TCP_NOPUSH_DISABLED;

    parts->log = *ngx_cycle->log;
    parts->log.connection = c->number;

    c->log = &parts->log;
    c->pool->log = c->log;
    c->read->log = c->log;
    c->write->log = c->log;

    c->write->ready = 1;
}


ngx_connection_t *
ngx_mesh_clientless_open(ngx_http_conf_ctx_t *server)
{
    ngx_connection_t      *c;
    ngx_mesh_clientless_t *parts;

    c = ngx_mesh_clientless_connect(ngx_cycle->log);
    if (c == NULL) {
        return NULL;
    }

    parts = ngx_pcalloc(c->pool, sizeof(ngx_mesh_clientless_t));
    if (parts == NULL) {
        ngx_http_close_connection(c);
        return NULL;
    }

    /* the address has no other servers, so no Host can lead to one */

    parts->addr.conf.default_server =
        server->srv_conf[ngx_http_core_module.ctx_index];
    parts->port.addrs = &parts->addr;
    parts->port.naddrs = 1;
    parts->listening.servers = &parts->port;

    ngx_mesh_clientless_dress(parts, c);

    return c;
}


/* Only worker_shutdown_timeout calls it. */

static void
ngx_mesh_clientless_close_handler(ngx_event_t *ev)
{
    ngx_connection_t *c = ev->data;

    ngx_http_finalize_request(c->data, NGX_DONE);
}


ngx_http_request_t *
ngx_mesh_clientless_request(ngx_connection_t *c)
{
    ngx_http_request_t    *r;
    ngx_http_log_ctx_t    *ctx;
    ngx_http_connection_t *hc;

    hc = ngx_pcalloc(c->pool, sizeof(ngx_http_connection_t));
    ctx = ngx_pcalloc(c->pool, sizeof(ngx_http_log_ctx_t));
    c->buffer = ngx_calloc_buf(c->pool);

    if (hc == NULL || ctx == NULL || c->buffer == NULL) {
        return NULL;
    }

    hc->addr_conf = &ngx_mesh_clientless_of(c)->addr.conf;
    hc->conf_ctx = hc->addr_conf->default_server->ctx;
    ctx->connection = c;

    c->data = hc;
    c->log->data = ctx;
    c->log->handler = NULL;

    r = ngx_http_create_request(c);
    if (r == NULL) {
        return NULL;
    }

    r->logged = 1;

    c->data = r;
    c->read->eof = 1;
    c->read->handler = ngx_mesh_clientless_close_handler;
    c->write->handler = ngx_http_empty_handler;

    return r;
}
