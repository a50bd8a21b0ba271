#include "nginx/call.h"
#include "nginx/headers.h"


/* What nginx's upstream states say of a call. */

typedef struct {
    ngx_http_upstream_state_t *last;      /* try at the agent, if any */
    ngx_flag_t                 begun;     /* nginx set out to reach it */
    ngx_flag_t                 passed_on; /* to another upstream, since */
} ngx_mesh_trail_t;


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


static ngx_mesh_trail_t
ngx_mesh_attempt_trail(ngx_mesh_call_t *call)
{
    ngx_uint_t                 i;
    ngx_array_t               *states;
    ngx_mesh_trail_t           trail = { 0 };
    ngx_http_upstream_state_t *state;

    states = call->request->upstream_states;

    if (states == NULL || states->nelts < call->attempt.first) {
        return trail;
    }

    state = states->elts;

    for (i = call->attempt.first; i < states->nelts && state[i].peer; i++) {
        trail.last = &state[i];
    }

    trail.begun = 1;
    trail.passed_on = i < states->nelts;

    return trail;
}


ngx_flag_t
ngx_mesh_attempt_is_cached(ngx_mesh_call_t *call)
{
#if (NGX_HTTP_CACHE)
    return call->request->cached && !ngx_mesh_attempt_trail(call).begun;
#else
    return 0;
#endif
}


/* The code of a status that nginx made for want of the agent's. */

static mesh_code_t
ngx_mesh_attempt_silence(ngx_uint_t status)
{
    switch (status) {

    case NGX_HTTP_BAD_GATEWAY:
        return MESH_AGENT_UNREACHABLE;

    case NGX_HTTP_GATEWAY_TIME_OUT:
        return MESH_AGENT_TIMEOUT;

    default:
        return status < NGX_HTTP_INTERNAL_SERVER_ERROR
                   ? mesh_judge_status((unsigned) status)
                   : MESH_GATEWAY_ERROR;
    }
}


/*
 * Judges by what the agent did, which error_page may have hidden from the
 * caller; else by "status", the one that nginx answers with.
 */

static mesh_code_t
ngx_mesh_attempt_judge(ngx_mesh_call_t *call, ngx_mesh_trail_t trail,
                       ngx_uint_t *status)
{
    if (trail.last != NULL && trail.last->status != 0) {
        *status = trail.last->status;

        return trail.last->header_time == (ngx_msec_t) -1
                   ? ngx_mesh_attempt_silence(*status)
                   : mesh_judge_status((unsigned) *status);
    }

    /* no server was tried: the agent's name did not resolve */

    if (trail.begun && trail.last == NULL
        && *status != NGX_HTTP_INTERNAL_SERVER_ERROR)
    {
        *status = NGX_HTTP_BAD_GATEWAY;
    }

    return call->request->upstream != NULL && !ngx_mesh_attempt_is_cached(call)
               ? ngx_mesh_attempt_silence(*status)
               : mesh_judge_status((unsigned) *status);
}


void
ngx_mesh_attempt_leave(ngx_mesh_call_t *call)
{
    ngx_uint_t  status;
    mesh_code_t code;

    status = call->request->err_status;
    code = ngx_mesh_attempt_judge(call, ngx_mesh_attempt_trail(call), &status);

    ngx_mesh_call_settle(call, code, status);
}


void
ngx_mesh_attempt_end(ngx_mesh_call_t *call)
{
    ngx_uint_t       status;
    mesh_code_t      code;
    ngx_mesh_trail_t trail = { 0 };

    if (call->state == NGX_MESH_CALL_ATTEMPT) {
        trail = ngx_mesh_attempt_trail(call);
    }

    status = 0;
    code = trail.last ? ngx_mesh_attempt_judge(call, trail, &status) : MESH_OK;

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


/* Follows a reply that has begun well to its end. */

static void
ngx_mesh_attempt_watch(ngx_mesh_call_t *call, ngx_uint_t status)
{
    ngx_http_request_t  *r;
    ngx_http_upstream_t *u;

    r = call->request;
    u = r->upstream;

    ngx_http_set_ctx(r, call, ngx_mesh_module);

    call->attempt.status = status;
    call->attempt.left = r->headers_out.content_length_n;

    if (u != NULL && u->cleanup != NULL && call->attempt.finalize == NULL) {
        call->attempt.finalize = u->finalize_request;
        u->finalize_request = ngx_mesh_attempt_finalize;
    }

    /* others do not wait for the end of a probe's stream */

    if (call->verdict.breaker == MESH_BREAKER_HALF_OPEN
        && mesh_str_starts(ngx_mesh_str(r->headers_out.content_type),
                           mesh_str("text/event-stream")))
    {
        ngx_mesh_call_vouch(call);
    }
}


static void
ngx_mesh_attempt_hear(ngx_mesh_call_t *call)
{
    ngx_uint_t          status;
    mesh_code_t         code;
    ngx_mesh_trail_t    trail;
    ngx_http_request_t *r;

    r = call->request;
    status = r->headers_out.status;

    trail = ngx_mesh_attempt_trail(call);
    code = ngx_mesh_attempt_judge(call, trail, &status);

    if (status == NGX_HTTP_SWITCHING_PROTOCOLS) {
        ngx_mesh_call_vouch(call);

    } else if (code != MESH_OK || trail.passed_on || r->method == NGX_HTTP_HEAD
               || r->headers_out.content_length_n == 0
               || r->headers_out.status == NGX_HTTP_NO_CONTENT
               || r->headers_out.status == NGX_HTTP_NOT_MODIFIED)
    {
        ngx_mesh_call_settle(call, code, status);

    } else {
        ngx_mesh_attempt_watch(call, status);
    }
}


/* "return" answers before the gate, and an operator may not know. */

static void
ngx_mesh_attempt_check_bypass(ngx_http_request_t *r)
{
    ngx_mesh_loc_conf_t       *mlcf;
    ngx_http_core_main_conf_t *cmcf;

    mlcf = ngx_http_get_module_loc_conf(r, ngx_mesh_module);

    if (mlcf->guard == NULL || mlcf->guard->warned || mlcf->mode == NGX_MESH_OFF
        || r->method == NGX_HTTP_OPTIONS
        || r->headers_out.status >= NGX_HTTP_SPECIAL_RESPONSE)
    {
        return;
    }

    cmcf = ngx_http_get_module_main_conf(r, ngx_http_core_module);

    if (cmcf->phase_engine.handlers[r->phase_handler].checker
        == ngx_http_core_rewrite_phase)
    {
        mlcf->guard->warned = 1;

        ngx_log_error(NGX_LOG_WARN, r->connection->log, 0,
                      "mesh: \"return\" answered before the \"mesh_agent\" in "
                      "%s:%ui, so the request was neither checked nor recorded",
                      mlcf->guard->place.file, mlcf->guard->place.line);
    }
}


static ngx_int_t
ngx_mesh_attempt_header_filter(ngx_http_request_t *r)
{
    ngx_mesh_call_t *call;

    if (r != r->main) {
        return ngx_mesh_next_header_filter(r);
    }

    call = ngx_mesh_call_find(r);

    if (call == NULL) {
        ngx_mesh_attempt_check_bypass(r);
    }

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
