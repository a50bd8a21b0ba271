#include <errno.h>
#include <inttypes.h>

#include "core/explain.h"
#include "flow/chain.h"
#include "flow/payload.h"
#include "flow/quote.h"


#define mesh_payload_value(payload, i)                                         \
    (*(mesh_str_t *) ((char *) (payload) + mesh_payload_names[i].offset))


typedef enum {
    MESH_PAYLOAD_TEXT,
    MESH_PAYLOAD_NUMBER,
    MESH_PAYLOAD_LIST
} mesh_payload_form_t;


/* clang-format off */

#define MESH_PAYLOAD_NAME(name, form)                                          \
    { MESH_STR(#name), offsetof(mesh_payload_t, name), MESH_PAYLOAD_##form }

/* From here on, a name without a value is left out of the default body. */
#define MESH_PAYLOAD_OPTIONAL offsetof(mesh_payload_t, count)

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
    MESH_PAYLOAD_NAME(dead_letter, TEXT),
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


static void
mesh_payload_trace(mesh_payload_t *payload, mesh_flow_t *flow,
                   const mesh_event_t *event, mesh_buf_t *text)
{
    size_t     i;
    mesh_buf_t chain = { 0 }, json = { 0 };
    mesh_str_t rest, name;

    mesh_chain_trace(flow, event, &chain);
    mesh_store_fail(&flow->txn, chain.failed ? ENOMEM : 0);

    rest = mesh_buf_str(&chain);

    for (i = 0; mesh_chain_next(&rest, &name); i++) {
        mesh_buf_add_text(text, i ? " -> " : "");
        mesh_buf_add_str(text, name);

        mesh_buf_add_text(&json, i ? "," : "[");
        mesh_buf_add_json(&json, name);
    }

    mesh_buf_add_text(&json, "]");

    payload->agent_chain = mesh_payload_keep(payload, flow, text);
    payload->chain_json = mesh_payload_keep(payload, flow, &json);

    mesh_buf_free(&chain);
    mesh_buf_free(&json);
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

    if (event->letter != 0) {
        mesh_buf_add_uint(&text, event->letter);
        payload->dead_letter = mesh_payload_keep(payload, flow, &text);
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
    size_t     i;
    mesh_str_t value;

    if (target->payload != NULL) {
        mesh_template_render(target->payload, mesh_payload_lookup, payload,
                             out);
        return;
    }

    for (i = 0; i < mesh_countof(mesh_payload_names); i++) {
        value = mesh_payload_value(payload, i);

        if (value.len == 0
            && mesh_payload_names[i].offset >= MESH_PAYLOAD_OPTIONAL) {
            continue;
        }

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
