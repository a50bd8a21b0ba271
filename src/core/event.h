/*
 * Events, and the binary form that they have in the ring and in the store: a
 * fixed head, then a tag, a length and the bytes of each further field that is
 * set.  A reader skips tags that it does not know.
 */

#ifndef MESH_CORE_EVENT_H
#define MESH_CORE_EVENT_H


#include "base/time.h"
#include "core/code.h"


#define MESH_EVENT_TEXT_MAX 255  /* a longer text is cut */
#define MESH_EVENT_MAX      2432 /* bytes, packed */
#define MESH_STEP_EVENTS    4    /* the most that one step gives */

/* The "rule" of a call that gets the reply which its key has on record. */
#define MESH_EVENT_RULE_REPEAT "Idempotency-Key"

#define MESH_EVENT_OBSERVED 0x01 /* "enforced": false */
#define MESH_EVENT_LIMITED  0x02 /* "limit" is set */
#define MESH_EVENT_NEUTRAL  0x04 /* this end says nothing of the agent */
#define MESH_EVENT_ALONE    0x08 /* decided without the cluster */


/* Stores keep the numbers of both enums: add only at their ends. */

typedef enum {
    MESH_EVENT_ADMITTED = 0,
    MESH_EVENT_REFUSED,
    MESH_EVENT_COMPLETED,
    MESH_EVENT_FAILED,
    MESH_EVENT_HALTED,
    MESH_EVENT_RESUMED,
    MESH_EVENT_BREAKER_OPENED,
    MESH_EVENT_BREAKER_CLOSED,
    MESH_EVENT_ESCALATED,
    MESH_EVENT_GROUPED,
    MESH_EVENT_DELIVERED,
    MESH_EVENT_DELAYED,
    MESH_EVENT_ABANDONED,
    MESH_EVENT_ADMIN_HALT,
    MESH_EVENT_ADMIN_RESUME,
    MESH_EVENT_ADMIN_OPEN,
    MESH_EVENT_ADMIN_RESET,
    MESH_EVENT_GAP,
    MESH_EVENT_RETRY,
    MESH_EVENT_DEGRADED,
    MESH_EVENT_LETTER_CREATED,
    MESH_EVENT_LETTER_DROPPED,
    MESH_EVENT_LETTER_REPLAYED,
    MESH_EVENT_LETTER_REOPENED,
    MESH_EVENT_ADMIN_REPLAY,
    MESH_EVENT_ADMIN_DISCARD,
    MESH_EVENT_ADMIN_RERUN,
    MESH_EVENT_UNHEALTHY,
    MESH_EVENT_RECOVERED,
    MESH_EVENT_HEALING_TRIGGERED,
    MESH_EVENT_HEALING_ACTION,
    MESH_EVENT_HEALING_COMPLETED,
    MESH_EVENT_KEYS_FORGOTTEN,
    MESH_EVENT_SESSION_CREATED,
    MESH_EVENT_ITEM_OPENED,
    MESH_EVENT_ITEM_DECIDED,
    MESH_EVENT_ITEM_OVERDUE,
    MESH_EVENT_ITEM_DROPPED,
    MESH_EVENT_ITEM_DELIVERED,
    MESH_EVENT_ITEM_UNDELIVERED,
    MESH_EVENT_RUN_STARTED,
    MESH_EVENT_RUN_ENDED,
    MESH_EVENT_RUN_PAUSED,
    MESH_EVENT_RUN_RESUMED,
    MESH_EVENT_RUN_JOINED,
    MESH_EVENT_CHAIN_INCOMPLETE,
    MESH_EVENT_ADMIN_ROLLBACK,
    MESH_EVENT_ROLLBACK_STARTED,
    MESH_EVENT_ROLLBACK_ENDED,
    MESH_EVENT_COMPENSATED,
    MESH_EVENT_UNCOMPENSATED,
    MESH_EVENT_ROUTE_DROPPED,
    MESH_EVENT_ROUTE_RESTORED,
    MESH_EVENT_ADVICE_TAKEN,
    MESH_EVENT_ADVICE_IGNORED,
    MESH_EVENT_ADVICE_FAILED,
    MESH_EVENT_ADMIN_FORGET,
    MESH_EVENT_CLUSTER_LOST,
    MESH_EVENT_CLUSTER_JOINED,
    MESH_EVENT_CLUSTER_RESTORED,

    MESH_EVENT_TYPES
} mesh_event_type_t;

typedef enum {
    MESH_DECISION_NONE = 0,
    MESH_DECISION_CONTINUE,
    MESH_DECISION_REFUSE,
    MESH_DECISION_HALT,
    MESH_DECISION_ESCALATE,
    MESH_DECISION_RETRY,
    MESH_DECISION_DEGRADE,
    MESH_DECISION_PAUSE,

    MESH_DECISIONS
} mesh_decision_t;

typedef struct {
    uint16_t    size; /* of the packed event */
    uint8_t     type;
    uint8_t     decision;
    uint8_t     code;
    uint8_t     flags;
    uint16_t    status;
    uint32_t    depth;
    uint32_t    duration;
    mesh_msec_t time;
    uint64_t    call;
    uint64_t    parent;
} mesh_event_head_t;

typedef struct {
    mesh_event_head_t head;
    mesh_str_t        session;
    mesh_str_t        correlation;
    mesh_str_t        caller;
    mesh_str_t        agent;
    mesh_str_t        rule;
    mesh_str_t        actor;
    mesh_str_t        detail;
    mesh_str_t        key;  /* of the breaker that an operator acted on */
    mesh_str_t        home; /* the gateway of "item", if it is another */
    uint32_t          limit;
    uint32_t          count;
    uint32_t          attempts;
    uint32_t          letter; /* the id of a dead letter */
    uint32_t          tokens;
    uint32_t          item; /* of the inbox */
    uint32_t          run;
} mesh_event_t;

/* What one step gives. */
typedef struct {
    size_t       n;
    mesh_event_t items[MESH_STEP_EVENTS];
} mesh_events_t;


/* Adds a copy of "like" as an event of that type, with the type's decision. */
mesh_event_t *mesh_event_add(mesh_events_t *events, mesh_event_type_t type,
                             const mesh_event_t *like);

/* Only what says which call an event is about: who called whom, and where. */
mesh_event_t mesh_event_subject(const mesh_event_t *about);

/* Whether it tells of more than the course of one call. */
static inline bool
mesh_event_is_urgent(unsigned type)
{
    return type >= MESH_EVENT_HALTED && type != MESH_EVENT_RETRY
           && type != MESH_EVENT_DEGRADED;
}

/* The decision on a call that has this verdict. */
static inline mesh_decision_t
mesh_event_decision_of(mesh_code_t verdict)
{
    if (verdict == MESH_OK) {
        return MESH_DECISION_CONTINUE;
    }

    return verdict == MESH_REVIEW_PENDING ? MESH_DECISION_PAUSE
                                          : MESH_DECISION_REFUSE;
}

bool mesh_event_any(const mesh_events_t *events, mesh_event_type_t type);

mesh_str_t mesh_event_type_name(unsigned type);
mesh_str_t mesh_event_decision_name(unsigned decision);

size_t mesh_event_size(const mesh_event_t *event);

/* Returns what it wrote: mesh_event_size() bytes. */
size_t mesh_event_pack(const mesh_event_t *event, char *out);

/*
 * Reads the event that starts "packed", and moves past it.  Its texts point
 * into the packed bytes.  Returns false at the end, or if those are damaged.
 */
bool mesh_event_unpack(mesh_str_t *packed, mesh_event_t *event);


#endif /* MESH_CORE_EVENT_H */
