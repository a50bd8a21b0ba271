#include "core/code.h"


/* clang-format off */

#define MESH_REFUSAL(name, status, rule, title)                                \
    { MESH_STR(name), title, rule, status, (status) == 503, false, false }

#define MESH_OUTCOME(name, blames, title)                                      \
    { MESH_STR(name), title, "", 0, false, blames, false }

#define MESH_ANSWER(name, status, retryable, rule, title)                      \
    { MESH_STR(name), title, rule, status, retryable, false, false }

#define MESH_ALARM(name, critical, rule, title)                                \
    { MESH_STR(name), title, rule, 0, false, false, critical }


static const mesh_code_info_t mesh_codes[MESH_CODES + 1] = {

    [MESH_OK] = MESH_OUTCOME("", false, ""),

    [MESH_UNKNOWN_AGENT] = MESH_REFUSAL("UnknownAgent", 404,
        "mesh_agent", "No such agent"),
    [MESH_BAD_REQUEST] = MESH_REFUSAL("BadRequest", 400,
        "mesh_session", "Bad request"),
    [MESH_CONTEXT_INVALID] = MESH_REFUSAL("ContextInvalid", 403,
        "", "The context is not valid"),
    [MESH_CONTEXT_EXPIRED] = MESH_REFUSAL("ContextExpired", 403,
        "", "The context has expired"),
    [MESH_CONTEXT_MISSING] = MESH_REFUSAL("ContextMissing", 403,
        "mesh_caller", "The context is missing"),
    [MESH_SESSION_HALTED] = MESH_REFUSAL("SessionHalted", 403,
        "", "The session is halted"),
    [MESH_NOT_AN_ENTRY_POINT] = MESH_REFUSAL("NotAnEntryPoint", 403,
        "entry_points", "Not an entry point"),
    [MESH_ROUTE_NOT_ALLOWED] = MESH_REFUSAL("RouteNotAllowed", 403,
        "can_call", "The route is not allowed"),
    [MESH_BODY_TOO_LARGE] = MESH_REFUSAL("BodyTooLarge", 413,
        "mesh_body_limit", "The body is too large to inspect"),
    [MESH_CONDITION_NOT_MET] = MESH_REFUSAL("ConditionNotMet", 403,
        "can_call", "The condition is not met"),
    [MESH_EDGE_EXHAUSTED] = MESH_REFUSAL("EdgeExhausted", 403,
        "max_traversals", "The edge is exhausted"),
    [MESH_CALL_DEPTH_EXCEEDED] = MESH_REFUSAL("CallDepthExceeded", 508,
        "max_call_depth", "The chain is too deep"),
    [MESH_CHAIN_CAP_EXCEEDED] = MESH_REFUSAL("ChainCapExceeded", 508,
        "max_chain_events", "The chain is too long"),
    [MESH_CALL_LIMIT_EXCEEDED] = MESH_REFUSAL("CallLimitExceeded", 403,
        "max_agent_calls", "The session has made too many calls"),
    [MESH_CIRCUIT_OPEN] = MESH_REFUSAL("CircuitOpen", 503,
        "circuit_breaker", "The circuit is open"),
    [MESH_STORE_UNAVAILABLE] = MESH_REFUSAL("StoreUnavailable", 503,
        "mesh_store", "The store is unavailable"),
    [MESH_GATEWAY_FULL] = MESH_REFUSAL("GatewayFull", 503,
        "", "The gateway is full"),

    [MESH_AGENT_ERROR] = MESH_OUTCOME("AgentError", true,
        "The agent answered with a server error"),
    [MESH_AGENT_UNREACHABLE] = MESH_OUTCOME("AgentUnreachable", true,
        "The agent gave no reply"),
    [MESH_AGENT_TIMEOUT] = MESH_OUTCOME("AgentTimeout", true,
        "The agent timed out"),
    [MESH_REPLY_CUT_OFF] = MESH_OUTCOME("ReplyCutOff", true,
        "The agent's reply was cut off"),
    [MESH_CALL_REJECTED] = MESH_OUTCOME("CallRejected", false,
        "The call was rejected"),
    [MESH_CALLER_GONE] = MESH_OUTCOME("CallerGone", false,
        "The caller hung up"),
    [MESH_GATEWAY_ERROR] = MESH_OUTCOME("GatewayError", false,
        "nginx could not pass the call on"),
    [MESH_GATEWAY_STOPPED] = MESH_OUTCOME("GatewayStopped", false,
        "nginx was stopped"),
    [MESH_WORKER_LOST] = MESH_OUTCOME("WorkerLost", false,
        "The call's worker process died"),

    [MESH_OPERATOR] = MESH_OUTCOME("Operator", false, "An operator's action"),

    [MESH_AGENT_FAILED_IN_SESSION] = MESH_REFUSAL("AgentFailedInSession", 503,
        "max_retries", "The agent has failed in this session"),
    [MESH_AGENT_UNHEALTHY] = MESH_REFUSAL("AgentUnhealthy", 503,
        "health", "The agent is unhealthy"),
    [MESH_AGENT_BUSY] = MESH_REFUSAL("AgentBusy", 503,
        "max_in_flight", "The agent is busy"),
    [MESH_CALL_DEFERRED] = MESH_ANSWER("CallDeferred", 503, false,
        "fallback", "The call is kept for later"),
    [MESH_YIELD_CONTRACT_FAILURE] = MESH_ANSWER("YieldContractFailure", 502,
        false, "enforce_yields", "The reply broke the agent's contract"),
    [MESH_KEY_IN_USE] = MESH_ANSWER("IdempotencyKeyInUse", 409, true,
        "Idempotency-Key", "A call with this key is still running"),
    [MESH_KEY_REUSED] = MESH_REFUSAL("IdempotencyKeyReused", 422,
        "Idempotency-Key", "The key was used for another request"),
    [MESH_OUTCOME_UNKNOWN] = MESH_REFUSAL("OutcomeUnknown", 409,
        "Idempotency-Key", "The call with this key may have been acted on"),
    [MESH_REPLY_NOT_KEPT] = MESH_REFUSAL("ReplyNotKept", 409,
        "Idempotency-Key", "The call with this key is done"),

    [MESH_PERSISTENT_ERROR] = MESH_ALARM("PersistentError", true,
        "", "The agent reported an error that no retry cures"),
    [MESH_RETRIES_EXHAUSTED] = MESH_ALARM("RetriesExhausted", false,
        "max_retries", "The retries are spent"),
    [MESH_DEAD_LETTER] = MESH_ALARM("DeadLetter", false,
        "dead_letters", "A call was kept as a dead letter"),
    [MESH_DEAD_LETTERS_GROWING] = MESH_ALARM("DeadLettersGrowing", false,
        "dead_letter_alert", "Dead letters are piling up"),
    [MESH_DEAD_LETTERS_FULL] = MESH_ALARM("DeadLettersFull", true,
        "mesh_store", "There is no room for a dead letter"),
    [MESH_AGENT_FAILING] = MESH_ALARM("AgentFailing", false,
        "self_healing", "The agent fails too often"),
    [MESH_AGENT_SLOW] = MESH_ALARM("AgentSlow", false,
        "self_healing", "The agent is slower than usual"),

    [MESH_TOKEN_BUDGET_EXCEEDED] = MESH_REFUSAL("TokenBudgetExceeded", 403,
        "token_budget", "The token budget is spent"),

    [MESH_RULE_VIOLATED] = MESH_REFUSAL("RuleViolated", 403,
        "agent_rules", "The call breaks a rule of its agent"),
    [MESH_REVIEW_PENDING] = MESH_ANSWER("ReviewPending", 409, true,
        "review", "The call waits for a person"),
    [MESH_REVIEW_REJECTED] = MESH_REFUSAL("ReviewRejected", 403,
        "review", "The call was rejected in review"),
    [MESH_INBOX_FULL] = MESH_REFUSAL("InboxFull", 503,
        "review", "The inbox has no room for the call"),

    [MESH_REVIEW_REQUESTED] = MESH_ALARM("ReviewRequested", false,
        "review", "A call waits for a review"),
    [MESH_QUESTION_ASKED] = MESH_ALARM("QuestionAsked", false,
        "agent_type", "A question waits for an answer"),
    [MESH_HANDOVER] = MESH_ALARM("Handover", false,
        "review", "The session was handed over to a person"),
    [MESH_HELP_REQUESTED] = MESH_ALARM("HelpRequested", false,
        "escalate", "An agent has asked for help"),
    [MESH_OVERDUE] = MESH_ALARM("Overdue", false,
        "sla", "An item has missed its deadline"),
    [MESH_HUMAN_TIMEOUT] = MESH_ALARM("HumanTimeout", false,
        "timeout_rules", "Questions have gone unanswered"),
    [MESH_HUMAN_RESPONSE] = MESH_ALARM("HumanResponse", false,
        "human_response_rules", "An answer is one that escalates"),
    [MESH_DELIVERY_FAILED] = MESH_ALARM("DeliveryFailed", false,
        "review", "An approved call could not be delivered"),
    [MESH_DELIVERY_UNKNOWN] = MESH_ALARM("DeliveryUnknown", true,
        "review", "An approved call may or may not have been acted on"),
    [MESH_TOO_MANY_ERRORS] = MESH_ALARM("TooManyErrors", false,
        "max_errors_per_session", "The session has had too many errors"),

    [MESH_STEP_IN_DOUBT] = MESH_ALARM("StepUnknown", true,
        "idempotent", "A step of a run may or may not have been acted on"),
    [MESH_FAN_IN_TIMEOUT] = MESH_ALARM("FanInTimeout", false,
        "wait_for", "An agent that a join needs has not contributed"),
    [MESH_CHAIN_INCOMPLETE] = MESH_ALARM("ChainIncomplete", false,
        "chain_completion_timeout", "A call has not ended in time"),
    [MESH_NOT_DISPATCHABLE] = MESH_OUTCOME("NotDispatchable", false,
        "The gateway has no way to call the agent"),
    [MESH_REPLY_TOO_LARGE] = MESH_OUTCOME("ReplyTooLarge", false,
        "The agent's reply is too large to pass on"),
    [MESH_COMPENSATION_FAILED] = MESH_ALARM("CompensationFailed", true,
        "compensate", "A step could not be undone"),
    [MESH_MODEL_ADVICE] = MESH_ALARM("ModelAdvice", false,
        "manager.model", "The manager's model has asked for a person"),

    [MESH_CLUSTER_UNAVAILABLE] = MESH_REFUSAL("ClusterUnavailable", 503,
        "mesh_cluster", "The cluster cannot be reached"),

    [MESH_CODES] = MESH_OUTCOME("Unknown", false, "Unknown"),
};

/* clang-format on */


const mesh_code_info_t *
mesh_code_info(unsigned code)
{
    return &mesh_codes[mesh_min(code, MESH_CODES)];
}


mesh_code_t
mesh_code_find(mesh_str_t name)
{
    unsigned code;

    for (code = 0; code < MESH_CODES; code++) {
        if (mesh_str_eq(name, mesh_codes[code].name)) {
            return (mesh_code_t) code;
        }
    }

    return MESH_OK;
}
