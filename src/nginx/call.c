#include "nginx/body.h"
#include "nginx/call.h"
#include "nginx/card.h"
#include "nginx/envelope.h"
#include "nginx/headers.h"
#include "nginx/writer.h"
#include "nginx/zone.h"

#include "flow/quote.h"


#define NGX_MESH_CALL_WHY 256


static ngx_int_t ngx_mesh_call_run(ngx_mesh_call_t *call);


static ngx_int_t
ngx_mesh_call_go(ngx_mesh_call_t *call, ngx_mesh_call_state_t state)
{
    call->state = state;

    return NGX_OK;
}


static mesh_step_rc_t
ngx_mesh_call_step(ngx_mesh_call_t *call)
{
    mesh_step_rc_t rc;

    rc = mesh_step_admit(ngx_mesh_zone_lock(call->mmcf), &call->step,
                         &call->plan, &call->verdict, &call->ticket);

    ngx_mesh_zone_unlock(call->mmcf);
    ngx_mesh_writer_poke(call->step.urgent);

    if (ngx_mesh_exporting && rc == MESH_STEP_DONE) {
        ngx_mesh_span_begin(call);
    }

    return rc;
}


/* The request is resumed at the next handler, as after NGX_DECLINED. */

static ngx_int_t
ngx_mesh_call_decline(ngx_mesh_call_t *call)
{
    call->request->phase_handler++;
    ngx_mesh_park_pause(call->park);

    return NGX_DONE;
}


static ngx_int_t
ngx_mesh_call_open(ngx_mesh_call_t *call)
{
    ngx_int_t rc;
    mesh_op_t op;

    rc = ngx_mesh_envelope_open(call);
    if (rc != NGX_OK) {
        return rc;
    }

    op = call->envelope->op;

    if ((op != MESH_OP_IDLE && op != MESH_OP_CARD)
        || !(call->plan.observe || mesh_plan_may_idle(&call->plan)))
    {
        return ngx_mesh_call_go(call, NGX_MESH_CALL_READ);
    }

    call->state = NGX_MESH_CALL_IDLE;

    return op == MESH_OP_CARD ? ngx_mesh_card_expect(call->request) : NGX_OK;
}


static ngx_int_t
ngx_mesh_call_idle(ngx_mesh_call_t *call)
{
    return ngx_mesh_headers_strip(call->request) == NGX_OK
               ? ngx_mesh_call_decline(call)
               : NGX_ERROR;
}


static ngx_int_t
ngx_mesh_call_read(ngx_mesh_call_t *call)
{
    char                      text[NGX_MESH_CALL_WHY];
    ngx_int_t                 rc;
    mesh_buf_t                why;
    mesh_json_scan_t          scan;
    const mesh_json_fields_t *fields;

    fields = mesh_plan_fields(&call->plan);

    if (fields == NULL) {
        return ngx_mesh_call_go(call, NGX_MESH_CALL_CLAIM);
    }

    rc = ngx_mesh_handoff_scan(call, fields, &scan);

    if (rc == NGX_OK && !ngx_mesh_body_is_plain(call->request)) {
        mesh_plan_misread(&call->plan, mesh_str(NGX_MESH_BODY_NOT_PLAIN));

    } else if (rc == NGX_OK) {
        why = mesh_buf_fixed(text, sizeof(text));
        mesh_plan_match(&call->plan, &scan, &why);

    } else if (rc == NGX_DECLINED) {
        mesh_plan_oversize(&call->plan, call->body_limit);

    } else {
        return rc;
    }

    ngx_mesh_handoff_close(call);
    call->state = NGX_MESH_CALL_CLAIM;

    return ngx_mesh_keep(call->request->pool, &call->plan.why);
}


static ngx_int_t
ngx_mesh_call_claim(ngx_mesh_call_t *call)
{
    ngx_int_t rc;

    rc = call->keyed ? ngx_mesh_claim_make(call) : NGX_OK;

    return rc == NGX_OK ? ngx_mesh_call_go(call, NGX_MESH_CALL_ADMIT) : rc;
}


static ngx_int_t
ngx_mesh_call_quote(ngx_mesh_call_t *call)
{
    char             text[MESH_QUOTES_MAX];
    ngx_int_t        rc;
    mesh_buf_t       quotes;
    mesh_json_scan_t scan;

    rc = ngx_mesh_handoff_scan(call, call->mmcf->policy->quote_fields, &scan);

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

static ngx_int_t
ngx_mesh_call_steer(ngx_mesh_call_t *call)
{
    if (call->detached != NULL) {
        call->detached->result.call = call->ticket.call;
        call->detached->result.code = call->verdict.code;
        call->detached->result.unknown =
            call->verdict.code == MESH_OUTCOME_UNKNOWN;
    }

    if (call->verdict.code != MESH_OK && !call->plan.observe) {
        return ngx_mesh_call_go(call, NGX_MESH_CALL_RECOVER);
    }

    return ngx_mesh_call_go(call, call->plan.repeat ? NGX_MESH_CALL_ANSWER
                                                    : NGX_MESH_CALL_PREPARE);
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
        return ngx_mesh_call_go(call, NGX_MESH_CALL_QUOTE);
    }

    if (rc != MESH_STEP_DONE) {
        return ngx_mesh_park_step(call->park, rc, call->plan.subject.session);
    }

    /* no caller is told of a halt that a crash could still undo */

    if (call->plan.observe || step->position == 0
        || !(step->urgent || (call->mmcf->sync_each && call->ticket.slot != 0)))
    {
        return ngx_mesh_call_steer(call);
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
        ngx_mesh_call_end(call, MESH_STORE_UNAVAILABLE,
                          NGX_HTTP_SERVICE_UNAVAILABLE);

        call->verdict.code = MESH_STORE_UNAVAILABLE;
        call->verdict.retry_after = 1;
    }

    return ngx_mesh_call_steer(call);
}


/* Whether it must be read even where proxy_request_buffering is off. */

static ngx_flag_t
ngx_mesh_call_needs_body(const ngx_mesh_call_t *call)
{
    const mesh_recovery_t *recovery;

    recovery = &call->plan.to->recovery;

    return recovery->idempotent || recovery->reasks || recovery->nfallbacks
           || call->plan.to->keep_inputs;
}


static ngx_int_t
ngx_mesh_call_prepare(ngx_mesh_call_t *call)
{
    ngx_int_t rc;

    if (!call->plan.observe && ngx_mesh_call_needs_body(call)) {
        rc = ngx_mesh_handoff_read(call);

        if (rc == NGX_OK && call->plan.to->keep_inputs) {
            rc = ngx_mesh_keep_input(call);
        }

        if (rc != NGX_OK) {
            return rc;
        }
    }

    call->attempt.count = 1;

    /* a fast shutdown reports it with no call having ended */

    if (call->detached != NULL) {
        call->detached->result.attempts = 1;
    }

    return ngx_mesh_call_go(call, NGX_MESH_CALL_ATTEMPT);
}


/* Hands the request to the location's own handler. */

static ngx_int_t
ngx_mesh_call_hand_over(ngx_mesh_call_t *call)
{
    return ngx_mesh_headers_forward(call) == NGX_OK
               ? ngx_mesh_call_decline(call)
               : NGX_ERROR;
}


static ngx_int_t
ngx_mesh_call_attempt(ngx_mesh_call_t *call)
{
    ngx_mesh_attempt_begin(call);

    return ngx_mesh_call_hand_over(call);
}


/* Has the outcome ruled on, and follows the ruling. */

static ngx_int_t
ngx_mesh_call_rule(ngx_mesh_call_t *call)
{
    ngx_mesh_settle_attempt(call);

    if (call->ruling.action == MESH_RULING_REASK) {
        return ngx_mesh_call_go(call, NGX_MESH_CALL_AMEND);
    }

    if (call->ruling.action == MESH_RULING_RETRY) {
        call->state = NGX_MESH_CALL_RETRY;
        ngx_mesh_park_sleep(call->park, (ngx_msec_t) call->ruling.delay);

        return NGX_DONE;
    }

    ngx_mesh_inspect_restore(call);
    call->state = NGX_MESH_CALL_RECOVER;

    if (call->ruling.action != MESH_RULING_HALT) {
        return NGX_OK;
    }

    ngx_mesh_park_commit(call->park, call->step.position);

    return NGX_DONE;
}


static ngx_int_t
ngx_mesh_call_judge(ngx_mesh_call_t *call)
{
    ngx_int_t rc;

    rc = ngx_mesh_inspect_reply(call);
    if (rc != NGX_OK) {
        return rc;
    }

    call->outcome.again = ngx_mesh_attempt_may_repeat(call)
                          && ngx_mesh_body_is_whole(call->request)
                          && !ngx_mesh_park_is_deserted(call->park);

    return ngx_mesh_call_rule(call);
}


static ngx_int_t
ngx_mesh_call_amend(ngx_mesh_call_t *call)
{
    ngx_int_t rc;

    rc = ngx_mesh_inspect_amend(call);

    return rc == NGX_OK ? ngx_mesh_call_go(call, NGX_MESH_CALL_RETRY) : rc;
}


static ngx_int_t
ngx_mesh_call_retry(ngx_mesh_call_t *call)
{
    call->request->read_event_handler = ngx_http_block_reading;

    if (ngx_mesh_park_is_deserted(call->park)) {
        return NGX_HTTP_CLIENT_CLOSED_REQUEST;
    }

    if (ngx_mesh_settle_is_halted(call)) {
        call->outcome.again = false;

        return ngx_mesh_call_rule(call);
    }

    call->state = NGX_MESH_CALL_ATTEMPT;
    call->attempt.count++;

    if (ngx_mesh_held_clear(call) != NGX_OK
        || ngx_mesh_headers_forward(call) != NGX_OK)
    {
        return NGX_ERROR;
    }

    ngx_http_finalize_request(call->request, ngx_mesh_attempt_repeat(call));

    return NGX_DONE;
}


static ngx_int_t
ngx_mesh_call_recover(ngx_mesh_call_t *call)
{
    if (ngx_mesh_relay_choose(call) != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_mesh_call_go(call, call->relay ? NGX_MESH_CALL_FILE
                                              : NGX_MESH_CALL_ANSWER);
}


static ngx_int_t
ngx_mesh_call_file(ngx_mesh_call_t *call)
{
    ngx_int_t rc;

    rc = ngx_mesh_keep_letter(call);
    if (rc != NGX_OK) {
        return rc;
    }

    switch (call->relay->move) {

    case NGX_MESH_MOVE_AGENT:
        return ngx_mesh_call_go(call, NGX_MESH_CALL_DIVERT);

    case NGX_MESH_MOVE_DEFER:
        /* no caller is told that its call is kept unless it is */
        return ngx_mesh_call_go(call, call->relay->letter
                                          ? NGX_MESH_CALL_ANSWER
                                          : NGX_MESH_CALL_RECOVER);

    default:
        return ngx_mesh_call_go(call, NGX_MESH_CALL_ANSWER);
    }
}


static ngx_int_t
ngx_mesh_call_divert(ngx_mesh_call_t *call)
{
    ngx_int_t rc;

    rc = ngx_mesh_handoff_read(call);
    if (rc != NGX_OK) {
        return rc;
    }

    call->state = NGX_MESH_CALL_DIVERTED;

    if (call->span != NULL) {
        ngx_mesh_span_divert(call);
    }

    ngx_http_finalize_request(call->request, ngx_mesh_relay_divert(call));

    return NGX_DONE;
}


/* nginx turned the request away before it met the other agent's gate. */

static ngx_int_t
ngx_mesh_call_diverted(ngx_mesh_call_t *call)
{
    ngx_mesh_relay_miss(call);

    return ngx_mesh_call_go(call, NGX_MESH_CALL_RECOVER);
}


static ngx_int_t
ngx_mesh_call_answer(ngx_mesh_call_t *call)
{
    ngx_int_t        rc;
    ngx_mesh_call_t *speaker;

    speaker = call->relay ? call->relay->speaker : call;

    if (speaker != call) {
        call->state = NGX_MESH_CALL_DONE;
        speaker->state = NGX_MESH_CALL_ANSWER;
        speaker->park->steadfast = 1;

        ngx_http_set_ctx(call->request, speaker, ngx_mesh_module);

        return ngx_mesh_call_run(speaker);
    }

    if (call->plan.repeat && call->verdict.code == MESH_OK) {
        rc = ngx_mesh_claim_stage(call);

        ngx_mesh_call_end(call, MESH_OK, call->request->headers_out.status);

    } else {
        rc = ngx_mesh_relay_stage(call);
    }

    if (rc != NGX_OK) {
        return rc;
    }

    call->state = NGX_MESH_CALL_SEND;

    return call->claim ? ngx_mesh_claim_close(call) : NGX_OK;
}


static ngx_int_t
ngx_mesh_call_send(ngx_mesh_call_t *call)
{
    ngx_http_request_t *r;

    r = call->request;

    if (call->span != NULL) {
        ngx_mesh_span_close(call);
    }

    /* it is nginx's own page, and error_page now has its say */

    if (call->held.special) {
        call->state = NGX_MESH_CALL_DONE;
        ngx_http_finalize_request(r, (ngx_int_t) r->headers_out.status);

        return NGX_DONE;
    }

    call->state = NGX_MESH_CALL_SENT;
    ngx_http_finalize_request(r, ngx_mesh_reply_flush(r, call->held.body));

    return NGX_DONE;
}


/*
 * Each returns NGX_OK to go on in the state that it has set, NGX_DONE if the
 * request waits or has been finalized, or else what to finalize it with.
 */
static ngx_int_t (*const ngx_mesh_call_states[])(ngx_mesh_call_t *call) = {
    [NGX_MESH_CALL_OPEN] = ngx_mesh_call_open,
    [NGX_MESH_CALL_IDLE] = ngx_mesh_call_idle,
    [NGX_MESH_CALL_READ] = ngx_mesh_call_read,
    [NGX_MESH_CALL_CLAIM] = ngx_mesh_call_claim,
    [NGX_MESH_CALL_ADMIT] = ngx_mesh_call_admit,
    [NGX_MESH_CALL_QUOTE] = ngx_mesh_call_quote,
    [NGX_MESH_CALL_COMMIT] = ngx_mesh_call_commit,
    [NGX_MESH_CALL_PREPARE] = ngx_mesh_call_prepare,
    [NGX_MESH_CALL_ATTEMPT] = ngx_mesh_call_attempt,
    [NGX_MESH_CALL_JUDGE] = ngx_mesh_call_judge,
    [NGX_MESH_CALL_AMEND] = ngx_mesh_call_amend,
    [NGX_MESH_CALL_RETRY] = ngx_mesh_call_retry,
    [NGX_MESH_CALL_RECOVER] = ngx_mesh_call_recover,
    [NGX_MESH_CALL_FILE] = ngx_mesh_call_file,
    [NGX_MESH_CALL_DIVERT] = ngx_mesh_call_divert,
    [NGX_MESH_CALL_DIVERTED] = ngx_mesh_call_diverted,
    [NGX_MESH_CALL_ANSWER] = ngx_mesh_call_answer,
    [NGX_MESH_CALL_SEND] = ngx_mesh_call_send,

    /* A call that is over runs only if error_page leads back to its agent. */
    [NGX_MESH_CALL_SENT] = ngx_mesh_call_hand_over,
    [NGX_MESH_CALL_DONE] = ngx_mesh_call_hand_over,
};


static ngx_int_t
ngx_mesh_call_run(ngx_mesh_call_t *call)
{
    ngx_int_t rc;

    do {
        rc = ngx_mesh_call_states[call->state](call);
    } while (rc == NGX_OK);

    return rc == NGX_ERROR ? NGX_HTTP_INTERNAL_SERVER_ERROR : rc;
}


static void
ngx_mesh_call_resume(ngx_http_request_t *r)
{
    ngx_int_t        rc;
    ngx_mesh_call_t *call;

    call = ngx_http_get_module_ctx(r, ngx_mesh_module);

    if (call->state == NGX_MESH_CALL_ATTEMPT
        || call->state == NGX_MESH_CALL_IDLE
        || call->state >= NGX_MESH_CALL_SENT)
    {
        r->write_event_handler = ngx_http_core_run_phases;
        ngx_http_core_run_phases(r);
        return;
    }

    rc = ngx_mesh_call_run(call);

    if (rc != NGX_DONE) {
        ngx_http_finalize_request(r, rc);
    }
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

    ngx_mesh_attempt_end(call);

    if (call->claim != NULL) {
        ngx_mesh_claim_end(call);
    }

    if (call->span != NULL) {
        ngx_mesh_span_close(call);
    }
}


ngx_mesh_call_t *
ngx_mesh_call_create(ngx_http_request_t *r)
{
    ngx_mesh_call_t     *call;
    ngx_pool_cleanup_t  *cln;
    ngx_mesh_loc_conf_t *mlcf;

    call = ngx_pcalloc(r->pool, sizeof(ngx_mesh_call_t));
    cln = ngx_pool_cleanup_add(r->pool, 0);

    if (call == NULL || cln == NULL) {
        return NULL;
    }

    mlcf = ngx_http_get_module_loc_conf(r, ngx_mesh_module);

    call->request = r;
    call->pool = r->pool;
    call->mmcf = ngx_http_get_module_main_conf(r, ngx_mesh_module);
    call->headers = r->headers_in.headers.part;
    call->method = ngx_mesh_str(r->method_name);
    call->target = ngx_mesh_str(r->unparsed_uri);
    call->body_limit = mlcf->body_limit;
    call->protocol = mlcf->guard ? mlcf->guard->protocol : NULL;

    call->park = ngx_mesh_park_create(r, ngx_mesh_call_resume);
    if (call->park == NULL) {
        return NULL;
    }

    cln->handler = ngx_mesh_call_cleanup;
    cln->data = call;

    return call;
}


ngx_int_t
ngx_mesh_call_start(ngx_mesh_call_t *call)
{
    ngx_mesh_zone_step(call->mmcf, &call->step, call->plan.subject.session);

    if (call->plan.observe) {
        call->step.pass = true;
        call->step.overdue = true;
    }

    /* an operator takes a session up where it was, however long ago that is */

    if (call->plan.ordered) {
        call->step.lifetime.idle = INT64_MAX;
    }

    /* one that stands in has the handoff, and the key, of the call before */

    if (call->relay != NULL) {
        call->state = NGX_MESH_CALL_ADMIT;

    } else if (call->protocol == NULL) {
        call->state = NGX_MESH_CALL_READ;
    }

    ngx_mesh_held_init(call);
    ngx_http_set_ctx(call->request, call, ngx_mesh_module);

    return ngx_mesh_call_run(call);
}


ngx_int_t
ngx_mesh_call_return(ngx_mesh_call_t *call)
{
    /* an error page or a redirect is no way around a refusal */

    if (call->state < NGX_MESH_CALL_ATTEMPT
        || (call->verdict.code != MESH_OK && !call->plan.observe))
    {
        return call->request->err_status ? (ngx_int_t) call->request->err_status
                                         : NGX_HTTP_FORBIDDEN;
    }

    if (call->state != NGX_MESH_CALL_ATTEMPT) {
        call->state = NGX_MESH_CALL_DONE;
    }

    ngx_http_set_ctx(call->request, call, ngx_mesh_module);

    return ngx_mesh_call_run(call);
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


ngx_mesh_call_t *
ngx_mesh_call_recall(ngx_http_request_t *r, mesh_str_t name)
{
    ngx_mesh_call_t    *call;
    ngx_pool_cleanup_t *cln;

    for (cln = r->pool->cleanup; cln != NULL; cln = cln->next) {
        call = cln->data;

        /* what was idle at one path need not be at another */

        if (cln->handler == ngx_mesh_call_cleanup
            && call->state != NGX_MESH_CALL_IDLE
            && mesh_str_eq(call->plan.subject.agent, name))
        {
            return call;
        }
    }

    return NULL;
}


ngx_int_t
ngx_mesh_call_receive(ngx_mesh_call_t *call)
{
    if (call->state != NGX_MESH_CALL_ATTEMPT) {
        return ngx_mesh_park_detain(call->park, 0);
    }

    ngx_mesh_attempt_finish(call);
    call->state = NGX_MESH_CALL_JUDGE;

    return ngx_mesh_park_detain(call->park, call->attempt.closed);
}


void
ngx_mesh_call_end(ngx_mesh_call_t *call, mesh_code_t code, ngx_uint_t status)
{
    call->state = NGX_MESH_CALL_DONE;

    if (call->ticket.slot == 0) {
        return;
    }

    ngx_mesh_attempt_describe(call, code, status);
    ngx_mesh_settle_attempt(call);

    if (call->outcome.forsaken) {
        return;
    }

    /* the caller is being answered, and cannot wait for either */

    if (call->ruling.action != MESH_RULING_OVER) {
        ngx_mesh_inspect_restore(call);
        ngx_mesh_keep_late_letter(call);
    }

    if (call->claim != NULL && call->attempt.count != 0) {
        ngx_mesh_claim_close_late(call);
    }
}
