#include "nginx/call.h"
#include "nginx/headers.h"


static ngx_http_output_header_filter_pt ngx_mesh_next_header_filter;
static ngx_http_output_body_filter_pt   ngx_mesh_next_body_filter;


void
ngx_mesh_attempt_begin(ngx_mesh_call_t *call)
{
    ngx_http_request_t *r;

    r = call->request;

    /* nginx parts the states of one upstream from the next with an empty one */
    call->attempt.first =
        r->upstream_states ? r->upstream_states->nelts + 1 : 0;

    /* templates may quote the body when the call has failed */

    if (call->mmcf->policy->nquotes != 0) {
        r->preserve_body = 1;
    }
}


/* The last try at the agent; "final" if no other upstream was asked since. */

static ngx_http_upstream_state_t *
ngx_mesh_attempt_last_try(ngx_mesh_call_t *call, ngx_flag_t *final)
{
    ngx_uint_t                 i;
    ngx_array_t               *states;
    ngx_http_upstream_state_t *state;

    *final = 1;
    states = call->request->upstream_states;

    if (states == NULL) {
        return NULL;
    }

    state = states->elts;

    for (i = call->attempt.first; i < states->nelts && state[i].peer; i++) {
        /* void */
    }

    *final = i >= states->nelts;

    return i > call->attempt.first ? &state[i - 1] : NULL;
}


/*
 * Judges by what the agent did, which error_page may have hidden from the
 * caller; else by "status", the one that nginx answers with.
 */

static mesh_code_t
ngx_mesh_attempt_judge(ngx_mesh_call_t *call, ngx_uint_t *status,
                       ngx_flag_t *final)
{
    ngx_http_upstream_state_t *try;

    try = ngx_mesh_attempt_last_try(call, final);

    if (try != NULL && try->status != 0) {
        *status = try->status;

        if (try->header_time != (ngx_msec_t) -1) {
            return mesh_judge_status((unsigned) *status);
        }

    } else if (call->request->upstream == NULL
               || *status < NGX_HTTP_INTERNAL_SERVER_ERROR)
    {
        return mesh_judge_status((unsigned) *status);
    }

    switch (*status) {

    case NGX_HTTP_BAD_GATEWAY:
        return MESH_AGENT_UNREACHABLE;

    case NGX_HTTP_GATEWAY_TIME_OUT:
        return MESH_AGENT_TIMEOUT;

    default:
        return MESH_GATEWAY_ERROR;
    }
}


void
ngx_mesh_attempt_leave(ngx_mesh_call_t *call)
{
    ngx_flag_t  final;
    ngx_uint_t  status;
    mesh_code_t code;

    status = call->request->err_status;
    code = ngx_mesh_attempt_judge(call, &status, &final);

    ngx_mesh_call_settle(call, code, status);
}


void
ngx_mesh_attempt_end(ngx_mesh_call_t *call)
{
    ngx_flag_t  final;
    ngx_uint_t  status;
    mesh_code_t code;

    status = 0;
    code = ngx_mesh_attempt_judge(call, &status, &final);

    if (code == MESH_OK && status != NGX_HTTP_SWITCHING_PROTOCOLS) {
        code = ngx_exiting && call->request->connection->close
                   ? MESH_GATEWAY_STOPPED
                   : MESH_CALLER_GONE;

        status = status ? status : NGX_HTTP_CLIENT_CLOSED_REQUEST;
    }

    ngx_mesh_call_settle(call, code, status);
}


/* No filter is told that a reply was cut off, but the upstream's module is. */

static void
ngx_mesh_attempt_finalize(ngx_http_request_t *r, ngx_int_t rc)
{
    ngx_mesh_call_t *call;

    call = ngx_mesh_call_find(r);
    call->attempt.finalize(r, rc);

    if (rc == NGX_HTTP_BAD_GATEWAY || rc == NGX_HTTP_GATEWAY_TIME_OUT) {
        ngx_mesh_call_settle(call,
                             rc == NGX_HTTP_BAD_GATEWAY ? MESH_REPLY_CUT_OFF
                                                        : MESH_AGENT_TIMEOUT,
                             call->attempt.status);
    }
}


static void
ngx_mesh_attempt_hear(ngx_mesh_call_t *call)
{
    ngx_flag_t           final;
    ngx_uint_t           status;
    mesh_code_t          code;
    ngx_http_request_t  *r;
    ngx_http_upstream_t *u;

    r = call->request;
    status = r->headers_out.status;
    code = ngx_mesh_attempt_judge(call, &status, &final);

    if (status == NGX_HTTP_SWITCHING_PROTOCOLS) {
        ngx_mesh_call_vouch(call);
        return;
    }

    /* after a redirect, the rest of the reply is not the agent's */

    if (code != MESH_OK || !final
        || ngx_http_get_module_ctx(r, ngx_mesh_module) == NULL
        || r->method == NGX_HTTP_HEAD || r->headers_out.content_length_n == 0
        || r->headers_out.status == NGX_HTTP_NO_CONTENT
        || r->headers_out.status == NGX_HTTP_NOT_MODIFIED)
    {
        ngx_mesh_call_settle(call, code, status);
        return;
    }

    call->attempt.status = status;
    call->attempt.left = r->headers_out.content_length_n;

    u = r->upstream;

    if (u != NULL && u->cleanup != NULL && call->attempt.finalize == NULL) {
        call->attempt.finalize = u->finalize_request;
        u->finalize_request = ngx_mesh_attempt_finalize;
    }
}


static ngx_int_t
ngx_mesh_attempt_header_filter(ngx_http_request_t *r)
{
    ngx_mesh_call_t *call;

    call = r == r->main ? ngx_mesh_call_find(r) : NULL;

    if (call == NULL || call->state == NGX_MESH_CALL_REFUSED) {
        return ngx_mesh_next_header_filter(r);
    }

    if (call->state == NGX_MESH_CALL_ATTEMPT) {
        ngx_mesh_attempt_hear(call);
    }

    if (ngx_mesh_headers_answer(call) != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_mesh_next_header_filter(r);
}


static ngx_int_t
ngx_mesh_attempt_body_filter(ngx_http_request_t *r, ngx_chain_t *in)
{
    ngx_chain_t        *cl;
    ngx_mesh_call_t    *call;
    ngx_mesh_attempt_t *attempt;

    call = ngx_http_get_module_ctx(r, ngx_mesh_module);

    if (call == NULL || call->state != NGX_MESH_CALL_ATTEMPT
        || call->attempt.status == 0)
    {
        return ngx_mesh_next_body_filter(r, in);
    }

    attempt = &call->attempt;

    for (cl = in; cl != NULL; cl = cl->next) {
        if (attempt->left > 0) {
            attempt->left -= ngx_min(attempt->left, ngx_buf_size(cl->buf));
        }

        if (attempt->left == 0 || cl->buf->last_buf) {
            ngx_mesh_call_settle(call, MESH_OK, attempt->status);
            break;
        }
    }

    return ngx_mesh_next_body_filter(r, in);
}


void
ngx_mesh_attempt_init_filters(void)
{
    ngx_mesh_next_header_filter = ngx_http_top_header_filter;
    ngx_http_top_header_filter = ngx_mesh_attempt_header_filter;

    ngx_mesh_next_body_filter = ngx_http_top_body_filter;
    ngx_http_top_body_filter = ngx_mesh_attempt_body_filter;
}
