#include "nginx/call.h"
#include "nginx/envelope.h"
#include "nginx/headers.h"

#include "wire/inflate.h"
#include "wire/provider.h"
#include "wire/rerun.h"


#define NGX_MESH_INSPECT_WHY 255


/* NGX_DECLINED if it is in an encoding that cannot be undone. */

static ngx_int_t
ngx_mesh_inspect_decode(ngx_mesh_call_t *call)
{
    mesh_buf_t          plain = { 0 };
    mesh_str_t          encoding;
    ngx_http_request_t *r;

    r = call->request;
    encoding =
        ngx_mesh_headers_find(&r->headers_out.headers, "Content-Encoding");

    call->inspect->text = call->held.body;

    if (encoding.len == 0 || mesh_str_caseeq(encoding, mesh_str("identity"))) {
        return NGX_OK;
    }

    if (mesh_inflate_body(encoding, call->held.body, call->held.limit, &plain))
    {
        return ngx_mesh_adopt(r->pool, &plain, &call->inspect->text);
    }

    call->inspect->text = mesh_str("");
    mesh_buf_free(&plain);

    return NGX_DECLINED;
}


static void
ngx_mesh_inspect_error(ngx_mesh_call_t *call)
{
    mesh_outcome_t       *outcome;
    mesh_provider_error_t error;

    outcome = &call->outcome;
    error = mesh_provider_read(outcome->status, call->inspect->text);

    if (error.persistent.len != 0) {
        outcome->persistent = true;
        outcome->detail = error.persistent;
    }

    outcome->asked = mesh_max(outcome->asked, error.delay);
}


static ngx_int_t
ngx_mesh_inspect_reject(ngx_mesh_call_t *call, mesh_str_t why)
{
    call->outcome.code = MESH_YIELD_CONTRACT_FAILURE;
    call->outcome.detail = why;
    call->outcome.reached = !call->outcome.unheard;

    return ngx_mesh_keep(call->request->pool, &call->outcome.detail);
}


/* Takes the output out of its envelope; NGX_DECLINED if there is none yet. */

static ngx_int_t
ngx_mesh_inspect_unwrap(ngx_mesh_call_t *call)
{
    mesh_buf_t output = { 0 };

    if (!call->protocol->output(call->inspect->text,
                                ngx_mesh_reply_is_events(call->request),
                                &output))
    {
        mesh_buf_free(&output);
        return NGX_DECLINED;
    }

    return ngx_mesh_adopt(call->request->pool, &output, &call->inspect->text);
}


static ngx_int_t
ngx_mesh_inspect_contract(ngx_mesh_call_t *call)
{
    char                text[NGX_MESH_INSPECT_WHY];
    ngx_int_t           rc;
    mesh_buf_t          why;
    mesh_json_scan_t    scan;
    ngx_mesh_inspect_t *inspect;

    inspect = call->inspect;

    if (call->protocol != NULL && inspect->paused == NULL) {
        rc = ngx_mesh_inspect_unwrap(call);
        if (rc != NGX_OK) {
            return rc == NGX_DECLINED ? NGX_OK : rc;
        }
    }

    mesh_json_scan_init(&scan, NULL, mesh_str(""), inspect->text);

    rc = ngx_mesh_park_scan(call->park, &scan, &inspect->paused);
    if (rc != NGX_OK) {
        return rc;
    }

    inspect->paused = NULL;
    why = mesh_buf_fixed(text, sizeof(text));

    if (scan.rc != MESH_JSON_OK) {
        mesh_json_scan_fault(&scan, &why);

    } else if (mesh_yields_check(call->plan.to->recovery.contract,
                                 &scan.values[0], &why))
    {
        return NGX_OK;
    }

    return ngx_mesh_inspect_reject(call, mesh_buf_str(&why));
}


ngx_int_t
ngx_mesh_inspect_reply(ngx_mesh_call_t *call)
{
    ngx_int_t  rc;
    ngx_flag_t refused;

    refused = !call->attempt.stale
              && (call->outcome.code == MESH_AGENT_ERROR
                  || call->outcome.code == MESH_CALL_REJECTED);

    if (!call->held.checked && !refused) {
        return NGX_OK;
    }

    if (call->inspect == NULL) {
        call->inspect =
            ngx_pcalloc(call->request->pool, sizeof(ngx_mesh_inspect_t));
        if (call->inspect == NULL) {
            return NGX_ERROR;
        }
    }

    if (call->held.mode == NGX_MESH_HELD_DROP) {
        call->inspect->text = mesh_str("");

        return ngx_mesh_inspect_reject(call,
                                       mesh_str("it is over mesh_body_limit"));
    }

    rc = call->inspect->paused ? NGX_OK : ngx_mesh_inspect_decode(call);

    if (rc == NGX_ERROR) {
        return NGX_ERROR;
    }

    if (refused) {
        ngx_mesh_inspect_error(call);
        return NGX_OK;
    }

    return rc == NGX_OK ? ngx_mesh_inspect_contract(call)
                        : ngx_mesh_inspect_reject(
                            call, mesh_str("its Content-Encoding cannot be "
                                           "undone within mesh_body_limit"));
}


void
ngx_mesh_inspect_restore(ngx_mesh_call_t *call)
{
    if (call->inspect != NULL && call->inspect->length.len != 0) {
        ngx_mesh_input_set(call->request, &call->inspect->original);

        call->inspect->length = mesh_str("");
    }
}


static ngx_int_t
ngx_mesh_inspect_replace(ngx_mesh_call_t *call, mesh_str_t bytes)
{
    call->inspect->original = ngx_mesh_input_get(call->request);
    call->inspect->length = ngx_mesh_number(call->request->pool, bytes.len);

    return call->inspect->length.len
               ? ngx_mesh_input_replace(call->request, bytes)
               : NGX_ERROR;
}


static ngx_int_t
ngx_mesh_inspect_tell(ngx_mesh_call_t *call, const mesh_json_scan_t *scan)
{
    bool       told;
    mesh_buf_t context = { 0 }, amended = { 0 };
    mesh_str_t bytes;

    mesh_rerun_describe(
        &(mesh_rerun_t){
            .error = call->outcome.detail,
            .output = call->inspect->text,
            .shape = mesh_yields_shape(call->plan.to->recovery.contract),
            .attempt = (uint32_t) call->inspect->reasks + 2 },
        &context);

    told = call->envelope
               ? ngx_mesh_envelope_amend(call, mesh_buf_str(&context), &amended)
               : mesh_rerun_amend(scan->body, &scan->values[0],
                                  mesh_buf_str(&context), &amended);

    amended.failed |= context.failed;
    mesh_buf_free(&context);

    if (ngx_mesh_adopt(call->request->pool, &amended, &bytes) != NGX_OK) {
        return NGX_ERROR;
    }

    return told ? ngx_mesh_inspect_replace(call, bytes) : NGX_OK;
}


ngx_int_t
ngx_mesh_inspect_amend(ngx_mesh_call_t *call)
{
    ngx_int_t        rc;
    mesh_json_scan_t scan;

    ngx_mesh_inspect_restore(call);

    rc = ngx_mesh_handoff_scan(call, NULL, &scan);

    /* an input that is no JSON object goes again as it is */

    if (rc == NGX_OK
        && (scan.rc == MESH_JSON_OK || call->envelope != NULL
            || (scan.body.len == 0
                && (call->request->method
                    & (NGX_HTTP_POST | NGX_HTTP_PUT | NGX_HTTP_PATCH)))))
    {
        rc = ngx_mesh_inspect_tell(call, &scan);
    }

    if (rc != NGX_OK && rc != NGX_DECLINED) {
        return rc;
    }

    ngx_mesh_handoff_close(call);

    call->inspect->key = ngx_mesh_facts_make_key(call, ++call->inspect->reasks);

    return call->inspect->key.len ? NGX_OK : NGX_ERROR;
}
