/*
 * A session: what it has spent, and whether it is halted.  The same bytes are
 * the zone's working copy, the snapshot in the ring and the store's row.
 */

#ifndef MESH_CORE_SESSION_H
#define MESH_CORE_SESSION_H


#include "base/time.h"
#include "core/code.h"


#define MESH_SESSION_ID_MAX   128
#define MESH_SESSION_COUNTERS 256
#define MESH_SESSION_TURNS    32 /* that are counted apart */

/* The keys that no edge has. */
#define MESH_COUNTER_OLDEST 0 /* the oldest turn kept, if some went early */
#define MESH_COUNTER_HOPS   1 /* of a turn */

#define MESH_SESSION_NAMED      0x01 /* a caller has used its id */
#define MESH_SESSION_TOO_DEEP   0x02 /* the depth limit has escalated */
#define MESH_SESSION_WOULD_HALT 0x04 /* observe mode has recorded a halt */
#define MESH_SESSION_ERRING     0x08 /* max_errors_per_session was reached */
#define MESH_SESSION_PRESUMED   0x10 /* its creator is a lone gateway's guess */


typedef enum {
    MESH_IS_ACTIVE = 0,
    MESH_IS_HALTED,
    MESH_IS_ENDED,
    MESH_IS_PAUSED /* which only the store knows */
} mesh_session_state_t;

typedef struct {
    uint64_t    generation; /* random; 0 if there is no session */
    uint64_t    creator;    /* a digest of the verified name; 0 for none */
    mesh_msec_t created;
    mesh_msec_t updated;
    mesh_msec_t halted;
    uint32_t    hops;
    uint32_t    calls;
    uint32_t    extra_hops; /* granted by operators */
    uint32_t    extra_calls;
    uint32_t    turn;     /* entry calls so far */
    uint32_t    controls; /* halts and resumes so far */
    uint32_t    in_flight;
    uint16_t    ncounters;
    uint8_t     cause; /* of its halt; MESH_OK if there is none */
    uint8_t     flags;
} mesh_session_head_t;

typedef struct {
    uint64_t key;
    uint32_t turn; /* 0 for the whole session */
    uint32_t count;
} mesh_counter_t;

typedef struct {
    mesh_session_head_t head;
    mesh_counter_t      counters[MESH_SESSION_COUNTERS];
} mesh_session_t;

/* How long sessions last. */
typedef struct {
    mesh_msec_t idle;
    mesh_msec_t halted;
} mesh_lifetime_t;


/* The bytes of it that are in use. */
static inline mesh_str_t
mesh_session_bytes(const mesh_session_t *session)
{
    return (mesh_str_t){ sizeof(session->head)
                             + session->head.ncounters * sizeof(mesh_counter_t),
                         (const char *) session };
}


/* The inverse of mesh_session_bytes(); false if they are damaged. */
bool mesh_session_read(mesh_session_t *session, mesh_str_t bytes);

bool mesh_session_valid_id(mesh_str_t id);

mesh_session_state_t mesh_session_state(const mesh_session_head_t *head,
                                        const mesh_lifetime_t     *lifetime,
                                        mesh_msec_t                wall);

mesh_str_t mesh_session_state_name(mesh_session_state_t state);

/* One finished call under a generated id: it has no cap or halt to keep. */
bool mesh_session_is_trivial(const mesh_session_head_t *head);

void mesh_session_halt(mesh_session_t *session, mesh_code_t cause,
                       mesh_msec_t wall);

/* Starts a turn, and forgets the counters of those that are too old. */
void mesh_session_next_turn(mesh_session_t *session);

/* The turn that is charged for "turn": the oldest one kept, if it is gone. */
uint32_t mesh_session_charged_turn(const mesh_session_t *session,
                                   uint32_t              turn);

uint32_t mesh_session_count(const mesh_session_t *session, uint64_t key,
                            uint32_t turn);

/* A counter that is still zero needs room, which the caller has checked. */
void mesh_session_spend(mesh_session_t *session, uint64_t key, uint32_t turn);
void mesh_session_set(mesh_session_t *session, uint64_t key, uint32_t turn,
                      uint32_t count);


#endif /* MESH_CORE_SESSION_H */
