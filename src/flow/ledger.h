/*
 * The ledger of Idempotency-Keys: which are in use, and the replies that they
 * got. A key is claimed on disk before its call is sent, so no crash forgets
 * it.
 */

#ifndef MESH_FLOW_LEDGER_H
#define MESH_FLOW_LEDGER_H


#include "flow/flow.h"
#include "wire/parcel.h"


typedef struct {
    mesh_claim_t claim;
    uint64_t     call;      /* that holds it, or asks to */
    bool        idempotent; /* the agent is, so a lost call may be sent again */
    bool        forced; /* a replay, which a failure on record does not stop */
    mesh_msec_t lease;  /* of a call at another gateway; else 0 */
} mesh_ledger_key_t;

typedef enum {
    MESH_LEDGER_RELEASE = 0, /* nothing was done: the key is free again */
    MESH_LEDGER_DONE,        /* the agent has answered */
    MESH_LEDGER_UNKNOWN      /* it failed, and may have been acted on */
} mesh_ledger_end_t;

typedef struct {
    uint64_t keys;
    uint64_t bytes; /* of the keys */
    uint64_t quota;
    uint64_t reply_bytes;
    uint64_t reply_quota;
    bool     full; /* a new key needs an old one to go */
} mesh_ledger_census_t;


/*
 * Returns MESH_OK if the call now holds the key, or if "reply" has got the one
 * on record.  Else it is the refusal: MESH_KEY_IN_USE, MESH_KEY_REUSED,
 * MESH_OUTCOME_UNKNOWN, MESH_REPLY_NOT_KEPT or MESH_GATEWAY_FULL.
 */
mesh_code_t mesh_ledger_claim(mesh_flow_t *flow, const mesh_ledger_key_t *key,
                              mesh_buf_t *reply);

/* Does nothing unless the call holds the key.  "reply" is empty if not kept. */
void mesh_ledger_close(mesh_flow_t *flow, const mesh_ledger_key_t *key,
                       mesh_ledger_end_t end, mesh_str_t reply);

/* Starts the lease anew, unless the call has given up or lost the key. */
void mesh_ledger_renew(mesh_flow_t *flow, const mesh_ledger_key_t *key);

void mesh_ledger_census(mesh_txn_t *txn, mesh_ledger_census_t *census);

/* Forgets some keys that have expired.  Returns whether there are more. */
bool mesh_ledger_sweep(mesh_flow_t *flow);


#endif /* MESH_FLOW_LEDGER_H */
