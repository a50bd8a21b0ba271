/*
 * The gate: which call, if any, a request at a location is.
 */

#include "nginx/call.h"
#include "nginx/card.h"
#include "nginx/headers.h"

#include "wire/card.h"


/* NULL if the policy has no such agent; an error leaves "name" empty. */

static const mesh_agent_t *
ngx_mesh_gate_agent(ngx_http_request_t *r, const ngx_mesh_guard_t *guard,
                    mesh_str_t *name)
{
    ngx_str_t             value;
    ngx_mesh_main_conf_t *mmcf;

    if (guard->agent != NULL) {
        *name = guard->agent->name;
        return guard->agent;
    }

    *name = ngx_http_complex_value(r, guard->name, &value) == NGX_OK
                ? ngx_mesh_str(value)
                : mesh_str("");

    mmcf = ngx_http_get_module_main_conf(r, ngx_mesh_module);

    return mesh_policy_agent(mmcf->policy, *name);
}


/* What the gateway sends to one agent must not end up at another. */

static ngx_flag_t
ngx_mesh_gate_is_astray(ngx_http_request_t *r, const ngx_mesh_guard_t *guard,
                        const mesh_agent_t *agent)
{
    mesh_str_t name;

    if (guard == NULL || ngx_mesh_gate_agent(r, guard, &name) == agent) {
        return 0;
    }

    ngx_log_error(NGX_LOG_ERR, r->connection->log, 0,
                  "mesh: the path of agent \"%s\" leads to the \"mesh_agent\" "
                  "of another in %s:%ui",
                  agent->name.data, guard->place.file, guard->place.line);

    return 1;
}


static ngx_int_t
ngx_mesh_gate_wave_through(ngx_http_request_t *r)
{
    return r != r->main || ngx_mesh_headers_strip(r) == NGX_OK
               ? NGX_DECLINED
               : NGX_HTTP_INTERNAL_SERVER_ERROR;
}


static ngx_int_t
ngx_mesh_gate_stand_in(ngx_mesh_call_t *earlier, const ngx_mesh_guard_t *guard)
{
    ngx_mesh_call_t *call;

    if (ngx_mesh_gate_is_astray(earlier->request, guard, earlier->relay->agent))
    {
        return NGX_HTTP_NOT_FOUND;
    }

    if (guard != NULL && guard->protocol != earlier->protocol) {
        ngx_log_error(NGX_LOG_ERR, earlier->request->connection->log, 0,
                      "mesh: the \"mesh_agent\" in %s:%ui has another protocol "
                      "than the agent that it is to stand in for",
                      guard->place.file, guard->place.line);

        return NGX_HTTP_NOT_FOUND;
    }

    call = ngx_mesh_call_create(earlier->request);

    if (call == NULL || ngx_mesh_facts_inherit(call, earlier) != NGX_OK
        || ngx_mesh_relay_arrive(call) != NGX_OK)
    {
        return NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    return ngx_mesh_call_start(call);
}


static ngx_int_t
ngx_mesh_gate_deliver(ngx_http_request_t *r, ngx_mesh_detached_t *detached,
                      const ngx_mesh_guard_t *guard)
{
    ngx_mesh_call_t *call;

    if (ngx_mesh_gate_is_astray(r, guard, detached->mission.agent)) {
        return NGX_HTTP_NOT_FOUND;
    }

    if (detached->mission.purpose == NGX_MESH_PROBE) {
        return ngx_mesh_gate_wave_through(r);
    }

    call = ngx_mesh_call_create(r);

    if (call == NULL || ngx_mesh_facts_order(call, detached) != NGX_OK) {
        return NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    return ngx_mesh_call_start(call);
}


/* A subrequest shares its parent's headers, and cannot be a call of its own. */

static ngx_int_t
ngx_mesh_gate_subrequest(ngx_http_request_t *r, mesh_str_t name)
{
    ngx_mesh_call_t     *call;
    ngx_mesh_loc_conf_t *mlcf;

    call = ngx_mesh_call_recall(r, name);
    mlcf = ngx_http_get_module_loc_conf(r, ngx_mesh_module);

    if (mlcf->mode == NGX_MESH_OBSERVE
        || (call != NULL && call->attempt.count != 0))
    {
        return NGX_DECLINED;
    }

    ngx_log_error(NGX_LOG_ERR, r->connection->log, 0,
                  "mesh: a subrequest cannot call an agent");

    return NGX_HTTP_FORBIDDEN;
}


static ngx_flag_t
ngx_mesh_gate_asks_for_card(ngx_http_request_t     *r,
                            const ngx_mesh_guard_t *guard)
{
    return r == r->main && guard->protocol != NULL
           && guard->protocol->dialect == MESH_DIALECT_A2A
           && (r->method & (NGX_HTTP_GET | NGX_HTTP_HEAD))
           && mesh_card_map_is_card(ngx_mesh_str(r->uri));
}


static ngx_int_t
ngx_mesh_gate_enter(ngx_http_request_t *r, const ngx_mesh_guard_t *guard,
                    ngx_mesh_call_t *earlier)
{
    mesh_str_t          name;
    ngx_mesh_call_t    *call;
    const mesh_agent_t *agent;

    agent = ngx_mesh_gate_agent(r, guard, &name);

    /* a card is rewritten whether the request for it is free or a call */

    if (ngx_mesh_gate_asks_for_card(r, guard)
        && ngx_mesh_card_expect(r) != NGX_OK) {
        return NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    if (agent != NULL && ngx_mesh_facts_is_free(r, agent)) {
        return ngx_mesh_gate_wave_through(r);
    }

    if (r != r->main) {
        return ngx_mesh_gate_subrequest(r, name);
    }

    call = earlier ? ngx_mesh_call_recall(r, name) : NULL;

    if (earlier != NULL && earlier != call
        && earlier->state == NGX_MESH_CALL_ATTEMPT)
    {
        ngx_mesh_attempt_leave(earlier);
    }

    if (earlier != NULL && earlier->state == NGX_MESH_CALL_DONE) {
        ngx_mesh_keep_pass_on(earlier, agent);
    }

    if (call != NULL) {
        return ngx_mesh_call_return(call);
    }

    call = ngx_mesh_call_create(r);

    if (call == NULL
        || ngx_mesh_facts_read(call, earlier, name, agent) != NGX_OK) {
        return NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    return ngx_mesh_call_start(call);
}


ngx_int_t
ngx_mesh_gate_handler(ngx_http_request_t *r)
{
    ngx_mesh_call_t     *earlier;
    ngx_mesh_detached_t *detached;
    ngx_mesh_loc_conf_t *mlcf;

    mlcf = ngx_http_get_module_loc_conf(r, ngx_mesh_module);
    earlier = NULL;

    if (r->internal && r == r->main) {
        earlier = ngx_mesh_call_find(r);

        if (earlier != NULL && earlier->state == NGX_MESH_CALL_DIVERTED) {
            return ngx_mesh_gate_stand_in(earlier, mlcf->guard);
        }

        detached = earlier || !mlcf->guard ? NULL : ngx_mesh_detached_find(r);

        if (detached != NULL) {
            return ngx_mesh_gate_deliver(r, detached, mlcf->guard);
        }
    }

    if (mlcf->guard != NULL && mlcf->mode != NGX_MESH_OFF) {
        return ngx_mesh_gate_enter(r, mlcf->guard, earlier);
    }

    /* as after try_files, it is this location that speaks to the agent */

    if (earlier != NULL && earlier->state == NGX_MESH_CALL_ATTEMPT) {
        ngx_mesh_attempt_adopt(earlier);
    }

    return NGX_DECLINED;
}


ngx_int_t
ngx_mesh_gate_desk_handler(ngx_http_request_t *r)
{
    ngx_mesh_call_t     *earlier;
    ngx_mesh_detached_t *detached;

    detached = r->internal && r == r->main ? ngx_mesh_detached_find(r) : NULL;

    if (detached == NULL) {
        return NGX_DECLINED;
    }

    earlier = ngx_mesh_call_find(r);

    if (earlier == NULL) {
        return detached->mission.placeless
                   ? ngx_mesh_gate_deliver(r, detached, NULL)
                   : NGX_DECLINED;
    }

    return earlier->state == NGX_MESH_CALL_DIVERTED
                   && earlier->relay->site.guard == NULL
               ? ngx_mesh_gate_stand_in(earlier, NULL)
               : NGX_DECLINED;
}
