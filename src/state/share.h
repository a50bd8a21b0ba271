/*
 * The second back end: a step whose session and breaker are the cluster's. Such
 * a step first says MESH_STEP_SHARE and changes nothing; the caller sends its
 * command, has the reply read, and takes the step again.  The zone then keeps a
 * copy, and the ring gets the events, as they do without a cluster.
 */

#ifndef MESH_STATE_SHARE_H
#define MESH_STATE_SHARE_H


#include "core/breaker.h"
#include "core/session.h"
#include "wire/resp.h"


typedef enum {
    MESH_SHARE_HEARD = 0,
    MESH_SHARE_CLOSED, /* the epoch is over; nothing was done */
    MESH_SHARE_GARBLED
} mesh_share_rc_t;

/* One step's dealings with the server.  It needs no freeing. */
typedef struct mesh_dealing_s mesh_dealing_t;


size_t mesh_share_size(void);

/* "memory" has that size, and need not be zeroed.  "prefix" must last. */
mesh_dealing_t *mesh_share_begin(void *memory, mesh_str_t prefix,
                                 uint64_t epoch);

/* After MESH_STEP_SHARE.  It lasts until the reply is read. */
const mesh_resp_command_t *mesh_share_command(const mesh_dealing_t *dealing);

mesh_share_rc_t mesh_share_hear(mesh_dealing_t    *dealing,
                                const mesh_resp_t *reply);

/* After MESH_STEP_DONE: a command that needs no reply, or NULL. */
const mesh_resp_command_t *mesh_share_parting(const mesh_dealing_t *dealing);

/*
 * Commands that give back what a gateway has on record, whatever the epoch.  No
 * count falls, and no halt is lifted but by a later resume.
 */
const mesh_resp_command_t *mesh_share_restore_session(
    mesh_dealing_t *dealing, mesh_str_t id, const mesh_session_t *session,
    const mesh_lifetime_t *lifetime, mesh_now_t now);
const mesh_resp_command_t *mesh_share_restore_breaker(
    mesh_dealing_t *dealing, uint64_t key, const mesh_breaker_t *breaker,
    mesh_now_t now);


#endif /* MESH_STATE_SHARE_H */
