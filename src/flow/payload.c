#include <errno.h>
#include <inttypes.h>

#include "core/explain.h"
#include "flow/payload.h"
#include "flow/quote.h"
#include "store/query.h"
#include "store/rows.h"


#define MESH_PAYLOAD_CHAIN 128 /* of a longer one, the end is told */

#define mesh_payload_value(payload, i)                                         \
    (*(mesh_str_t *) ((char *) (payload) + mesh_payload_names[i].offset))


typedef enum {
    MESH_PAYLOAD_TEXT,
    MESH_PAYLOAD_NUMBER,
    MESH_PAYLOAD_LIST
} mesh_payload_form_t;

/* The agents that led to a call, last first. */

typedef struct {
    uint64_t   wanted;
    size_t     n;
    mesh_str_t names[MESH_PAYLOAD_CHAIN];
} mesh_payload_chain_t;


/* clang-format off */

#define MESH_PAYLOAD_NAME(name, form)                                          \
    { MESH_STR(#name), offsetof(mesh_payload_t, name), MESH_PAYLOAD_##form }

static const struct {
    mesh_str_t          name;
    size_t              offset;
    mesh_payload_form_t form;
} mesh_payload_names[] = {
    MESH_PAYLOAD_NAME(id, TEXT),
    MESH_PAYLOAD_NAME(time, TEXT),
    MESH_PAYLOAD_NAME(reason, TEXT),
    MESH_PAYLOAD_NAME(priority, TEXT),
    MESH_PAYLOAD_NAME(message, TEXT),
    MESH_PAYLOAD_NAME(session_id, TEXT),
    MESH_PAYLOAD_NAME(correlation_id, TEXT),
    MESH_PAYLOAD_NAME(caller, TEXT),
    MESH_PAYLOAD_NAME(agent, TEXT),
    MESH_PAYLOAD_NAME(depth, NUMBER),
    MESH_PAYLOAD_NAME(agent_chain, LIST),
    MESH_PAYLOAD_NAME(error, TEXT),
    MESH_PAYLOAD_NAME(count, NUMBER),
};

/* clang-format on */


/* Moves what was written to "text" into the payload. */

static mesh_str_t
mesh_payload_keep(mesh_payload_t *payload, mesh_flow_t *flow, mesh_buf_t *text)
{
    mesh_str_t copy;

    copy = mesh_arena_copy(&payload->arena, mesh_buf_str(text));

    mesh_store_fail(&flow->txn, text->failed || copy.data == NULL ? ENOMEM : 0);
    text->len = 0;

    return copy;
}


/* Each call names its caller, so the chain grows by one without its parent. */

static bool
mesh_payload_climb(void *data, uint64_t id, const mesh_event_t *event)
{
    mesh_payload_chain_t *chain;

    chain = data;

    if (event->head.call == chain->wanted) {
        chain->wanted = event->head.parent;

        if (event->caller.len) {
            chain->names[chain->n++] = event->caller;
        }
    }

    return chain->wanted != 0 && chain->n < MESH_PAYLOAD_CHAIN;
}


static void
mesh_payload_trace(mesh_payload_t *payload, mesh_flow_t *flow,
                   const mesh_event_t *event, mesh_buf_t *text)
{
    size_t               i;
    mesh_row_t           row;
    mesh_payload_chain_t chain = { event->head.call, 1, { event->agent } };

    mesh_query_t query = {
        .session = event->session,
        .types = mesh_query_type(MESH_EVENT_ADMITTED),
        .descending = true,
    };

    if (mesh_payload_climb(&chain, 0, event)) {
        if (mesh_rows_get(&flow->txn, event->session, flow->ring, &row)) {
            query.lowest = row.head.first_event;
        }

        mesh_log_flush(&flow->log);
        (void) mesh_query_run(&flow->txn, &query, mesh_payload_climb, &chain);
    }

    for (i = chain.n; i != 0; i--) {
        mesh_buf_add_str(text, chain.names[i - 1]);
        mesh_buf_add_text(text, i > 1 ? " -> " : "");
    }

    payload->agent_chain = mesh_payload_keep(payload, flow, text);

    for (i = chain.n; i != 0; i--) {
        mesh_buf_add_text(text, i == chain.n ? "[" : ",");
        mesh_buf_add_json(text, chain.names[i - 1]);
    }

    mesh_buf_add_text(text, "]");
    payload->chain_json = mesh_payload_keep(payload, flow, text);
}


void
mesh_payload_make(mesh_payload_t *payload, mesh_flow_t *flow, uint64_t id,
                  const mesh_event_t *event, mesh_str_t quotes)
{
    char       time[MESH_TIME_LEN + 1];
    mesh_buf_t text = { 0 };

    *payload = (mesh_payload_t){
        .reason = mesh_code_info(event->head.code)->name,
        .priority =
            mesh_str(mesh_code_info(event->head.code)->critical ? "P1" : "P2"),
        .session_id = event->session,
        .correlation_id = event->correlation,
        .caller = event->caller,
        .agent = event->agent,
        .error = event->detail,
        .quotes = quotes,
    };

    if (payload->error.len == 0) {
        payload->error = payload->reason;
    }

    mesh_buf_printf(&text, "esc_%016" PRIx64 "_%" PRIu64, flow->txn.store->id,
                    id);
    payload->id = mesh_payload_keep(payload, flow, &text);

    mesh_buf_add_str(&text, mesh_time_format(event->head.time, time));
    payload->time = mesh_payload_keep(payload, flow, &text);

    mesh_explain_escalation(event, &text);
    payload->message = mesh_payload_keep(payload, flow, &text);

    if (event->head.depth != 0) {
        mesh_buf_add_uint(&text, event->head.depth);
        payload->depth = mesh_payload_keep(payload, flow, &text);
    }

    if (event->count != 0) {
        mesh_buf_add_uint(&text, event->count);
        payload->count = mesh_payload_keep(payload, flow, &text);
    }

    mesh_payload_trace(payload, flow, event, &text);

    mesh_buf_free(&text);
}


static mesh_str_t
mesh_payload_lookup(void *data, mesh_str_t name)
{
    size_t          i;
    mesh_payload_t *payload;

    payload = data;

    for (i = 0; i < mesh_countof(mesh_payload_names); i++) {
        if (mesh_str_eq(name, mesh_payload_names[i].name)) {
            return mesh_payload_value(payload, i);
        }
    }

    return mesh_quote_find(payload->quotes, name);
}


void
mesh_payload_render(mesh_payload_t *payload, const mesh_target_t *target,
                    mesh_buf_t *out)
{
    size_t     i, n;
    mesh_str_t value;

    if (target->payload != NULL) {
        mesh_template_render(target->payload, mesh_payload_lookup, payload,
                             out);
        return;
    }

    /* only a summary has a count, which is the last name */
    n = mesh_countof(mesh_payload_names) - (payload->count.len == 0);

    for (i = 0; i < n; i++) {
        value = mesh_payload_value(payload, i);

        mesh_buf_add_text(out, i ? "," : "{");
        mesh_buf_add_json(out, mesh_payload_names[i].name);
        mesh_buf_add_text(out, ":");

        if (value.len == 0) {
            mesh_buf_add_text(out, "null");

        } else if (mesh_payload_names[i].form == MESH_PAYLOAD_TEXT) {
            mesh_buf_add_json(out, value);

        } else {
            mesh_buf_add_str(out,
                             mesh_payload_names[i].form == MESH_PAYLOAD_LIST
                                 ? payload->chain_json
                                 : value);
        }
    }

    mesh_buf_add_text(out, "}");
}


void
mesh_payload_free(mesh_payload_t *payload)
{
    mesh_arena_free(&payload->arena);
}
