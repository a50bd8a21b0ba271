/*
 * A stake: all that a request claims in the store, and the jobs that claim it
 * and close it, each in one transaction.
 */

#ifndef NGX_MESH_STAKE_H
#define NGX_MESH_STAKE_H


#include "nginx/job.h"

#include "flow/approval.h"


/* One for each agent that a request can come to. */
#define NGX_MESH_STAKE_APPROVALS (MESH_MAX_FALLBACKS + 3)


typedef struct {
    ngx_flag_t        keyed;
    mesh_ledger_key_t key;
    ngx_uint_t        napprovals;
    mesh_approval_t   approvals[NGX_MESH_STAKE_APPROVALS];

    /* Of its end. */
    mesh_ledger_end_t end;
    unsigned          status;
} ngx_mesh_stake_t;

typedef struct {
    ngx_mesh_job_t        job;
    const mesh_keyring_t *keyring;
    ngx_mesh_stake_t      stake;
    mesh_code_t           code;  /* the refusal that a claim earns */
    mesh_buf_t            reply; /* on record, or to be put there */
} ngx_mesh_stake_job_t;


/* Both return NULL if memory runs out.  A claim has one approval at most. */
ngx_mesh_stake_job_t *ngx_mesh_stake_claim(const ngx_mesh_stake_t *stake,
                                           const mesh_keyring_t   *keyring);
ngx_mesh_stake_job_t *ngx_mesh_stake_close(const ngx_mesh_stake_t *stake,
                                           const mesh_keyring_t   *keyring);


#endif /* NGX_MESH_STAKE_H */
