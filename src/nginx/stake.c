#include "nginx/stake.h"


static void
ngx_mesh_stake_end(const ngx_mesh_stake_t *stake, mesh_flow_t *flow,
                   mesh_str_t sealed)
{
    ngx_uint_t i;

    if (stake->keyed) {
        mesh_ledger_close(flow, &stake->key, stake->end, sealed);
    }

    for (i = 0; i < stake->napprovals; i++) {
        mesh_approval_close(flow, &stake->approvals[i], stake->end,
                            stake->status, sealed);
    }
}


/* A reply on record for either the key or the approval is that of both. */

static mesh_code_t
ngx_mesh_stake_take(ngx_mesh_stake_t *stake, mesh_flow_t *flow,
                    mesh_buf_t *sealed)
{
    mesh_buf_t  other = { 0 };
    mesh_code_t code;

    code =
        stake->keyed ? mesh_ledger_claim(flow, &stake->key, sealed) : MESH_OK;

    if (code != MESH_OK || stake->napprovals == 0) {
        return code;
    }

    if (sealed->len == 0) {
        return mesh_approval_claim(flow, stake->approvals, sealed);
    }

    (void) mesh_approval_claim(flow, stake->approvals, &other);
    mesh_buf_free(&other);

    return MESH_OK;
}


static void
ngx_mesh_stake_run_claim(mesh_task_t *task, mesh_flow_t *flow)
{
    uint64_t              status;
    mesh_buf_t            sealed = { 0 };
    mesh_str_t            head;
    ngx_mesh_stake_job_t *job;

    job = (ngx_mesh_stake_job_t *) task;

    job->reply.len = 0;
    job->code = ngx_mesh_stake_take(&job->stake, flow, &sealed);

    if (sealed.failed) {
        job->code = MESH_STORE_UNAVAILABLE;

    } else if (sealed.len != 0
               && !mesh_seal_open(job->keyring, mesh_buf_str(&sealed),
                                  &job->reply))
    {
        job->code = MESH_REPLY_NOT_KEPT;
    }

    /* the call will reach no agent, so what it has just taken ends here */

    if (job->stake.napprovals != 0 && (job->code || sealed.len != 0)) {
        head = mesh_buf_str(&job->reply);

        job->stake.end = sealed.len ? MESH_LEDGER_DONE : MESH_LEDGER_RELEASE;
        job->stake.status = mesh_str_to_uint(mesh_str_cut(&head, '\n'), &status)
                                ? (unsigned) status
                                : 0;

        ngx_mesh_stake_end(&job->stake, flow, mesh_buf_str(&sealed));
    }

    mesh_buf_free(&sealed);
}


static void
ngx_mesh_stake_run_close(mesh_task_t *task, mesh_flow_t *flow)
{
    mesh_buf_t            sealed = { 0 };
    mesh_str_t            reply;
    ngx_mesh_stake_job_t *job;

    job = (ngx_mesh_stake_job_t *) task;
    reply = mesh_buf_str(&job->reply);

    /* a store that has failed once may have room for the key alone */

    if (reply.len == 0 || job->job.error != 0
        || !mesh_seal_close(job->keyring, &reply, 1, &sealed))
    {
        sealed.len = 0;
    }

    ngx_mesh_stake_end(&job->stake, flow, mesh_buf_str(&sealed));

    mesh_buf_free(&sealed);
}


static void
ngx_mesh_stake_free(ngx_mesh_job_t *job)
{
    mesh_buf_free(&((ngx_mesh_stake_job_t *) job)->reply);
    ngx_free(job);
}


ngx_mesh_stake_job_t *
ngx_mesh_stake_claim(const ngx_mesh_stake_t *stake,
                     const mesh_keyring_t   *keyring)
{
    ngx_mesh_stake_job_t *job;

    job = ngx_calloc(sizeof(ngx_mesh_stake_job_t), ngx_cycle->log);

    if (job != NULL) {
        job->job.task.run = ngx_mesh_stake_run_claim;
        job->job.free = ngx_mesh_stake_free;
        job->keyring = keyring;
        job->stake = *stake;
    }

    return job;
}


ngx_mesh_stake_job_t *
ngx_mesh_stake_close(const ngx_mesh_stake_t *stake,
                     const mesh_keyring_t   *keyring)
{
    ngx_mesh_stake_job_t *job;

    job = ngx_mesh_stake_claim(stake, keyring);

    if (job != NULL) {
        job->job.task.run = ngx_mesh_stake_run_close;
        job->job.stubborn = 1;
    }

    return job;
}
