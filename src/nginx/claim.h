/*
 * A caller's Idempotency-Key, and a person's approval: claiming them in the
 * store before the call is admitted, and leaving the reply there for whoever
 * sends it again.
 *
 * The functions that return NGX_DONE have parked the call.
 */

#ifndef NGX_MESH_CLAIM_H
#define NGX_MESH_CLAIM_H


#include "nginx/module.h"

#include "flow/ledger.h"
#include "wire/likeness.h"


typedef struct ngx_mesh_claim_s ngx_mesh_claim_t;


/* Digests its key, if it has one.  Call it again after NGX_DONE. */
ngx_int_t ngx_mesh_claim_identify(ngx_mesh_call_t *call);

/* Gives that key, also as the inbox knows it; false if the call has none. */
ngx_flag_t ngx_mesh_claim_show(const ngx_mesh_call_t *call,
                               mesh_ledger_key_t     *key,
                               mesh_likeness_t       *likeness);

/* Tells the plan of a repeat, or a conflict.  Call it again after NGX_DONE. */
ngx_int_t ngx_mesh_claim_make(ngx_mesh_call_t *call);

/* Sets the headers and the held body to those of the reply on record. */
ngx_int_t ngx_mesh_claim_stage(ngx_mesh_call_t *call);

/* Notes how a call under the claim has ended. */
void ngx_mesh_claim_note(ngx_mesh_call_t *call);

/* Notes the headers of a reply that is about to be sent as it comes. */
ngx_int_t ngx_mesh_claim_copy_head(ngx_mesh_call_t *call);

/* Records the reply that is staged, or frees the key.  Do not call again. */
ngx_int_t ngx_mesh_claim_close(ngx_mesh_call_t *call);

/* Likewise, without waiting, for a reply that has begun. */
void ngx_mesh_claim_close_late(ngx_mesh_call_t *call);

/* The request is being freed. */
void ngx_mesh_claim_end(ngx_mesh_call_t *call);

/* For a parcel; empty if the call has no claim. */
mesh_str_t ngx_mesh_claim_bytes(const ngx_mesh_call_t *call);


#endif /* NGX_MESH_CLAIM_H */
