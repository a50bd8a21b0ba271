/*
 * The one way out.  What the gateway sends is a subrequest to a connection's
 * location, under a carrier: a request of its own that no client made, so that
 * no caller ever waits behind it.
 */

#ifndef NGX_MESH_CARRIER_H
#define NGX_MESH_CARRIER_H


#include "nginx/module.h"

#include "flow/outbox.h"


void ngx_mesh_carrier_init_worker(void);

/* Makes the attempt, and reports it to the writer whatever happens. */
void ngx_mesh_carrier_send(ngx_mesh_main_conf_t *mmcf,
                           mesh_delivery_t      *delivery);

/* The handler of the rewrite phase: a connection serves only its carriers. */
ngx_int_t ngx_mesh_carrier_guard(ngx_http_request_t *r);

/* Gives the attempts under way a moment to end. */
void ngx_mesh_carrier_leave(void);

/* Reports them as broken off, and any that come after. */
void ngx_mesh_carrier_withdraw(void);


#endif /* NGX_MESH_CARRIER_H */
