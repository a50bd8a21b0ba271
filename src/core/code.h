/*
 * Codes: why a call was refused or failed, and why a session was halted.
 */

#ifndef MESH_CORE_CODE_H
#define MESH_CORE_CODE_H


#include "base/str.h"


/* Stores keep these numbers: add only at the end. */
typedef enum {
    MESH_OK = 0,

    MESH_UNKNOWN_AGENT,
    MESH_BAD_REQUEST,
    MESH_CONTEXT_INVALID,
    MESH_CONTEXT_EXPIRED,
    MESH_CONTEXT_MISSING,
    MESH_SESSION_HALTED,
    MESH_NOT_AN_ENTRY_POINT,
    MESH_ROUTE_NOT_ALLOWED,
    MESH_BODY_TOO_LARGE,
    MESH_CONDITION_NOT_MET,
    MESH_EDGE_EXHAUSTED,
    MESH_CALL_DEPTH_EXCEEDED,
    MESH_CHAIN_CAP_EXCEEDED,
    MESH_CALL_LIMIT_EXCEEDED,
    MESH_CIRCUIT_OPEN,
    MESH_STORE_UNAVAILABLE,
    MESH_GATEWAY_FULL,

    MESH_AGENT_ERROR,
    MESH_AGENT_UNREACHABLE,
    MESH_AGENT_TIMEOUT,
    MESH_REPLY_CUT_OFF,
    MESH_CALL_REJECTED,
    MESH_CALLER_GONE,
    MESH_GATEWAY_ERROR,
    MESH_GATEWAY_STOPPED,
    MESH_WORKER_LOST,

    MESH_OPERATOR,

    MESH_AGENT_FAILED_IN_SESSION,
    MESH_AGENT_UNHEALTHY,
    MESH_AGENT_BUSY,
    MESH_CALL_DEFERRED,
    MESH_YIELD_CONTRACT_FAILURE,
    MESH_KEY_IN_USE,
    MESH_KEY_REUSED,
    MESH_OUTCOME_UNKNOWN,
    MESH_REPLY_NOT_KEPT,

    MESH_PERSISTENT_ERROR,
    MESH_RETRIES_EXHAUSTED,
    MESH_DEAD_LETTER,
    MESH_DEAD_LETTERS_GROWING,
    MESH_DEAD_LETTERS_FULL,
    MESH_AGENT_FAILING,
    MESH_AGENT_SLOW,

    MESH_TOKEN_BUDGET_EXCEEDED,

    MESH_RULE_VIOLATED,
    MESH_REVIEW_PENDING,
    MESH_REVIEW_REJECTED,
    MESH_INBOX_FULL,

    MESH_REVIEW_REQUESTED,
    MESH_QUESTION_ASKED,
    MESH_HANDOVER,
    MESH_HELP_REQUESTED,
    MESH_OVERDUE,
    MESH_HUMAN_TIMEOUT,
    MESH_HUMAN_RESPONSE,
    MESH_DELIVERY_FAILED,
    MESH_DELIVERY_UNKNOWN,
    MESH_TOO_MANY_ERRORS,

    MESH_STEP_IN_DOUBT,
    MESH_FAN_IN_TIMEOUT,
    MESH_CHAIN_INCOMPLETE,
    MESH_NOT_DISPATCHABLE,
    MESH_REPLY_TOO_LARGE,
    MESH_COMPENSATION_FAILED,
    MESH_MODEL_ADVICE,

    MESH_CLUSTER_UNAVAILABLE,

    MESH_CODES
} mesh_code_t;

typedef struct {
    mesh_str_t  name;
    const char *title;
    const char *rule;      /* the setting behind a refusal */
    uint16_t    status;    /* of a refusal */
    bool        retryable; /* the same call may pass later */
    bool        blames;    /* a failure that counts against the breaker */
    bool        critical;  /* it escalates as P1 */
} mesh_code_info_t;


/* A number that this version does not know is named "Unknown". */
const mesh_code_info_t *mesh_code_info(unsigned code);

/* MESH_OK if no code has that name. */
mesh_code_t mesh_code_find(mesh_str_t name);


#endif /* MESH_CORE_CODE_H */
