/*
 * The steps on the shared state that follow a call's admission.
 */

#include "nginx/call.h"
#include "nginx/writer.h"
#include "nginx/zone.h"


void
ngx_mesh_settle_attempt(ngx_mesh_call_t *call)
{
    char           text[MESH_QUOTES_MAX];
    mesh_buf_t     quotes;
    mesh_step_t    step;
    mesh_step_rc_t rc;

    ngx_mesh_zone_step(call->mmcf, &step, mesh_str(""));

    for (;;) {
        rc = mesh_step_settle(ngx_mesh_zone_lock(call->mmcf), &step,
                              &call->ticket, &call->outcome, &call->ruling);

        ngx_mesh_zone_unlock(call->mmcf);

        if (rc != MESH_STEP_QUOTE) {
            break;
        }

        quotes = mesh_buf_fixed(text, sizeof(text));
        ngx_mesh_handoff_peek(call, &quotes);

        step.quotes = mesh_buf_str(&quotes);
        step.quoted = true;
    }

    ngx_mesh_writer_poke(step.urgent);

    call->step.position = step.position;

    /* a halt during the backoff has the same attempt ruled on again */
    call->outcome.tokens = 0;

    if (call->outcome.code != MESH_OK && !call->outcome.forsaken) {
        ngx_mesh_keep_try(call);
    }

    if (mesh_judge_goes_on(&call->ruling)) {
        return;
    }

    call->ticket.slot = 0;

    if (call->span != NULL) {
        ngx_mesh_span_settle(call);
    }

    if (call->deed != NULL) {
        ngx_mesh_deed_settle(call);
    }

    if (call->claim != NULL) {
        ngx_mesh_claim_note(call);
    }

    if (call->detached != NULL) {
        call->detached->result.code = call->outcome.code;
        call->detached->result.attempts = call->outcome.attempts;
        call->detached->result.unknown = call->ruling.unknown;
    }
}


void
ngx_mesh_settle_vouch(ngx_mesh_call_t *call)
{
    mesh_step_t step;

    ngx_mesh_zone_step(call->mmcf, &step, mesh_str(""));

    mesh_step_vouch(ngx_mesh_zone_lock(call->mmcf), &step, &call->ticket);

    ngx_mesh_zone_unlock(call->mmcf);
    ngx_mesh_writer_poke(step.urgent);
}


ngx_flag_t
ngx_mesh_settle_is_halted(ngx_mesh_call_t *call)
{
    bool halted;

    halted = mesh_step_is_halted(ngx_mesh_zone_lock(call->mmcf), &call->ticket);

    ngx_mesh_zone_unlock(call->mmcf);

    return halted;
}
