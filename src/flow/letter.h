/*
 * Dead letters: the calls that the gateway gave up on.  An open one is never
 * removed but by a person.
 */

#ifndef MESH_FLOW_LETTER_H
#define MESH_FLOW_LETTER_H


#include "flow/chain.h"


#define MESH_LETTER_TRIES   32 /* of more, the first and the latest are kept */
#define MESH_LETTER_EXCERPT 2048 /* bytes of a reply */
#define MESH_LETTER_SCAN    4096 /* letters that one walk examines */

#define mesh_letter_bit(value) (1u << (value))

#define MESH_LETTER_UNFINISHED (mesh_letter_bit(MESH_LETTER_REPLAYED) - 1)


/* Stores keep the numbers of both enums. */

typedef enum {
    MESH_LETTER_OPEN = 0,
    MESH_LETTER_QUEUED,
    MESH_LETTER_REPLAYING,
    MESH_LETTER_REPLAYED, /* from here on it is finished, and has no parcel */
    MESH_LETTER_DISCARDED
} mesh_letter_state_t;

typedef enum {
    MESH_LETTER_FAILED = 0, /* sending it again does no harm */
    MESH_LETTER_UNKNOWN,    /* an agent that is not idempotent may have acted */
    MESH_LETTER_DEGRADED    /* a fallback agent was given it */
} mesh_letter_outcome_t;

/* One attempt.  Stores keep this layout. */
typedef struct {
    mesh_msec_t time;
    uint32_t    duration;
    uint16_t    status;
    uint8_t     code;
    uint8_t     unused;
} mesh_try_t;

typedef struct {
    /* The call, with the code, status and detail of its last error. */
    mesh_event_t about;

    mesh_letter_outcome_t outcome;
    mesh_str_t            fallback; /* the last agent that stood in; or empty */
    mesh_str_t            tries;    /* of mesh_try_t, perhaps unaligned */
    mesh_str_t            excerpt;  /* of the last reply */
    mesh_str_t            parcel;

    bool       escalates; /* nobody has been told of this call yet */
    mesh_str_t quotes;
} mesh_letter_draft_t;

typedef struct {
    mesh_msec_t time; /* of its end */
    uint16_t    status;
    uint8_t     code;
    mesh_str_t  actor;
    mesh_str_t  excerpt;
} mesh_letter_replay_t;

typedef struct {
    uint32_t              id;
    mesh_letter_state_t   state;
    mesh_letter_outcome_t outcome;
    bool                  whole; /* its parcel has all of the request */
    uint32_t              size;  /* of its parcel */

    /* As in its draft; "about" has the time at which it was kept. */
    mesh_event_t about;
    mesh_str_t   fallback;
    mesh_str_t   tries;
    mesh_str_t   excerpt;
    mesh_str_t   parcel; /* empty unless it was asked for */
    mesh_str_t   chain;  /* for mesh_chain_next() */

    uint32_t             replays; /* that have ended */
    mesh_letter_replay_t last_replay;

    /* Of the replay that was last asked for. */
    mesh_str_t actor;
    bool       forced;
    uint32_t   token; /* rises each time that it is handed out */
} mesh_letter_t;

/* A filter that is zero matches every letter that is not finished. */
typedef struct {
    mesh_str_t  agent;
    mesh_str_t  session;
    mesh_str_t  correlation;
    mesh_code_t code;
    unsigned    states;   /* of mesh_letter_bit() */
    unsigned    outcomes; /* likewise */
    mesh_msec_t since;
    uint64_t    after; /* the id to go on from, in the walk's direction */
    bool        descending;
} mesh_letter_filter_t;

/* Returns false to stop before this letter, which lasts only for the call. */
typedef bool (*mesh_letter_visit_pt)(void *data, const mesh_letter_t *letter);

typedef struct {
    uint64_t open; /* queued and replaying ones too */
    uint64_t bytes;
    uint64_t quota;
    uint64_t dropped;
    bool     full; /* a letter like the last one would be dropped */
} mesh_letter_census_t;


/* Returns the new letter's id, or 0 if the quota has no room for it. */
uint32_t mesh_letter_keep(mesh_flow_t *flow, const mesh_letter_draft_t *draft);

/* Says what became of the fallbacks of a letter that is still open. */
void mesh_letter_amend(mesh_flow_t *flow, uint32_t id,
                       mesh_letter_outcome_t outcome, mesh_str_t fallback);

/* The letter's texts point into "memory", which is emptied first. */
bool mesh_letter_get(mesh_txn_t *txn, uint64_t id, bool with_parcel,
                     mesh_buf_t *memory, mesh_letter_t *letter);

/*
 * Visits letters by their ids, without parcels.  Returns the "after" with which
 * to go on, or 0 if there is no more.
 */
uint64_t mesh_letter_walk(mesh_txn_t *txn, const mesh_letter_filter_t *filter,
                          mesh_letter_visit_pt visit, void *data);

void mesh_letter_census(mesh_txn_t *txn, mesh_letter_census_t *census);

/* It is not finished, its request is whole, and its agent is still declared. */
bool mesh_letter_is_replayable(const mesh_letter_t *letter,
                               const mesh_policy_t *policy);


#endif /* MESH_FLOW_LETTER_H */
