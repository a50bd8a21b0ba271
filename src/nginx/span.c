#include "nginx/call.h"
#include "nginx/headers.h"
#include "nginx/zone.h"

#include "flow/letter.h"
#include "wire/otlp.h"


#define NGX_MESH_SPAN_EVENTS 128
#define NGX_MESH_SPAN_HEADER "traceparent"


/* A call's verdict is changed for its reply, so the first one is kept here. */

struct ngx_mesh_span_s {
    mesh_otlp_span_t head;
    mesh_code_t      refusal;
    mesh_code_t      error;
    ngx_uint_t       status;
    mesh_str_t       degraded;
    mesh_str_t       tool;
    mesh_str_t       request; /* its JSON-RPC id */
    ngx_flag_t       open;    /* it is sampled, and not exported yet */
};


/* Returns the span that the caller's traceparent names, or 0. */

static uint64_t
ngx_mesh_span_read_sender(const ngx_mesh_call_t *call, mesh_trace_t *trace)
{
    ngx_uint_t             i, n;
    mesh_str_t             value = { 0, NULL };
    const ngx_table_elt_t *h;
    const ngx_list_part_t *part;

    for (n = 0, part = &call->headers; part != NULL; part = part->next) {
        for (h = part->elts, i = 0; i < part->nelts; i++) {
            if (ngx_mesh_headers_kind(&h[i]) == NGX_MESH_HEADER_TRACEPARENT) {
                value = ngx_mesh_str(h[i].value);
                n++;
            }
        }
    }

    return n == 1 ? mesh_trace_read_span(value, trace) : 0;
}


/*
 * Makes it as if the caller had passed on the traceparent that it got.  A
 * request that is kept has that, so its replay finds its place in the tree too.
 */

static ngx_int_t
ngx_mesh_span_anchor(ngx_mesh_call_t *call, ngx_flag_t same_trace)
{
    char                  *text;
    ngx_uint_t             i, n;
    ngx_list_t             list;
    ngx_table_elt_t       *h, *kept;
    const ngx_list_part_t *part;
    ngx_mesh_header_kind_t kind;

    for (n = 1, part = &call->headers; part != NULL; part = part->next) {
        n += part->nelts;
    }

    text = ngx_pnalloc(call->pool, MESH_TRACE_PARENT_LEN);

    if (text == NULL
        || ngx_list_init(&list, call->pool, n, sizeof(ngx_table_elt_t))
               != NGX_OK)
    {
        return NGX_ERROR;
    }

    kept = list.part.elts;

    for (part = &call->headers; part != NULL; part = part->next) {
        for (h = part->elts, i = 0; i < part->nelts; i++) {
            kind = ngx_mesh_headers_kind(&h[i]);

            if (kind != NGX_MESH_HEADER_TRACEPARENT
                && (kind != NGX_MESH_HEADER_TRACESTATE || same_trace))
            {
                kept[list.part.nelts++] = h[i];
            }
        }
    }

    mesh_trace_write_parent(&call->trace, call->plan.context->call, text);

    kept[list.part.nelts++] = (ngx_table_elt_t){
        .hash = ngx_hash_key((u_char *) NGX_MESH_SPAN_HEADER,
                             sizeof(NGX_MESH_SPAN_HEADER) - 1),
        .key = ngx_string(NGX_MESH_SPAN_HEADER),
        .value = { MESH_TRACE_PARENT_LEN, (u_char *) text },
        .lowcase_key = (u_char *) NGX_MESH_SPAN_HEADER,
    };

    call->headers = list.part;
    call->traced = 1;

    return NGX_OK;
}


static ngx_int_t
ngx_mesh_span_place(ngx_mesh_call_t *call, mesh_otlp_span_t *head)
{
    uint64_t              sender;
    ngx_flag_t            same_trace;
    const mesh_context_t *context;

    context = call->plan.context;
    sender = ngx_mesh_span_read_sender(call, &head->link_trace);

    /* the context outlasts whatever an agent does to a traceparent */

    call->trace = context ? context->trace : call->trace;
    call->trace.flags &= MESH_TRACE_SAMPLED | MESH_TRACE_RANDOM;

    head->trace = call->trace;
    head->parent = context ? context->call : sender;

    if (context == NULL) {
        return NGX_OK;
    }

    same_trace = sender != 0
                 && ngx_memcmp(head->link_trace.id, head->trace.id,
                               sizeof(head->trace.id))
                        == 0;

    head->link = same_trace && sender == context->call ? 0 : sender;

    return ngx_mesh_span_anchor(call, same_trace);
}


/* The body that these lie in may be freed before the span is closed. */

static ngx_int_t
ngx_mesh_span_quote(const ngx_mesh_call_t *call, ngx_mesh_span_t *span)
{
    char tool[MESH_OTLP_UNQUOTED], request[MESH_OTLP_UNQUOTED];

    if (call->envelope == NULL || call->request->pool == NULL) {
        return NGX_OK;
    }

    span->tool = mesh_otlp_unquote(call->envelope->tool, tool);
    span->request = mesh_otlp_unquote(call->envelope->id, request);

    return ngx_mesh_keep(call->pool, &span->tool) == NGX_OK
               ? ngx_mesh_keep(call->pool, &span->request)
               : NGX_ERROR;
}


void
ngx_mesh_span_begin(ngx_mesh_call_t *call)
{
    ngx_mesh_span_t *span;

    /* a call that is abandoned gets its verdict as its pool is destroyed */

    span = ngx_pcalloc(call->pool, sizeof(ngx_mesh_span_t));

    if (span == NULL || ngx_mesh_span_place(call, &span->head) != NGX_OK
        || ngx_mesh_span_quote(call, span) != NGX_OK)
    {
        mesh_state_board(call->mmcf->state)->spans_dropped++;
        return;
    }

    span->head.id = call->plan.subject.head.call;
    span->head.start = call->step.now.wall;
    span->refusal = call->verdict.code;

    if (span->refusal != MESH_OK && !call->plan.observe) {
        span->head.end = span->head.start;
        span->error = span->refusal;
    }

    span->open = call->trace.flags & MESH_TRACE_SAMPLED;

    if (span->open) {
        ngx_mesh_export_expect();
    }

    call->span = span;
}


void
ngx_mesh_span_settle(ngx_mesh_call_t *call)
{
    ngx_mesh_span_t *span;

    span = call->span;

    span->head.end = ngx_mesh_zone_now().wall;
    span->error = call->outcome.code;
    span->status = call->outcome.status;

    /* its reply is on its way, however long that takes; no fallback follows */

    if (call->state == NGX_MESH_CALL_DONE
        && span->error != MESH_STORE_UNAVAILABLE) {
        ngx_mesh_span_close(call);
    }
}


void
ngx_mesh_span_divert(ngx_mesh_call_t *call)
{
    call->span->degraded = call->relay->agent->name;
}


static void
ngx_mesh_span_write_name(mesh_otlp_writer_t *w, mesh_buf_t *out,
                         const ngx_mesh_call_t *call)
{
    ngx_flag_t             tool;
    mesh_otlp_span_t       head;
    const mesh_envelope_t *envelope;

    head = call->span->head;
    envelope = call->protocol ? call->envelope : NULL;

    tool = envelope != NULL && call->protocol->dialect == MESH_DIALECT_MCP
           && mesh_str_is(envelope->name, "tools/call");

    head.operation = mesh_str(tool ? "execute_tool" : "invoke_agent");
    head.subject = tool ? call->span->tool : call->plan.subject.agent;

    if (call->span->error != MESH_OK) {
        head.error = mesh_code_info(call->span->error)->title;
    }

    mesh_otlp_begin(w, out, &head);

    mesh_otlp_text(w, "gen_ai.operation.name", head.operation);
    mesh_otlp_text(w, "gen_ai.provider.name",
                   mesh_str(call->protocol ? call->protocol->name : "http"));

    if (tool) {
        mesh_otlp_text(w, "gen_ai.tool.name", head.subject);
    }

    if (envelope != NULL) {
        mesh_otlp_text(w,
                       call->protocol->dialect == MESH_DIALECT_MCP
                           ? "mcp.method.name"
                           : "mesh.operation",
                       envelope->name);
        mesh_otlp_text(w, "jsonrpc.request.id", call->span->request);
    }
}


static void
ngx_mesh_span_write_count(mesh_otlp_writer_t *w, const char *key, uint64_t n)
{
    if (n != 0) {
        mesh_otlp_number(w, key, n);
    }
}


static void
ngx_mesh_span_write_result(mesh_otlp_writer_t *w, mesh_code_t error,
                           ngx_uint_t status)
{
    if (error != MESH_OK) {
        mesh_otlp_text(w, "error.type", mesh_code_info(error)->name);
    }

    ngx_mesh_span_write_count(w, "http.response.status_code", status);
}


static void
ngx_mesh_span_write_place(mesh_otlp_writer_t *w, const ngx_mesh_call_t *call)
{
    char                parent[MESH_HEX64_LEN];
    const mesh_event_t *subject;

    subject = &call->plan.subject;

    mesh_otlp_text(w, "gen_ai.agent.name", subject->agent);
    mesh_otlp_text(w, "gen_ai.conversation.id", subject->session);
    mesh_otlp_text(w, "mesh.call", mesh_bytes_of(call->id));

    if (subject->head.parent != 0) {
        mesh_encode_hex64(parent, subject->head.parent);
        mesh_otlp_text(w, "mesh.parent", mesh_bytes_of(parent));
    }

    mesh_otlp_text(w, "mesh.caller", subject->caller);
    mesh_otlp_number(w, "mesh.depth", subject->head.depth);
    mesh_otlp_text(w, "mesh.correlation_id", subject->correlation);

    if (call->plan.warrant != NULL) {
        mesh_otlp_text(w, "mesh.rule", mesh_str(call->plan.warrant));
    }
}


static void
ngx_mesh_span_write_verdict(mesh_otlp_writer_t *w, const ngx_mesh_call_t *call)
{
    mesh_code_t            code;
    mesh_decision_t        decision;
    const ngx_mesh_span_t *span;

    span = call->span;
    code = span->refusal ? span->refusal : span->error;

    decision = span->degraded.len ? MESH_DECISION_DEGRADE
                                  : mesh_event_decision_of(span->refusal);

    mesh_otlp_text(w, "mesh.decision", mesh_event_decision_name(decision));

    if (code != MESH_OK) {
        mesh_otlp_text(w, "mesh.code", mesh_code_info(code)->name);
    }

    if (call->plan.observe) {
        mesh_otlp_flag(w, "mesh.enforced", false);
    }

    if (call->plan.repeat) {
        mesh_otlp_flag(w, "mesh.repeat", true);
    }

    if (call->plan.to != NULL) {
        mesh_otlp_text(w, "mesh.breaker",
                       mesh_breaker_state_name(call->verdict.breaker));
    }

    mesh_otlp_number(w, "mesh.attempts", call->attempt.count);
    mesh_otlp_text(w, "mesh.degraded", span->degraded);

    ngx_mesh_span_write_count(w, "mesh.dead_letter",
                              call->relay && call->relay->head == call
                                      && call->relay->letter
                                  ? call->relay->letter
                                  : call->plan.subject.letter);
}


static void
ngx_mesh_span_write_usage(mesh_otlp_writer_t *w, const mesh_usage_t *usage)
{
    ngx_mesh_span_write_count(w, "gen_ai.usage.input_tokens", usage->input);
    ngx_mesh_span_write_count(w, "gen_ai.usage.output_tokens", usage->output);
    ngx_mesh_span_write_count(w, "gen_ai.usage.cache_read.input_tokens",
                              usage->cached);
    ngx_mesh_span_write_count(w, "mesh.tokens", usage->total);
}


static void
ngx_mesh_span_write_tries(mesh_otlp_writer_t *w, const ngx_array_t *tries)
{
    ngx_uint_t        i;
    const mesh_try_t *noted;

    for (i = 0; i < ngx_min(tries->nelts, NGX_MESH_SPAN_EVENTS); i++) {
        noted = (const mesh_try_t *) tries->elts + i;

        mesh_otlp_event(w, "mesh.attempt.failed",
                        noted->time + noted->duration);

        mesh_otlp_number(w, "mesh.attempt", i + 1);
        mesh_otlp_number(w, "mesh.duration_ms", noted->duration);
        ngx_mesh_span_write_result(w, noted->code, noted->status);
    }
}


static void
ngx_mesh_span_write(mesh_buf_t *out, const void *data)
{
    const ngx_mesh_call_t *call = data;

    mesh_otlp_writer_t w;

    ngx_mesh_span_write_name(&w, out, call);
    ngx_mesh_span_write_place(&w, call);
    ngx_mesh_span_write_verdict(&w, call);
    ngx_mesh_span_write_result(&w, call->span->error, call->span->status);
    ngx_mesh_span_write_usage(&w, &call->usage);

    if (call->keep != NULL) {
        ngx_mesh_span_write_tries(&w, ngx_mesh_keep_tries(call->keep));
    }

    mesh_otlp_end(&w);
}


void
ngx_mesh_span_close(ngx_mesh_call_t *call)
{
    ngx_mesh_span_t  *span;
    ngx_mesh_relay_t *relay;

    span = call->span;
    relay = call->relay;

    if (!span->open) {
        return;
    }

    span->open = 0;

    if (span->head.end == 0) {
        span->head.end = ngx_mesh_zone_now().wall;
    }

    if (relay != NULL && relay->head == call
        && relay->move >= NGX_MESH_MOVE_RESPONSE)
    {
        span->degraded = relay->degraded;
    }

    ngx_mesh_export_add(ngx_mesh_span_write, call);
}
