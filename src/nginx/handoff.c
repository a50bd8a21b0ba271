#include "nginx/body.h"
#include "nginx/call.h"

#include "flow/quote.h"


struct ngx_mesh_handoff_s {
    ngx_mesh_body_t   body;
    ngx_flag_t        asked; /* nginx was, to read the body */
    ngx_flag_t        open;
    mesh_json_scan_t *paused; /* a scan of more than one slice */
};


static ngx_int_t
ngx_mesh_handoff_read(ngx_mesh_call_t *call, ngx_http_event_handler_pt received)
{
    ngx_int_t           rc;
    ngx_http_request_t *r;

    r = call->request;

    call->handoff->asked = 1;

    rc = ngx_http_read_client_request_body(r, received);

    if (rc >= NGX_HTTP_SPECIAL_RESPONSE) {
        return rc;
    }

    ngx_http_finalize_request(r, NGX_DONE);

    return NGX_DONE;
}


static ngx_int_t
ngx_mesh_handoff_run(ngx_mesh_call_t *call, mesh_json_scan_t *scan)
{
    ngx_mesh_handoff_t *handoff;

    handoff = call->handoff;

    if (mesh_json_scan_run(scan, NGX_MESH_BODY_SLICE) != MESH_JSON_AGAIN) {
        return NGX_OK;
    }

    if (handoff->paused == NULL) {
        handoff->paused = ngx_palloc(call->request->pool, sizeof(*scan));
        if (handoff->paused == NULL) {
            return NGX_ERROR;
        }
    }

    *handoff->paused = *scan;

    return NGX_AGAIN;
}


ngx_int_t
ngx_mesh_handoff_scan(ngx_mesh_call_t *call, const mesh_json_fields_t *fields,
                      mesh_json_scan_t         *scan,
                      ngx_http_event_handler_pt received)
{
    ngx_int_t            rc;
    ngx_http_request_t  *r;
    ngx_mesh_handoff_t  *handoff;
    ngx_mesh_loc_conf_t *mlcf;

    r = call->request;
    mlcf = ngx_http_get_module_loc_conf(r, ngx_mesh_module);

    if (r->headers_in.content_length_n > (off_t) mlcf->body_limit) {
        return NGX_DECLINED;
    }

    if (call->handoff == NULL) {
        call->handoff = ngx_pcalloc(r->pool, sizeof(ngx_mesh_handoff_t));
        if (call->handoff == NULL) {
            return NGX_ERROR;
        }
    }

    handoff = call->handoff;

    if (!handoff->asked && r->request_body == NULL) {
        return ngx_mesh_handoff_read(call, received);
    }

    if (handoff->paused != NULL) {
        *scan = *handoff->paused;
        return ngx_mesh_handoff_run(call, scan);
    }

    if (!handoff->open) {
        rc = ngx_mesh_body_open(r, &handoff->body, mlcf->body_limit);
        if (rc != NGX_OK) {
            return rc;
        }

        handoff->open = 1;
    }

    rc = ngx_mesh_body_fill(&handoff->body);
    if (rc != NGX_OK) {
        return rc;
    }

    mesh_json_scan_init(scan, fields, call->plan.to->handoff_root,
                        handoff->body.bytes);

    return ngx_mesh_handoff_run(call, scan);
}


void
ngx_mesh_handoff_close(ngx_mesh_call_t *call)
{
    if (call->handoff != NULL) {
        ngx_mesh_body_close(call->request, &call->handoff->body);

        call->handoff->open = 0;
        call->handoff->paused = NULL;
    }
}


void
ngx_mesh_handoff_peek(ngx_mesh_call_t *call, mesh_buf_t *quotes)
{
    ngx_mesh_body_t      body;
    mesh_json_scan_t     scan;
    ngx_http_request_t  *r;
    const mesh_policy_t *policy;

    r = call->request;
    policy = call->mmcf->policy;

    /* a request that is being freed has no pool, and its files are closed */

    if (r->pool == NULL
        || ngx_mesh_body_open(r, &body, NGX_MESH_BODY_SLICE) != NGX_OK)
    {
        return;
    }

    if (ngx_mesh_body_fill(&body) == NGX_OK) {
        mesh_json_scan_init(&scan, policy->quote_fields,
                            call->plan.to->handoff_root, body.bytes);

        (void) mesh_json_scan_run(&scan, SIZE_MAX);
        mesh_quote_pack(policy, &scan, quotes);
    }

    ngx_mesh_body_close(r, &body);
}
