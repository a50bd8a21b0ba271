/*
 * Checkpoints: values that an agent keeps in a session.  They are filed under
 * the session's place, its first event, which one that is made anew never has.
 *
 *   a place                            the last number that it gave
 *   a place, 'n', an agent, NUL, key   the value's number and length
 *   a place, 'v', a number             its blob
 *   a place, 'l'                       its lodging
 *
 * In a cluster this store may have no row of the session, or a stale one.  The
 * place is then made of its generation, and a lodging says whose it is.
 */

#ifndef MESH_STORE_CHECKPOINT_H
#define MESH_STORE_CHECKPOINT_H


#include "base/buf.h"
#include "store/rows.h"


#define MESH_CHECKPOINT_KEYS 64 /* of one agent, in one session */


typedef struct {
    uint64_t   place;
    mesh_str_t agent;
    mesh_str_t key; /* in the form of a session's id */
} mesh_checkpoint_t;

/* Stores keep this layout. */
typedef struct {
    uint64_t    generation;
    mesh_msec_t due; /* when the cluster is next asked whether it lives */
    uint64_t    len;
    char        session[MESH_SESSION_ID_MAX];
} mesh_lodging_t;

/* What tells whether a session has ended. */
typedef struct {
    uint64_t        ring;
    mesh_lifetime_t lifetime;
    mesh_msec_t     wall;
} mesh_checkpoint_clock_t;

typedef enum {
    MESH_CHECKPOINT_KEPT = 0,
    MESH_CHECKPOINT_TOO_MANY,
    MESH_CHECKPOINT_NO_ROOM
} mesh_checkpoint_rc_t;


/* Appends to "out". */
bool mesh_checkpoint_get(mesh_txn_t *txn, const mesh_checkpoint_t *checkpoint,
                         mesh_buf_t *out);

/* If room is short, those of sessions that have ended make way. */
mesh_checkpoint_rc_t mesh_checkpoint_put(mesh_txn_t              *txn,
                                         const mesh_checkpoint_t *checkpoint,
                                         mesh_str_t               value,
                                         const mesh_checkpoint_clock_t *clock);

/* Deletes all that a session has. */
void mesh_checkpoint_forget(mesh_txn_t *txn, uint64_t place);

/* The place that has that session's lodging.  No event has such an id. */

static inline uint64_t
mesh_checkpoint_lodge(uint64_t generation)
{
    return generation | UINT64_C(1) << 63;
}

/* That place, unless its row has checkpoints from before the cluster. */
uint64_t mesh_checkpoint_place(mesh_txn_t *txn, mesh_str_t session,
                               uint64_t generation);

bool mesh_checkpoint_get_lodging(mesh_txn_t *txn, uint64_t generation,
                                 mesh_lodging_t *lodging);
void mesh_checkpoint_put_lodging(mesh_txn_t           *txn,
                                 const mesh_lodging_t *lodging);

/* The generation of the session whose first key of the table that is; or 0. */
uint64_t mesh_checkpoint_owner(mesh_txn_t *txn, mesh_str_t key);


#endif /* MESH_STORE_CHECKPOINT_H */
