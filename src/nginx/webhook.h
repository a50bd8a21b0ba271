/*
 * One attempt at delivering a webhook or a chat message from the outbox.
 */

#ifndef NGX_MESH_WEBHOOK_H
#define NGX_MESH_WEBHOOK_H


#include "nginx/module.h"

#include "flow/outbox.h"


/* Reports the attempt to the writer, whatever happens. */
void ngx_mesh_webhook_send(ngx_mesh_main_conf_t *mmcf,
                           mesh_delivery_t      *delivery);


#endif /* NGX_MESH_WEBHOOK_H */
