/*
 * Checkpoints: values that an agent keeps in a session.  They are filed under
 * the session's place, its first event, which one that is made anew never has.
 *
 *   a place                            the last number that it gave
 *   a place, 'n', an agent, NUL, key   the value's number and length
 *   a place, 'v', a number             its blob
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


#endif /* MESH_STORE_CHECKPOINT_H */
