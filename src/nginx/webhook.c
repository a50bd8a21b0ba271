#include "nginx/carrier.h"
#include "nginx/conf.h"
#include "nginx/webhook.h"
#include "nginx/writer.h"


static void
ngx_mesh_webhook_done(void *data, ngx_uint_t status, ngx_flag_t withdrawn)
{
    mesh_delivery_t *delivery = data;

    ngx_str_t name;

    name = ngx_mesh_ngx_str(delivery->message.connection);

    if (!withdrawn && status / 100 != 2) {
        ngx_log_error(NGX_LOG_WARN, ngx_cycle->log, 0,
                      status ? "mesh: webhook \"%V\", attempt %uD: status %ui"
                             : "mesh: webhook \"%V\", attempt %uD: no answer",
                      &name, delivery->attempt, status);
    }

    delivery->status = (unsigned) status;
    delivery->withdrawn = withdrawn;

    ngx_mesh_writer_report(delivery);
}


void
ngx_mesh_webhook_send(ngx_mesh_main_conf_t *mmcf, mesh_delivery_t *delivery)
{
    const mesh_message_t *message = &delivery->message;

    ngx_mesh_errand_t errand = {
        .target = ngx_mesh_location_find(mmcf, message->connection),
        .method = message->method,
        .id = message->id,
        .body = message->body,
        .timeout = MESH_OUTBOX_TIMEOUT,
        .done = ngx_mesh_webhook_done,
        .data = delivery,
    };

    if (errand.target == NULL) {
        ngx_log_error(NGX_LOG_ERR, ngx_cycle->log, 0,
                      "mesh: the outbox has a webhook for the connection "
                      "\"%*s\", which no location offers",
                      message->connection.len, message->connection.data);

        ngx_mesh_writer_report(delivery);
        return;
    }

    ngx_mesh_carrier_send(&errand);
}
