#include "nginx/call.h"
#include "nginx/headers.h"
#include "nginx/writer.h"
#include "nginx/zone.h"

#include "flow/quote.h"


#define NGX_MESH_CALL_WHY 256


static mesh_step_rc_t
ngx_mesh_call_step(ngx_mesh_call_t *call)
{
    mesh_step_rc_t rc;

    rc = mesh_step_admit(ngx_mesh_zone_lock(call->mmcf), &call->step,
                         &call->plan, &call->verdict, &call->ticket);

    ngx_mesh_zone_unlock(call->mmcf);
    ngx_mesh_writer_poke(call->step.urgent);

    return rc;
}


static void
ngx_mesh_call_cleanup(void *data)
{
    ngx_mesh_call_t *call = data;

    /* hanging up spares no caller the halt that it has earned */

    if (call->state == NGX_MESH_CALL_QUOTE) {
        call->step.now = ngx_mesh_zone_now();
        call->step.quoted = true;
        call->step.overdue = true;

        /* the row, if it was loaded, has been freed */
        call->step.loaded = MESH_ROW_UNASKED;

        (void) ngx_mesh_call_step(call);
    }

    if (call->ticket.slot != 0) {
        ngx_mesh_attempt_end(call);
    }
}


ngx_mesh_call_t *
ngx_mesh_call_find(ngx_http_request_t *r)
{
    ngx_mesh_call_t    *call;
    ngx_pool_cleanup_t *cln;

    call = ngx_http_get_module_ctx(r->main, ngx_mesh_module);

    if (call != NULL || !(r->main->internal || r->main->filter_finalize)) {
        return call;
    }

    /* a redirect, or a filter's error, clears the contexts but not the pool */

    for (cln = r->pool->cleanup; cln != NULL; cln = cln->next) {
        if (cln->handler == ngx_mesh_call_cleanup) {
            return cln->data;
        }
    }

    return NULL;
}


static void
ngx_mesh_call_resume(ngx_http_request_t *r)
{
    r->write_event_handler = ngx_http_core_run_phases;

    ngx_http_core_run_phases(r);
}


/* nginx has read the body. */

static void
ngx_mesh_call_receive(ngx_http_request_t *r)
{
    ngx_mesh_call_t *call;

    call = ngx_http_get_module_ctx(r, ngx_mesh_module);

    ngx_mesh_park_pause(call->park);
}


/*
 * Scans the handoff.  Returns NGX_OK, or NGX_DECLINED if it is too large; else
 * what the phase's handler returns, which will be called again if that is
 * NGX_DONE.
 */

static ngx_int_t
ngx_mesh_call_scan(ngx_mesh_call_t *call, const mesh_json_fields_t *fields,
                   mesh_json_scan_t *scan)
{
    ngx_int_t rc;

    rc = ngx_mesh_handoff_scan(call, fields, scan, ngx_mesh_call_receive);

    if (rc != NGX_AGAIN) {
        return rc;
    }

    ngx_mesh_park_yield(call->park);

    return NGX_DONE;
}


static ngx_int_t
ngx_mesh_call_read(ngx_mesh_call_t *call)
{
    char                      text[NGX_MESH_CALL_WHY];
    ngx_int_t                 rc;
    mesh_buf_t                why;
    mesh_json_scan_t          scan;
    ngx_mesh_loc_conf_t      *mlcf;
    const mesh_json_fields_t *fields;

    fields = mesh_plan_fields(&call->plan);

    if (fields == NULL) {
        call->state = NGX_MESH_CALL_ADMIT;
        return NGX_OK;
    }

    rc = ngx_mesh_call_scan(call, fields, &scan);

    if (rc == NGX_OK) {
        why = mesh_buf_fixed(text, sizeof(text));
        mesh_plan_match(&call->plan, &scan, &why);

    } else if (rc == NGX_DECLINED) {
        mlcf = ngx_http_get_module_loc_conf(call->request, ngx_mesh_module);
        mesh_plan_oversize(&call->plan, mlcf->body_limit);

    } else {
        return rc;
    }

    ngx_mesh_handoff_close(call);
    call->state = NGX_MESH_CALL_ADMIT;

    return ngx_mesh_keep(call->request->pool, &call->plan.why);
}


static ngx_int_t
ngx_mesh_call_quote(ngx_mesh_call_t *call)
{
    char             text[MESH_QUOTES_MAX];
    ngx_int_t        rc;
    mesh_buf_t       quotes;
    mesh_json_scan_t scan;

    rc = ngx_mesh_call_scan(call, call->mmcf->policy->quote_fields, &scan);

    if (rc == NGX_OK) {
        quotes = mesh_buf_fixed(text, sizeof(text));
        mesh_quote_pack(call->mmcf->policy, &scan, &quotes);
        call->step.quotes = mesh_buf_str(&quotes);

    } else if (rc != NGX_DECLINED) {
        return rc;
    }

    ngx_mesh_handoff_close(call);

    call->step.quoted = true;
    call->state = NGX_MESH_CALL_ADMIT;

    return ngx_mesh_keep(call->request->pool, &call->step.quotes);
}


/* Leads a call that has its verdict to the agent, or away from it. */

static void
ngx_mesh_call_steer(ngx_mesh_call_t *call)
{
    call->state = call->verdict.code == MESH_OK || call->plan.observe
                      ? NGX_MESH_CALL_ATTEMPT
                      : NGX_MESH_CALL_REFUSED;
}


static ngx_int_t
ngx_mesh_call_admit(ngx_mesh_call_t *call)
{
    mesh_step_t   *step;
    mesh_step_rc_t rc;

    step = &call->step;

    ngx_mesh_park_supply(call->park, step);

    rc = ngx_mesh_call_step(call);

    if (rc == MESH_STEP_QUOTE) {
        call->state = NGX_MESH_CALL_QUOTE;
        return NGX_OK;
    }

    if (rc != MESH_STEP_DONE) {
        return ngx_mesh_park_step(call->park, rc, call->plan.subject.session);
    }

    ngx_mesh_call_steer(call);

    /* no caller is told of a halt that a crash could still undo */

    if (call->plan.observe || step->position == 0
        || !(step->urgent || (call->mmcf->sync_each && call->ticket.slot != 0)))
    {
        return NGX_OK;
    }

    call->state = NGX_MESH_CALL_COMMIT;

    ngx_mesh_park_commit(call->park, step->position);

    return NGX_DONE;
}


static ngx_int_t
ngx_mesh_call_commit(ngx_mesh_call_t *call)
{
    if (call->ticket.slot != 0 && !call->step.pass
        && !ngx_mesh_park_committed(call->request, call->step.position))
    {
        ngx_mesh_call_settle(call, MESH_STORE_UNAVAILABLE,
                             NGX_HTTP_SERVICE_UNAVAILABLE);

        call->verdict.code = MESH_STORE_UNAVAILABLE;
        call->verdict.retry_after = 1;
    }

    ngx_mesh_call_steer(call);

    return NGX_OK;
}


static ngx_int_t
ngx_mesh_call_attempt(ngx_mesh_call_t *call)
{
    ngx_mesh_attempt_begin(call);

    if (ngx_mesh_headers_forward(call) != NGX_OK) {
        return NGX_ERROR;
    }

    /* it is resumed at the next handler, as after NGX_DECLINED */

    call->request->phase_handler++;
    ngx_mesh_park_pause(call->park);

    return NGX_DONE;
}


/* Each returns NGX_OK to go on in the state that it has set. */

static ngx_int_t (*const ngx_mesh_call_states[])(ngx_mesh_call_t *call) = {
    [NGX_MESH_CALL_READ] = ngx_mesh_call_read,
    [NGX_MESH_CALL_ADMIT] = ngx_mesh_call_admit,
    [NGX_MESH_CALL_QUOTE] = ngx_mesh_call_quote,
    [NGX_MESH_CALL_COMMIT] = ngx_mesh_call_commit,
    [NGX_MESH_CALL_ATTEMPT] = ngx_mesh_call_attempt,
    [NGX_MESH_CALL_REFUSED] = ngx_mesh_reply_refuse,
    [NGX_MESH_CALL_DONE] = ngx_mesh_call_attempt,
};


static ngx_mesh_call_t *
ngx_mesh_call_create(ngx_http_request_t *r, ngx_mesh_call_t *earlier,
                     mesh_str_t name, const mesh_agent_t *agent)
{
    ngx_mesh_call_t    *call;
    ngx_pool_cleanup_t *cln;

    call = ngx_pcalloc(r->pool, sizeof(ngx_mesh_call_t));
    cln = ngx_pool_cleanup_add(r->pool, 0);

    if (call == NULL || cln == NULL) {
        return NULL;
    }

    call->request = r;
    call->mmcf = ngx_http_get_module_main_conf(r, ngx_mesh_module);
    call->headers = earlier ? earlier->headers : r->headers_in.headers.part;
    call->park = ngx_mesh_park_create(r, ngx_mesh_call_resume);

    if (call->park == NULL
        || ngx_mesh_facts_read(call, earlier, name, agent) != NGX_OK)
    {
        return NULL;
    }

    ngx_mesh_zone_step(call->mmcf, &call->step, call->plan.subject.session);

    if (call->plan.observe) {
        call->step.pass = true;
        call->step.overdue = true;
    }

    cln->handler = ngx_mesh_call_cleanup;
    cln->data = call;

    return call;
}


/* The call that this request has made to an agent already, if any. */

static ngx_mesh_call_t *
ngx_mesh_call_recall(ngx_http_request_t *r, mesh_str_t name)
{
    ngx_pool_cleanup_t *cln;
    ngx_mesh_call_t    *call;

    for (cln = r->pool->cleanup; cln != NULL; cln = cln->next) {
        call = cln->data;

        if (cln->handler == ngx_mesh_call_cleanup
            && mesh_str_eq(call->plan.subject.agent, name))
        {
            return call;
        }
    }

    return NULL;
}


static ngx_int_t
ngx_mesh_call_run(ngx_mesh_call_t *call)
{
    ngx_int_t rc;

    do {
        rc = ngx_mesh_call_states[call->state](call);
    } while (rc == NGX_OK);

    return rc == NGX_ERROR ? NGX_HTTP_INTERNAL_SERVER_ERROR : rc;
}


/* A subrequest shares its parent's headers, and cannot be a call of its own. */

static ngx_int_t
ngx_mesh_call_subrequest(ngx_http_request_t *r, mesh_str_t name)
{
    ngx_mesh_call_t     *call;
    ngx_mesh_loc_conf_t *mlcf;

    call = ngx_mesh_call_recall(r, name);
    mlcf = ngx_http_get_module_loc_conf(r, ngx_mesh_module);

    if (mlcf->mode == NGX_MESH_OBSERVE
        || (call != NULL
            && (call->state == NGX_MESH_CALL_ATTEMPT
                || call->state == NGX_MESH_CALL_DONE)))
    {
        return NGX_DECLINED;
    }

    ngx_log_error(NGX_LOG_ERR, r->connection->log, 0,
                  "mesh: a subrequest cannot call an agent");

    return NGX_HTTP_FORBIDDEN;
}


static ngx_int_t
ngx_mesh_call_enter(ngx_http_request_t *r, mesh_str_t name,
                    const mesh_agent_t *agent)
{
    ngx_mesh_call_t *call, *earlier;

    if (agent != NULL && ngx_mesh_facts_is_free(r, agent)) {
        return r != r->main || ngx_mesh_headers_strip(r) == NGX_OK
                   ? NGX_DECLINED
                   : NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    if (r != r->main) {
        return ngx_mesh_call_subrequest(r, name);
    }

    earlier = ngx_mesh_call_find(r);
    call = earlier ? ngx_mesh_call_recall(r, name) : NULL;

    if (earlier != NULL && earlier != call
        && earlier->state == NGX_MESH_CALL_ATTEMPT)
    {
        ngx_mesh_attempt_leave(earlier);
    }

    if (call == NULL) {
        call = ngx_mesh_call_create(r, earlier, name, agent);
        if (call == NULL) {
            return NGX_HTTP_INTERNAL_SERVER_ERROR;
        }
    }

    ngx_http_set_ctx(r, call, ngx_mesh_module);

    return ngx_mesh_call_run(call);
}


ngx_int_t
ngx_mesh_call_handler(ngx_http_request_t *r)
{
    ngx_str_t             name;
    ngx_mesh_call_t      *call;
    ngx_mesh_loc_conf_t  *mlcf;
    ngx_mesh_main_conf_t *mmcf;

    mlcf = ngx_http_get_module_loc_conf(r, ngx_mesh_module);

    if (mlcf->guard == NULL || mlcf->mode == NGX_MESH_OFF) {
        return NGX_DECLINED;
    }

    call = ngx_http_get_module_ctx(r, ngx_mesh_module);

    /* it was waiting here: a redirect would have cleared the context */

    if (call != NULL) {
        return ngx_mesh_call_run(call);
    }

    if (mlcf->guard->agent != NULL) {
        return ngx_mesh_call_enter(r, mlcf->guard->agent->name,
                                   mlcf->guard->agent);
    }

    if (ngx_http_complex_value(r, mlcf->guard->name, &name) != NGX_OK) {
        return NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    mmcf = ngx_http_get_module_main_conf(r, ngx_mesh_module);

    return ngx_mesh_call_enter(
        r, ngx_mesh_str(name),
        mesh_policy_agent(mmcf->policy, ngx_mesh_str(name)));
}


void
ngx_mesh_call_settle(ngx_mesh_call_t *call, mesh_code_t code, ngx_uint_t status)
{
    char           text[MESH_QUOTES_MAX];
    mesh_buf_t     quotes;
    mesh_step_t    step;
    mesh_outcome_t outcome;
    mesh_step_rc_t rc;

    call->state = NGX_MESH_CALL_DONE;

    if (call->ticket.slot == 0) {
        return;
    }

    outcome = (mesh_outcome_t){
        .code = code,
        .status = (uint16_t) status,
        .unheard = ngx_mesh_attempt_is_cached(call),
        .breaker = call->plan.to->breaker,
        .escalates = call->mmcf->policy->escalates,
    };

    ngx_mesh_zone_step(call->mmcf, &step, mesh_str(""));

    for (;;) {
        rc = mesh_step_settle(ngx_mesh_zone_lock(call->mmcf), &step,
                              &call->ticket, &outcome);

        ngx_mesh_zone_unlock(call->mmcf);

        if (rc != MESH_STEP_QUOTE) {
            break;
        }

        quotes = mesh_buf_fixed(text, sizeof(text));
        ngx_mesh_handoff_peek(call, &quotes);

        step.quotes = mesh_buf_str(&quotes);
        step.quoted = true;
    }

    call->ticket.slot = 0;

    ngx_mesh_writer_poke(step.urgent);
}


void
ngx_mesh_call_vouch(ngx_mesh_call_t *call)
{
    mesh_step_t step;

    ngx_mesh_zone_step(call->mmcf, &step, mesh_str(""));

    mesh_step_vouch(ngx_mesh_zone_lock(call->mmcf), &step, &call->ticket);
    ngx_mesh_zone_unlock(call->mmcf);

    ngx_mesh_writer_poke(step.urgent);
}
