#include "nginx/body.h"
#include "nginx/call.h"
#include "nginx/headers.h"
#include "nginx/health.h"
#include "nginx/service.h"
#include "nginx/zone.h"

#include "api/service.h"
#include "core/vitals.h"


static void
ngx_mesh_service_heartbeat(mesh_service_t *service)
{
    if (mesh_vitals_watched(service->agent)) {
        ngx_mesh_health_beat(service->agent);
    }
}


static void (*const ngx_mesh_service_actions[MESH_SERVICE_ROUTES])(
    mesh_service_t *service) = {
    [MESH_SERVICE_HEARTBEAT] = ngx_mesh_service_heartbeat,
};


static bool
ngx_mesh_service_has_expired(const ngx_mesh_main_conf_t *mmcf,
                             const mesh_context_t       *context)
{
    bool in_flight;

    if (ngx_mesh_zone_now().wall - context->issued
        < mmcf->policy->limits.context_ttl)
    {
        return false;
    }

    in_flight = mesh_state_has_call(ngx_mesh_zone_lock(mmcf), context->slot,
                                    context->call);
    ngx_mesh_zone_unlock(mmcf);

    return !in_flight;
}


/* Reads what the request shows of its caller. */

static ngx_int_t
ngx_mesh_service_meet(ngx_http_request_t *r, mesh_service_t *service)
{
    ngx_str_t             caller = ngx_null_string;
    mesh_str_t            token;
    ngx_mesh_loc_conf_t  *mlcf;
    ngx_mesh_main_conf_t *mmcf;

    struct {
        mesh_context_t context;
        char           scratch[MESH_CONTEXT_MAX];
    } * sent;

    mmcf = ngx_http_get_module_main_conf(r, ngx_mesh_module);
    mlcf = ngx_http_get_module_loc_conf(r, ngx_mesh_module);

    sent = ngx_palloc(r->pool, sizeof(*sent));

    if (sent == NULL
        || (mlcf->caller != NULL
            && ngx_http_complex_value(r, mlcf->caller, &caller) != NGX_OK))
    {
        return NGX_ERROR;
    }

    service->policy = mmcf->policy;
    service->verified = mlcf->caller != NULL;
    service->caller = ngx_mesh_str(caller);

    token = ngx_mesh_headers_get(r, "Mesh-Context");

    if (token.len == 0 && mlcf->baggage) {
        token = mesh_trace_find_context(ngx_mesh_headers_get(r, "baggage"));
    }

    if (token.len == 0) {
        return NGX_OK;
    }

    service->forged = !mesh_context_open(token, &mmcf->keyring, sent->scratch,
                                         &sent->context);

    if (!service->forged) {
        service->context = &sent->context;
        service->expired = ngx_mesh_service_has_expired(mmcf, &sent->context);
    }

    return NGX_OK;
}


static ngx_int_t
ngx_mesh_service_serve(ngx_http_request_t *r, const ngx_mesh_body_t *body)
{
    ngx_int_t  rc;
    mesh_str_t reply;

    mesh_service_t service = {
        .method = ngx_mesh_str(r->method_name),
        .path = ngx_mesh_str(r->uri),
        .body = body ? body->bytes : mesh_str(""),
        .oversize = body == NULL,
    };

    if (ngx_mesh_service_meet(r, &service) != NGX_OK) {
        return NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    if (mesh_service_parse(&service)) {
        ngx_mesh_service_actions[service.route](&service);
        mesh_service_answer(&service);
    }

    reply = mesh_buf_str(&service.reply);
    rc = service.reply.failed ? NGX_ERROR : ngx_mesh_keep(r->pool, &reply);

    mesh_buf_free(&service.reply);

    if (rc != NGX_OK
        || (service.allow != NULL
            && ngx_mesh_headers_add(r, &r->headers_out.headers, "Allow",
                                    mesh_str(service.allow))
                   == NULL))
    {
        return NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    return ngx_mesh_reply_send(r, service.status, reply);
}


static void
ngx_mesh_service_receive(ngx_http_request_t *r)
{
    ngx_int_t       rc;
    ngx_mesh_body_t body;

    rc = ngx_mesh_body_open(r, &body, MESH_SERVICE_BODY_MAX);

    if (rc == NGX_DECLINED) {
        rc = ngx_mesh_service_serve(r, NULL);

    } else if (rc == NGX_OK && ngx_mesh_body_fill(&body) == NGX_OK) {
        rc = ngx_mesh_service_serve(r, &body);

    } else {
        rc = NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    ngx_http_finalize_request(r, rc);
}


ngx_int_t
ngx_mesh_service_handler(ngx_http_request_t *r)
{
    ngx_int_t rc;

    /* a subrequest has passed no access check */

    if (r != r->main) {
        return NGX_HTTP_FORBIDDEN;
    }

    if (r->headers_in.content_length_n > MESH_SERVICE_BODY_MAX) {
        return ngx_mesh_service_serve(r, NULL);
    }

    rc = ngx_http_read_client_request_body(r, ngx_mesh_service_receive);

    return rc >= NGX_HTTP_SPECIAL_RESPONSE ? rc : NGX_DONE;
}
