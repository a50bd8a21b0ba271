/*
 * The replies that the gateway gives itself.
 */

#include "nginx/call.h"
#include "nginx/headers.h"

#include "core/explain.h"
#include "wire/problem.h"


#define NGX_MESH_REPLY_DETAIL 2048


/* It skips error_page, which would hide from an agent why it was refused. */

ngx_int_t
ngx_mesh_reply_send(ngx_http_request_t *r, ngx_uint_t status, mesh_str_t body)
{
    ngx_int_t   rc;
    ngx_buf_t  *b;
    ngx_chain_t out = { NULL, NULL };

    b = ngx_calloc_buf(r->pool);
    if (b == NULL) {
        return NGX_ERROR;
    }

    /* a caller that waits for leave to send its body is not given it */
    r->expect_tested = 1;

    if (ngx_http_discard_request_body(r) != NGX_OK) {
        r->keepalive = 0;
    }

    r->err_status = 0;
    r->headers_out.status = status;
    r->headers_out.content_length_n = (off_t) body.len;

    r->headers_out.content_type = ngx_mesh_ngx_str(
        mesh_str(status < NGX_HTTP_SPECIAL_RESPONSE ? "application/json"
                                                    : MESH_PROBLEM_TYPE));
    r->headers_out.content_type_len = r->headers_out.content_type.len;
    r->headers_out.content_type_lowcase = NULL;

    /* nginx has no text for it, and some clients cannot do without */

    if (status == 508) {
        ngx_str_set(&r->headers_out.status_line, "508 Loop Detected");
    }

    rc = ngx_http_send_header(r);

    if (rc == NGX_ERROR || rc > NGX_OK || r->header_only) {
        return rc;
    }

    b->pos = (u_char *) body.data;
    b->last = b->pos + body.len;
    b->memory = 1;
    b->last_buf = 1;

    out.buf = b;

    return ngx_http_output_filter(r, &out);
}


static ngx_int_t
ngx_mesh_reply_advise(ngx_mesh_call_t *call, const mesh_code_info_t *info)
{
    u_char             *p;
    mesh_str_t          value = MESH_STR("false");
    ngx_list_t         *list;
    ngx_http_request_t *r;

    r = call->request;
    list = &r->headers_out.headers;

    if (info->retryable) {
        p = ngx_pnalloc(r->pool, NGX_INT32_LEN);
        if (p == NULL) {
            return NGX_ERROR;
        }

        value.data = (char *) p;
        value.len = ngx_sprintf(p, "%uD", call->verdict.retry_after) - p;
    }

    if (ngx_mesh_headers_answer(call) != NGX_OK
        || ngx_mesh_headers_add(r, list, "Mesh-Error", info->name) == NULL
        || ngx_mesh_headers_add(
               r, list, info->retryable ? "Retry-After" : "x-should-retry",
               value)
               == NULL)
    {
        return NGX_ERROR;
    }

    return NGX_OK;
}


ngx_int_t
ngx_mesh_reply_refuse(ngx_mesh_call_t *call)
{
    char                    text[NGX_MESH_REPLY_DETAIL];
    size_t                  size;
    mesh_buf_t              detail, body;
    mesh_problem_t          problem;
    ngx_http_request_t     *r;
    const mesh_code_info_t *info;

    r = call->request;
    info = mesh_code_info(call->verdict.code);

    detail = mesh_buf_fixed(text, sizeof(text));
    mesh_explain_refusal(&call->plan, &call->verdict, &detail);

    problem = (mesh_problem_t){
        .code = info->name,
        .title = mesh_str(info->title),
        .detail = mesh_buf_str(&detail),
        .status = info->status,
        .call = mesh_bytes_of(call->id),
        .session = call->plan.subject.session,
        .cause = mesh_code_info(call->verdict.cause)->name,
        .retryable = info->retryable,
        .limited = call->verdict.limited,
        .limit = call->verdict.limit,
    };

    size = mesh_problem_size(&problem);
    body = mesh_buf_fixed(ngx_pnalloc(r->pool, size), size);

    if (body.data == NULL || ngx_mesh_reply_advise(call, info) != NGX_OK) {
        return NGX_ERROR;
    }

    mesh_problem_write(&problem, &body);

    ngx_log_error(NGX_LOG_INFO, r->connection->log, 0,
                  "mesh: refused call %*s with %s", sizeof(call->id), call->id,
                  info->name.data);

    ngx_http_finalize_request(
        r, ngx_mesh_reply_send(r, info->status, mesh_buf_str(&body)));

    return NGX_DONE;
}
