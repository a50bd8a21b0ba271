/*
 * The $mesh_* variables.  Each is empty until the request's call has a verdict.
 */

#include "nginx/call.h"


typedef enum {
    NGX_MESH_VAR_SESSION,
    NGX_MESH_VAR_CALL,
    NGX_MESH_VAR_CORRELATION,
    NGX_MESH_VAR_FROM,
    NGX_MESH_VAR_TO,
    NGX_MESH_VAR_DEPTH,
    NGX_MESH_VAR_DECISION,
    NGX_MESH_VAR_ERROR,
    NGX_MESH_VAR_ATTEMPTS,
    NGX_MESH_VAR_BREAKER,
    NGX_MESH_VAR_DETACHED,

    NGX_MESH_VARS
} ngx_mesh_var_t;


static ngx_str_t ngx_mesh_variables[NGX_MESH_VARS] = {
    [NGX_MESH_VAR_SESSION] = ngx_string("mesh_session_id"),
    [NGX_MESH_VAR_CALL] = ngx_string("mesh_call_id"),
    [NGX_MESH_VAR_CORRELATION] = ngx_string("mesh_correlation_id"),
    [NGX_MESH_VAR_FROM] = ngx_string("mesh_from"),
    [NGX_MESH_VAR_TO] = ngx_string("mesh_to"),
    [NGX_MESH_VAR_DEPTH] = ngx_string("mesh_depth"),
    [NGX_MESH_VAR_DECISION] = ngx_string("mesh_decision"),
    [NGX_MESH_VAR_ERROR] = ngx_string("mesh_error"),
    [NGX_MESH_VAR_ATTEMPTS] = ngx_string("mesh_attempts"),
    [NGX_MESH_VAR_BREAKER] = ngx_string("mesh_breaker"),
    [NGX_MESH_VAR_DETACHED] = ngx_string("mesh_detached"),
};


static mesh_str_t
ngx_mesh_variables_depth(const ngx_mesh_call_t *call)
{
    mesh_buf_t text;

    text = mesh_buf_fixed(ngx_pnalloc(call->request->pool, NGX_INT32_LEN),
                          NGX_INT32_LEN);

    if (text.data != NULL) {
        mesh_buf_add_uint(&text, call->plan.subject.head.depth);
    }

    return mesh_buf_str(&text);
}


static mesh_str_t
ngx_mesh_variables_value(const ngx_mesh_call_t *call, ngx_mesh_var_t var)
{
    switch (var) {

    case NGX_MESH_VAR_SESSION:
        return call->plan.subject.session;

    case NGX_MESH_VAR_CALL:
        return mesh_bytes_of(call->id);

    case NGX_MESH_VAR_CORRELATION:
        return call->plan.subject.correlation;

    case NGX_MESH_VAR_FROM:
        return call->plan.subject.caller;

    case NGX_MESH_VAR_TO:
        return call->plan.subject.agent;

    case NGX_MESH_VAR_DEPTH:
        return ngx_mesh_variables_depth(call);

    case NGX_MESH_VAR_DECISION:
        return mesh_event_decision_name(
            call->verdict.code ? MESH_DECISION_REFUSE : MESH_DECISION_CONTINUE);

    case NGX_MESH_VAR_ERROR:
        return mesh_code_info(call->verdict.code)->name;

    case NGX_MESH_VAR_ATTEMPTS:
        return mesh_str(call->state == NGX_MESH_CALL_REFUSED ? "0" : "1");

    case NGX_MESH_VAR_BREAKER:
        return call->plan.to ? mesh_breaker_state_name(call->verdict.breaker)
                             : mesh_str("");

    default:
        /* the gateway itself delivers no calls to agents */
        return mesh_str("");
    }
}


static ngx_int_t
ngx_mesh_variables_get(ngx_http_request_t *r, ngx_http_variable_value_t *v,
                       uintptr_t data)
{
    mesh_str_t       value = { 0, NULL };
    ngx_mesh_call_t *call;

    call = ngx_mesh_call_find(r);

    if (call != NULL && call->state >= NGX_MESH_CALL_COMMIT) {
        value = ngx_mesh_variables_value(call, (ngx_mesh_var_t) data);
    }

    *v = (ngx_http_variable_value_t){
        .len = (unsigned) value.len,
        .data = (u_char *) value.data,
        .valid = value.len != 0,
        .not_found = value.len == 0,
        .no_cacheable = 1,
    };

    return NGX_OK;
}


ngx_int_t
ngx_mesh_variables_add(ngx_conf_t *cf)
{
    ngx_uint_t           i;
    ngx_http_variable_t *var;

    for (i = 0; i < NGX_MESH_VARS; i++) {
        var = ngx_http_add_variable(cf, &ngx_mesh_variables[i],
                                    NGX_HTTP_VAR_NOCACHEABLE);
        if (var == NULL) {
            return NGX_ERROR;
        }

        var->get_handler = ngx_mesh_variables_get;
        var->data = i;
    }

    return NGX_OK;
}
