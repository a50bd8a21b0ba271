/*
 * A call: one request, at one agent.  call.c owns its states and every change
 * between them; the other files of the shell each do one thing for it.
 */

#ifndef NGX_MESH_CALL_H
#define NGX_MESH_CALL_H


#include "nginx/attempt.h"
#include "nginx/handoff.h"
#include "nginx/park.h"


typedef enum {
    NGX_MESH_CALL_READ = 0, /* the handoff, for the route's conditions */
    NGX_MESH_CALL_ADMIT,
    NGX_MESH_CALL_QUOTE,  /* the handoff, for an escalation's templates */
    NGX_MESH_CALL_COMMIT, /* its events, before it is answered or passed on */
    NGX_MESH_CALL_ATTEMPT,
    NGX_MESH_CALL_REFUSED,
    NGX_MESH_CALL_DONE
} ngx_mesh_call_state_t;

struct ngx_mesh_call_s {
    ngx_http_request_t   *request;
    ngx_mesh_main_conf_t *mmcf;
    ngx_mesh_call_state_t state;

    /* The facts. */
    ngx_list_part_t headers; /* as the caller sent them */
    mesh_context_t  context; /* that it sent */
    mesh_trace_t    trace;
    ngx_flag_t      traced; /* its traceparent is valid */
    char            id[MESH_HEX64_LEN];

    /* The verdict. */
    mesh_plan_t    plan;
    mesh_step_t    step;
    mesh_verdict_t verdict;
    mesh_ticket_t  ticket;

    /* These belong to the files of their names. */
    ngx_mesh_attempt_t  attempt;
    ngx_mesh_handoff_t *handoff;
    ngx_mesh_park_t    *park;
};


/* The handler of the precontent phase. */
ngx_int_t ngx_mesh_call_handler(ngx_http_request_t *r);

/* The request's latest call, through any internal redirect; NULL if none. */
ngx_mesh_call_t *ngx_mesh_call_find(ngx_http_request_t *r);

/* Ends an attempt; only the first outcome of a call counts. */
void ngx_mesh_call_settle(ngx_mesh_call_t *call, mesh_code_t code,
                          ngx_uint_t status);

/* The agent has taken a call that may go on for long, so it is well. */
void ngx_mesh_call_vouch(ngx_mesh_call_t *call);


/* facts.c */

ngx_flag_t ngx_mesh_facts_is_free(ngx_http_request_t *r,
                                  const mesh_agent_t *agent);

/* Makes the call's plan; "earlier" is the request's call before, if any. */
ngx_int_t ngx_mesh_facts_read(ngx_mesh_call_t       *call,
                              const ngx_mesh_call_t *earlier, mesh_str_t name,
                              const mesh_agent_t *agent);

/* reply.c */
ngx_int_t ngx_mesh_reply_refuse(ngx_mesh_call_t *call);
ngx_int_t ngx_mesh_reply_send(ngx_http_request_t *r, ngx_uint_t status,
                              mesh_str_t body);

/* variables.c */
ngx_int_t ngx_mesh_variables_add(ngx_conf_t *cf);


#endif /* NGX_MESH_CALL_H */
