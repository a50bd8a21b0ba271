#include "core/code.h"


/* clang-format off */

#define MESH_REFUSAL(name, status, rule, title)                                \
    { MESH_STR(name), title, rule, status, (status) == 503, false }

#define MESH_OUTCOME(name, blames, title)                                      \
    { MESH_STR(name), title, "", 0, false, blames }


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
