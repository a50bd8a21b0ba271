#include "nginx/call.h"
#include "nginx/digest.h"
#include "nginx/record.h"
#include "nginx/writer.h"

#include "flow/ledger.h"


typedef struct {
    ngx_mesh_job_t        job;
    const mesh_keyring_t *keyring;
    mesh_ledger_key_t     key;
    mesh_ledger_end_t     end;
    mesh_code_t           code;
    mesh_buf_t            reply;
} ngx_mesh_claim_job_t;

struct ngx_mesh_claim_s {
    ngx_mesh_call_t      *owner;
    mesh_ledger_key_t     key;
    ngx_mesh_digest_t     digest;
    ngx_mesh_claim_job_t *job;

    ngx_flag_t        held; /* or it may be, and is still to be closed */
    mesh_ledger_end_t end;
    mesh_buf_t        head; /* of the reply */
};


static void
ngx_mesh_claim_run_make(mesh_task_t *task, mesh_flow_t *flow)
{
    ngx_mesh_claim_job_t *job = (ngx_mesh_claim_job_t *) task;

    mesh_buf_t sealed = { 0 };

    job->reply.len = 0;
    job->code = mesh_ledger_claim(flow, &job->key, &sealed);

    if (sealed.failed) {
        job->code = MESH_STORE_UNAVAILABLE;

    } else if (sealed.len != 0
               && !mesh_seal_open(job->keyring, mesh_buf_str(&sealed),
                                  &job->reply))
    {
        job->code = MESH_REPLY_NOT_KEPT;
    }

    mesh_buf_free(&sealed);
}


static void
ngx_mesh_claim_run_close(mesh_task_t *task, mesh_flow_t *flow)
{
    ngx_mesh_claim_job_t *job = (ngx_mesh_claim_job_t *) task;

    mesh_buf_t sealed = { 0 };
    mesh_str_t reply;

    reply = mesh_buf_str(&job->reply);

    /* a store that has failed once may have room for the key alone */

    if (reply.len == 0 || job->job.error != 0
        || !mesh_seal_close(job->keyring, &reply, 1, &sealed))
    {
        sealed.len = 0;
    }

    mesh_ledger_close(flow, &job->key, job->end, mesh_buf_str(&sealed));
    mesh_buf_free(&sealed);
}


static void
ngx_mesh_claim_free_job(ngx_mesh_job_t *job)
{
    mesh_buf_free(&((ngx_mesh_claim_job_t *) job)->reply);
    ngx_free(job);
}


static void
ngx_mesh_claim_drop_job(ngx_mesh_claim_t *claim)
{
    if (claim->job != NULL) {
        ngx_mesh_job_drop(&claim->job->job);
        claim->job = NULL;
    }
}


static ngx_mesh_claim_job_t *
ngx_mesh_claim_new_job(ngx_mesh_call_t *call,
                       void (*run)(mesh_task_t *task, mesh_flow_t *flow))
{
    ngx_mesh_claim_job_t *job;

    job = ngx_calloc(sizeof(ngx_mesh_claim_job_t), ngx_cycle->log);

    if (job != NULL) {
        job->job.task.run = run;
        job->job.free = ngx_mesh_claim_free_job;
        job->keyring = &call->mmcf->keyring;
        job->key = call->claim->key;
    }

    return job;
}


static ngx_flag_t
ngx_mesh_claim_store_is_down(const ngx_mesh_call_t *call)
{
    return mesh_state_board(call->mmcf->state)->health == MESH_HEALTH_FAILED;
}


static bool
ngx_mesh_claim_is_harmless(const mesh_agent_t *agent)
{
    return agent == NULL || agent->recovery.idempotent;
}


/* A call that was lost may have been at any agent that can stand in. */

static bool
ngx_mesh_claim_is_repeatable(const mesh_plan_t *plan)
{
    bool   harmless;
    size_t i;

    harmless = ngx_mesh_claim_is_harmless(plan->to)
               && ngx_mesh_claim_is_harmless(plan->to->care.backup);

    for (i = 0; i < plan->to->recovery.nfallbacks; i++) {
        harmless &=
            ngx_mesh_claim_is_harmless(plan->to->recovery.fallbacks[i].agent);
    }

    for (i = 0; plan->route != NULL && i < plan->route->nways; i++) {
        harmless &=
            ngx_mesh_claim_is_harmless(plan->route->ways[i].edge->on_exhausted);
    }

    return harmless;
}


static ngx_int_t
ngx_mesh_claim_ask(ngx_mesh_call_t *call)
{
    ngx_int_t         rc;
    ngx_mesh_claim_t *claim;

    claim = call->claim;

    if (call->detached != NULL) {
        ngx_memcpy(&claim->key.claim, call->detached->mission.claim.data,
                   sizeof(mesh_claim_t));
        claim->key.forced = call->detached->mission.forced;

    } else {
        rc = ngx_mesh_digest_run(call, &claim->digest, &claim->key.claim);
        if (rc != NGX_OK) {
            return rc;
        }
    }

    if (ngx_mesh_claim_store_is_down(call)) {
        call->plan.conflict = MESH_STORE_UNAVAILABLE;
        return NGX_OK;
    }

    claim->key.call = call->plan.subject.head.call;
    claim->key.idempotent = ngx_mesh_claim_is_repeatable(&call->plan);

    claim->job = ngx_mesh_claim_new_job(call, ngx_mesh_claim_run_make);
    if (claim->job == NULL) {
        return NGX_ERROR;
    }

    claim->held = 1;
    ngx_mesh_park_job(call->park, &claim->job->job);

    return NGX_DONE;
}


static ngx_flag_t
ngx_mesh_claim_applies(const ngx_mesh_call_t *call)
{
    const mesh_plan_t *plan;

    plan = &call->plan;

    if (plan->observe || plan->disowned || plan->barred
        || plan->policy->retries.idempotency_ttl == 0
        || (call->request->method == NGX_HTTP_GET
            && call->request->headers_in.upgrade != NULL))
    {
        return 0;
    }

    /* an agent may pass on its headers without meaning anything by the key */

    return !ngx_mesh_facts_is_passing_key(call)
           || (plan->from->recovery.idempotent
               && !(call->request->method & (NGX_HTTP_GET | NGX_HTTP_HEAD)));
}


ngx_int_t
ngx_mesh_claim_make(ngx_mesh_call_t *call)
{
    ngx_int_t             rc;
    mesh_plan_t          *plan;
    ngx_mesh_claim_job_t *job;

    plan = &call->plan;

    if (!ngx_mesh_claim_applies(call)) {
        return NGX_OK;
    }

    if (call->claim == NULL) {
        call->claim =
            ngx_pcalloc(call->request->pool, sizeof(ngx_mesh_claim_t));
        if (call->claim == NULL) {
            return NGX_ERROR;
        }

        call->claim->owner = call;
    }

    job = call->claim->job;

    if (job == NULL) {
        rc = ngx_mesh_claim_ask(call);
        call->claim = rc == NGX_DECLINED ? NULL : call->claim;

        return rc == NGX_DECLINED ? NGX_OK : rc;
    }

    if (job->job.busy) {
        plan->conflict = MESH_STORE_UNAVAILABLE;
        ngx_mesh_claim_drop_job(call->claim);

        return NGX_OK;
    }

    plan->conflict = job->job.error ? MESH_STORE_UNAVAILABLE : job->code;

    /* a 5xx is on record only if its call may have been acted on */

    if (plan->ordered
        && mesh_str_starts(mesh_buf_str(&job->reply), mesh_str("5"))) {
        plan->conflict = MESH_OUTCOME_UNKNOWN;
    }

    plan->repeat = plan->conflict == MESH_OK && job->reply.len != 0;

    call->claim->held = plan->conflict == MESH_OK && !plan->repeat;

    return NGX_OK;
}


/* These ask for the same request again, later or elsewhere or with a login. */

static ngx_flag_t
ngx_mesh_claim_is_last_word(ngx_uint_t status)
{
    static const ngx_uint_t provisional[] = { 301, 302, 304, 307, 308, 401,
                                              403, 408, 409, 425, 429 };

    size_t i;

    for (i = 0; i < mesh_countof(provisional); i++) {
        if (status == provisional[i]) {
            return 0;
        }
    }

    return 1;
}


void
ngx_mesh_claim_note(ngx_mesh_call_t *call)
{
    ngx_flag_t            answered;
    const mesh_outcome_t *outcome;

    outcome = &call->outcome;

    /* a letter whose replay is rejected stays open, to be sent again */

    answered = call->attempt.count != 0
               && call->ruling.action == MESH_RULING_OVER
               && !outcome->persistent
               && (outcome->code == MESH_OK
                   || (outcome->code == MESH_CALL_REJECTED && outcome->reached
                       && !call->plan.ordered));

    if (call->ruling.unknown) {
        call->claim->end = MESH_LEDGER_UNKNOWN;

    } else if (answered && ngx_mesh_claim_is_last_word(outcome->status)) {
        call->claim->end = MESH_LEDGER_DONE;
    }
}


ngx_int_t
ngx_mesh_claim_stage(ngx_mesh_call_t *call)
{
    return ngx_mesh_record_stage(call, mesh_buf_str(&call->claim->job->reply));
}


ngx_int_t
ngx_mesh_claim_copy_head(ngx_mesh_call_t *call)
{
    return ngx_mesh_record_write_head(call->request, &call->claim->head);
}


/* Returns NULL if there is nothing to close, or no memory to do it with. */

static ngx_mesh_claim_job_t *
ngx_mesh_claim_closing(ngx_mesh_call_t *call, ngx_flag_t with_reply)
{
    ngx_mesh_claim_t     *claim;
    ngx_mesh_claim_job_t *job;

    claim = call->claim;

    job = claim->held ? ngx_mesh_claim_new_job(call, ngx_mesh_claim_run_close)
                      : NULL;
    if (job == NULL) {
        return NULL;
    }

    claim->held = 0;

    job->end = claim->end;
    job->job.stubborn = 1;

    if (with_reply && claim->end != MESH_LEDGER_RELEASE) {
        job->reply = claim->head;
        claim->head = (mesh_buf_t){ 0 };

        mesh_buf_add_str(&job->reply, call->held.body);

        job->reply.len = job->reply.failed ? 0 : job->reply.len;
        job->job.size = job->reply.len;
    }

    return job;
}


ngx_int_t
ngx_mesh_claim_close(ngx_mesh_call_t *call)
{
    ngx_mesh_claim_job_t *job;

    if (!call->claim->held) {
        return NGX_OK;
    }

    job =
        ngx_mesh_claim_closing(call, ngx_mesh_claim_copy_head(call) == NGX_OK);
    if (job == NULL) {
        return NGX_ERROR;
    }

    if (call->plan.conflict != MESH_OK || ngx_mesh_claim_store_is_down(call)) {
        ngx_mesh_writer_post(&job->job);
        return NGX_OK;
    }

    /* once the caller has its reply, it may ask again at any worker */

    ngx_mesh_claim_drop_job(call->claim);
    call->claim->job = job;

    ngx_mesh_park_job(call->park, &job->job);

    return NGX_DONE;
}


void
ngx_mesh_claim_close_late(ngx_mesh_call_t *call)
{
    ngx_mesh_claim_job_t *job;

    job = ngx_mesh_claim_closing(
        call, (call->outcome.code == MESH_OK || call->held.left == 0)
                  && call->held.mode == NGX_MESH_HELD_COPY
                  && call->claim->head.len != 0);

    if (job != NULL) {
        ngx_mesh_writer_post(&job->job);
    }
}


void
ngx_mesh_claim_end(ngx_mesh_call_t *call)
{
    ngx_mesh_claim_job_t *job;

    /* those that stood in for it have ended before it */

    if (call->claim->owner != call) {
        return;
    }

    ngx_mesh_claim_drop_job(call->claim);

    job = ngx_mesh_claim_closing(call, 0);

    if (job != NULL) {
        ngx_mesh_writer_post(&job->job);
    }

    mesh_buf_free(&call->claim->head);
}


mesh_str_t
ngx_mesh_claim_bytes(const ngx_mesh_call_t *call)
{
    return call->claim ? mesh_bytes_of(call->claim->key.claim) : mesh_str("");
}
