#include "core/explain.h"


/* A name in braces is the field of an event. */

static const char *const mesh_explain_refusals[MESH_CODES] = {

    [MESH_UNKNOWN_AGENT] = "The mesh has no agent \"{agent}\"; call one that "
                           "its \"agents\" declare.",

    [MESH_BAD_REQUEST] = "Name a session with up to 128 of A-Z, a-z, 0-9 and "
                         "\"._:-\", and only one that the same caller created.",

    [MESH_CONTEXT_INVALID] =
        "The context is refused because {detail}; send back, unchanged, the "
        "Mesh-Context header of the call being served.",

    [MESH_CONTEXT_EXPIRED] =
        "The context is older than context_ttl, or its session has ended; "
        "start again with an entry call.",

    [MESH_CONTEXT_MISSING] =
        "Agent \"{caller}\" sent no context; send back the Mesh-Context header "
        "of the call being served or, from an agent with \"originates: true\", "
        "name a session.",

    [MESH_SESSION_HALTED] = "Session \"{session}\" is halted ({detail}); have "
                            "an operator resume it, or start another.",

    [MESH_NOT_AN_ENTRY_POINT] =
        "No entry point leads to \"{agent}\"; pass on the Mesh-Context header "
        "of the call being served, or add the agent to entry_points.",

    [MESH_ROUTE_NOT_ALLOWED] = "Agent \"{caller}\" may not call \"{agent}\"; "
                               "add that edge to its can_call.",

    [MESH_BODY_TOO_LARGE] =
        "The gateway must read the body, which is over {limit} "
        "bytes; send less, or raise mesh_body_limit.",

    [MESH_CONDITION_NOT_MET] = "A call to \"{agent}\" needs a JSON body for "
                               "which {detail}.",

    [MESH_EDGE_EXHAUSTED] =
        "The edge from \"{caller}\" to \"{agent}\" has used its {limit} "
        "traversals; take another route, or raise max_traversals.",

    [MESH_CALL_DEPTH_EXCEEDED] =
        "This call would nest deeper than {limit}; answer without it, or raise "
        "max_call_depth.",

    [MESH_CHAIN_CAP_EXCEEDED] =
        "The session has used its {limit} hops and is now halted; break the "
        "loop, or raise max_chain_events.",

    [MESH_CALL_LIMIT_EXCEEDED] =
        "The session has used its {limit} calls and is now halted; make fewer, "
        "or raise max_agent_calls.",

    [MESH_TOKEN_BUDGET_EXCEEDED] =
        "The session has spent its {limit} tokens and is now halted; use "
        "fewer, or raise token_budget.",

    [MESH_CIRCUIT_OPEN] = "The breaker of \"{agent}\" is open; try again after "
                          "the time in Retry-After.",

    [MESH_STORE_UNAVAILABLE] = "The gateway cannot use its store; try again, "
                               "and have an operator read nginx's error log.",

    [MESH_GATEWAY_FULL] =
        "The gateway has no room for this call; try again, or have an operator "
        "raise mesh_zone or the store's max_size.",

    [MESH_AGENT_FAILED_IN_SESSION] =
        "This session has spent its {limit} retries on \"{agent}\", which "
        "still failed; try again after the time in Retry-After.",

    [MESH_AGENT_UNHEALTHY] = "Agent \"{agent}\" is unhealthy; try again after "
                             "the time in Retry-After.",

    [MESH_AGENT_BUSY] = "Agent \"{agent}\" has its {limit} calls in flight; "
                        "try again, or raise max_in_flight.",

    [MESH_CALL_DEFERRED] = "Agent \"{agent}\" failed, and the call is kept as "
                           "a dead letter; have an operator replay it.",

    [MESH_YIELD_CONTRACT_FAILURE] =
        "The reply of \"{agent}\" broke its contract ({detail}); mend the "
        "agent, or its yields.",

    [MESH_KEY_IN_USE] = "The first call with this Idempotency-Key is still "
                        "running; ask again after the time in Retry-After.",

    [MESH_KEY_REUSED] =
        "This Idempotency-Key was used with another body, method or URL; send "
        "the same request, or use a new key.",

    [MESH_OUTCOME_UNKNOWN] = "The first call with this Idempotency-Key reached "
                             "\"{agent}\" but never ended; find out whether it "
                             "was acted on before you use a new key.",

    [MESH_REPLY_NOT_KEPT] = "Agent \"{agent}\" has answered the call with this "
                            "Idempotency-Key, but the reply could not be kept; "
                            "use a new key only to have the work done again.",
    [MESH_RULE_VIOLATED] = "The rules of \"{agent}\" refuse this call, as "
                           "{detail}; change the call, or its agent_rules.",
    [MESH_REVIEW_PENDING] =
        "This call to \"{agent}\" waits for a person; send it again later with "
        "its Mesh-Ticket, or ask for the ticket's state.",
    [MESH_REVIEW_REJECTED] = "This call to \"{agent}\" was not approved "
                             "({detail}); go on without it.",
    [MESH_INBOX_FULL] = "This call to \"{agent}\" needs a person, but "
                        "{detail}; try again once some items are decided.",

    [MESH_CLUSTER_UNAVAILABLE] =
        "The gateway cannot reach the state that it shares with the others; "
        "try again after the time in Retry-After.",
};


/* NOLINTBEGIN(bugprone-suspicious-missing-comma): each row has its index */

static const char *const mesh_explain_escalations[MESH_CODES] = {

    [MESH_CALL_DEPTH_EXCEEDED] =
        "In session {session}, a call from {caller} to {agent} was refused: it "
        "would nest deeper than max_call_depth ({limit}).",

    [MESH_CHAIN_CAP_EXCEEDED] =
        "Session {session} was halted at max_chain_events ({limit}), when "
        "{caller} called {agent}.",

    [MESH_CALL_LIMIT_EXCEEDED] = "Session {session} was halted at "
                                 "max_agent_calls ({limit}), on a call to "
                                 "{agent}.",

    [MESH_TOKEN_BUDGET_EXCEEDED] =
        "Session {session} was halted at token_budget ({limit}), on a call to "
        "{agent}.",

    [MESH_CIRCUIT_OPEN] = "The breaker of {agent} opened at its "
                          "failure_threshold ({limit}), on {detail}.",

    [MESH_TOO_MANY_ERRORS] =
        "Session {session} has reached max_errors_per_session ({limit}), as "
        "{agent} failed with {detail}.",

    [MESH_PERSISTENT_ERROR] = "Session {session} was halted: {agent} reported "
                              "an error that no retry cures ({detail}).",

    [MESH_RETRIES_EXHAUSTED] =
        "In session {session}, {agent} still failed with {detail} when its "
        "max_retries ({limit}) were spent.",

    [MESH_YIELD_CONTRACT_FAILURE] = "In session {session}, the reply of "
                                    "{agent} broke its contract: {detail}.",

    [MESH_DEAD_LETTER] = "In session {session}, a call to {agent} is kept as "
                         "dead letter {letter}: {detail}.",

    [MESH_DEAD_LETTERS_GROWING] =
        "There are now {limit} open dead letters, the latest for {agent}.",

    [MESH_DEAD_LETTERS_FULL] =
        "In session {session}, a failed call to {agent} could not be kept, as "
        "the dead letters fill their quota; replay or discard some, or raise "
        "the store's max_size.",

    [MESH_CHAIN_INCOMPLETE] = "In session {session}, a call to {agent} has not "
                              "ended within chain_completion_timeout.",

    [MESH_AGENT_UNHEALTHY] = "Agent {agent} is unhealthy: {detail}.",

    [MESH_AGENT_FAILING] = "Agent {agent} is failing: {detail}.",

    [MESH_AGENT_SLOW] = "Agent {agent} is slow: {detail}.",
};

/* NOLINTEND(bugprone-suspicious-missing-comma) */


static void
mesh_explain_fill(const char *text, const mesh_event_t *event, mesh_buf_t *out)
{
    mesh_str_t rest, name;

    rest = mesh_str(text != NULL ? text : "{detail}");

    while (rest.len) {
        mesh_buf_add_str(out, mesh_str_cut(&rest, '{'));

        name = mesh_str_cut(&rest, '}');

        if (mesh_str_is(name, "agent")) {
            mesh_buf_add_str(out, event->agent);

        } else if (mesh_str_is(name, "caller")) {
            mesh_buf_add_str(out, event->caller);

        } else if (mesh_str_is(name, "session")) {
            mesh_buf_add_str(out, event->session);

        } else if (mesh_str_is(name, "limit")) {
            mesh_buf_add_uint(out, event->limit);

        } else if (mesh_str_is(name, "letter")) {
            mesh_buf_add_uint(out, event->letter);

        } else if (mesh_str_is(name, "detail")) {
            mesh_buf_add_str(out, event->detail);
        }
    }
}


static void
mesh_explain_conditions(const mesh_plan_t *plan, mesh_buf_t *out)
{
    size_t i;

    for (i = 0; i < plan->route->nways; i++) {
        mesh_buf_printf(out, "%s`%.*s`", i ? " or " : "",
                        MESH_FMT(plan->route->ways[i].edge->condition));
    }

    mesh_buf_add_text(out, " holds");

    if (plan->why.len) {
        mesh_buf_printf(out, ", but %.*s", MESH_FMT(plan->why));
    }
}


void
mesh_explain_refusal(const mesh_plan_t *plan, const mesh_verdict_t *verdict,
                     mesh_buf_t *out)
{
    char         text[1536];
    mesh_buf_t   conditions;
    mesh_event_t about;

    about = plan->subject;
    about.limit = verdict->limit;
    about.detail = plan->why;

    if (verdict->code == MESH_BAD_REQUEST && plan->why.len != 0) {
        mesh_explain_fill("The request is malformed: {detail}.", &about, out);
        return;
    }

    if (plan->launch && plan->why.len != 0
        && (verdict->code == MESH_CONTEXT_MISSING
            || verdict->code == MESH_ROUTE_NOT_ALLOWED))
    {
        mesh_explain_fill("No run is begun, as {detail}.", &about, out);
        return;
    }

    if (verdict->code == MESH_TOKEN_BUDGET_EXCEEDED && !verdict->limited) {
        mesh_explain_fill(
            "Agent \"{caller}\" has spent its share of the session's tokens; "
            "answer without this call, or raise child_budget_share.",
            &about, out);
        return;
    }

    if (about.item != 0
        && (verdict->code == MESH_OUTCOME_UNKNOWN
            || verdict->code == MESH_REPLY_NOT_KEPT))
    {
        mesh_explain_fill(
            verdict->code == MESH_OUTCOME_UNKNOWN
                ? "This call was approved and reached \"{agent}\", but never "
                  "ended; find out whether it was acted on."
                : "This call was approved and \"{agent}\" has answered it, but "
                  "the reply could not be kept; do not send it again.",
            &about, out);
        return;
    }

    if (verdict->code == MESH_RULE_VIOLATED && plan->barred == MESH_OK) {
        about.detail =
            mesh_str("too few other agents have succeeded in this session");

    } else if (verdict->code == MESH_SESSION_HALTED) {
        about.detail = mesh_code_info(verdict->cause)->name;

    } else if (verdict->code == MESH_CONDITION_NOT_MET) {
        conditions = mesh_buf_fixed(text, sizeof(text));
        mesh_explain_conditions(plan, &conditions);
        about.detail = mesh_buf_str(&conditions);
    }

    mesh_explain_fill(mesh_explain_refusals[verdict->code], &about, out);
}


void
mesh_explain_escalation(const mesh_event_t *event, mesh_buf_t *out)
{
    if (event->head.type == MESH_EVENT_GROUPED) {
        mesh_buf_printf(
            out,
            "%u more %s escalations for %.*s came within a minute; the events "
            "of type manager.escalated name their sessions.",
            event->count, mesh_code_info(event->head.code)->name.data,
            MESH_FMT(event->agent));

    } else if (event->head.code < MESH_CODES) {
        mesh_explain_fill(mesh_explain_escalations[event->head.code], event,
                          out);
    }
}
