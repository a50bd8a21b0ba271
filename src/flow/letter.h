/*
 * Dead letters: the calls that the gateway gave up on.  An open one is never
 * removed but by a person.
 */

#ifndef MESH_FLOW_LETTER_H
#define MESH_FLOW_LETTER_H


#include "flow/flow.h"


#define MESH_LETTER_TRIES   32 /* of more, the first and the latest are kept */
#define MESH_LETTER_EXCERPT 2048 /* bytes of a reply */


/* Stores keep these numbers. */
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


/* Returns the new letter's id, or 0 if the quota has no room for it. */
uint32_t mesh_letter_keep(mesh_flow_t *flow, const mesh_letter_draft_t *draft);

/* Says what became of the fallbacks of a letter that is still open. */
void mesh_letter_amend(mesh_flow_t *flow, uint32_t id,
                       mesh_letter_outcome_t outcome, mesh_str_t fallback);


#endif /* MESH_FLOW_LETTER_H */
