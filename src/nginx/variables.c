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


static mesh_decision_t
ngx_mesh_variables_decision(const ngx_mesh_call_t *call)
{
    if (call->relay != NULL && call->relay->degraded.len != 0) {
        return MESH_DECISION_DEGRADE;
    }

    return mesh_event_decision_of(call->verdict.code);
}


/* The access phase asks before there is a call. */

static ngx_flag_t
ngx_mesh_variables_is_detached(ngx_http_request_t    *r,
                               const ngx_mesh_call_t *call)
{
    return ngx_mesh_detached_find(r) != NULL
           || (call != NULL
               && (call->state == NGX_MESH_CALL_DIVERTED
                   || call->plan.warrant != NULL));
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
        return ngx_mesh_number(call->request->pool,
                               call->plan.subject.head.depth);

    case NGX_MESH_VAR_DECISION:
        return mesh_event_decision_name(ngx_mesh_variables_decision(call));

    case NGX_MESH_VAR_ERROR:
        return mesh_code_info(call->verdict.code)->name;

    case NGX_MESH_VAR_ATTEMPTS:
        return ngx_mesh_number(call->request->pool, call->attempt.count);

    case NGX_MESH_VAR_BREAKER:
        return call->plan.to ? mesh_breaker_state_name(call->verdict.breaker)
                             : mesh_str("");

    default:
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

    if (data == NGX_MESH_VAR_DETACHED) {
        value = mesh_str(ngx_mesh_variables_is_detached(r, call) ? "1" : "");

    } else if (call != NULL && call->state >= NGX_MESH_CALL_COMMIT) {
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


void
ngx_mesh_variables_forget(ngx_http_request_t *r, const char *prefix)
{
    ngx_uint_t                 i;
    ngx_http_variable_t       *v;
    ngx_http_core_main_conf_t *cmcf;

    cmcf = ngx_http_get_module_main_conf(r, ngx_http_core_module);
    v = cmcf->variables.elts;

    for (i = 0; i < cmcf->variables.nelts; i++) {
        if (mesh_str_starts(ngx_mesh_str(v[i].name), mesh_str(prefix))) {
            r->variables[i].valid = 0;
            r->variables[i].not_found = 0;
        }
    }
}
