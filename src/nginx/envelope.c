#include "nginx/body.h"
#include "nginx/call.h"
#include "nginx/envelope.h"
#include "nginx/headers.h"


/* What a call's "envelope" points to.  Those that stand in for it share it. */
typedef struct {
    mesh_envelope_t           envelope;
    const mesh_json_fields_t *fields;
    mesh_str_t                body;
    mesh_str_t                handoff; /* no data until it is asked for */
    ngx_flag_t                whole;
} ngx_mesh_opened_t;


static ngx_mesh_opened_t *
ngx_mesh_envelope_of(const ngx_mesh_call_t *call)
{
    return (ngx_mesh_opened_t *) call->envelope;
}


ngx_int_t
ngx_mesh_envelope_open(ngx_mesh_call_t *call)
{
    ngx_int_t                 rc;
    mesh_json_scan_t          scan;
    ngx_mesh_opened_t        *opened;
    ngx_http_request_t       *r;
    ngx_mesh_loc_conf_t      *mlcf;
    const mesh_json_fields_t *fields;

    r = call->request;
    mlcf = ngx_http_get_module_loc_conf(r, ngx_mesh_module);

    /* one that is corrected is opened again, perhaps at another location */

    fields = call->envelope ? ngx_mesh_envelope_of(call)->fields
                            : mlcf->guard->fields;

    rc = ngx_mesh_handoff_scan_body(call, fields, &scan);
    if (rc != NGX_OK && rc != NGX_DECLINED) {
        return rc;
    }

    opened = ngx_pcalloc(r->pool, sizeof(ngx_mesh_opened_t));
    if (opened == NULL) {
        return NGX_ERROR;
    }

    opened->fields = fields;
    opened->whole = rc == NGX_OK;
    opened->body = opened->whole ? scan.body : mesh_str("");

    call->protocol->open(
        &(mesh_request_t){ .method = call->method,
                           .target = call->target,
                           .path = ngx_mesh_str(r->uri),
                           .version = ngx_mesh_headers_get(r, "A2A-Version") },
        opened->whole ? &scan : NULL, &opened->envelope);

    call->envelope = &opened->envelope;

    if (!ngx_mesh_body_is_plain(r)) {
        opened->envelope.op = MESH_OP_MALFORMED;
        mesh_plan_reject(&call->plan, mesh_str(NGX_MESH_BODY_NOT_PLAIN));

    } else if (opened->envelope.op == MESH_OP_MALFORMED && opened->whole) {
        mesh_plan_reject(&call->plan, opened->envelope.fault);

    } else if (opened->envelope.op == MESH_OP_MALFORMED) {
        mesh_plan_seal(&call->plan, call->body_limit);
    }

    return NGX_OK;
}


mesh_str_t
ngx_mesh_envelope_body(const ngx_mesh_call_t *call)
{
    return ngx_mesh_envelope_of(call)->body;
}


ngx_int_t
ngx_mesh_envelope_handoff(ngx_mesh_call_t *call, mesh_str_t *json)
{
    mesh_buf_t         made = { 0 };
    ngx_mesh_opened_t *opened;

    opened = ngx_mesh_envelope_of(call);

    if (!opened->whole) {
        return NGX_DECLINED;
    }

    if (opened->handoff.data == NULL) {
        *json = call->protocol->handoff(&opened->envelope, &made);

        if ((made.data != NULL || made.failed)
            && ngx_mesh_adopt(call->request->pool, &made, json) != NGX_OK)
        {
            return NGX_ERROR;
        }

        opened->handoff = *json;
    }

    *json = opened->handoff;

    return NGX_OK;
}


bool
ngx_mesh_envelope_amend(ngx_mesh_call_t *call, mesh_str_t context,
                        mesh_buf_t *out)
{
    ngx_mesh_opened_t *opened;

    opened = ngx_mesh_envelope_of(call);

    return opened->whole
           && call->protocol->amend(&opened->envelope, opened->body, context,
                                    out);
}


static ngx_int_t
ngx_mesh_envelope_stage(ngx_mesh_call_t *call, mesh_answer_t answer,
                        mesh_buf_t *body)
{
    ngx_http_request_t *r;

    r = call->request;

    if (ngx_mesh_adopt(r->pool, body, &call->held.body) != NGX_OK) {
        return NGX_ERROR;
    }

    ngx_mesh_reply_stage(r, answer.status, call->held.body.len);

    r->headers_out.content_type = ngx_mesh_ngx_str(answer.type);
    r->headers_out.content_type_len = answer.type.len;

    return NGX_OK;
}


ngx_int_t
ngx_mesh_envelope_refuse(ngx_mesh_call_t *call, const mesh_problem_t *problem)
{
    mesh_buf_t body = { 0 };

    return ngx_mesh_envelope_stage(
        call, call->protocol->refuse(call->envelope, problem, &body), &body);
}


ngx_int_t
ngx_mesh_envelope_respond(ngx_mesh_call_t *call, mesh_str_t json)
{
    mesh_buf_t body = { 0 };

    return ngx_mesh_envelope_stage(
        call,
        call->protocol->respond(call->envelope, json, mesh_bytes_of(call->id),
                                &body),
        &body);
}


ngx_int_t
ngx_mesh_envelope_readdress(ngx_mesh_call_t *call)
{
    mesh_buf_t          body = { 0 };
    ngx_http_request_t *r;

    r = call->request;

    if (!call->protocol->readdress(call->envelope, call->held.body,
                                   ngx_mesh_reply_is_events(r), &body))
    {
        mesh_buf_free(&body);
        return NGX_OK;
    }

    r->headers_out.content_length_n = (off_t) body.len;

    return ngx_mesh_adopt(r->pool, &body, &call->held.body);
}
