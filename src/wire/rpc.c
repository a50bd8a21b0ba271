#include "wire/json_pick.h"
#include "wire/rpc.h"
#include "wire/splice.h"


const mesh_json_fields_t *
mesh_rpc_fields(mesh_arena_t *arena, const char *const *own, size_t n)
{
    size_t              i;
    mesh_json_fields_t *fields;

    fields = mesh_json_fields_create(arena);

    if (fields == NULL
        || mesh_json_fields_add(fields, mesh_str("id")) != MESH_RPC_ID
        || mesh_json_fields_add(fields, mesh_str("method")) != MESH_RPC_METHOD
        || mesh_json_fields_add(fields, mesh_str("params")) != MESH_RPC_PARAMS)
    {
        return NULL;
    }

    for (i = 0; i < n; i++) {
        if (mesh_json_fields_add(fields, mesh_str(own[i]))
            != MESH_RPC_OWN + (int) i) {
            return NULL;
        }
    }

    return fields;
}


void
mesh_rpc_fault(mesh_envelope_t *envelope, const char *fault)
{
    envelope->op = MESH_OP_MALFORMED;
    envelope->fault = mesh_str(fault);
}


static bool
mesh_rpc_take_id(mesh_json_value_t id, mesh_envelope_t *envelope)
{
    if (id.type == MESH_JSON_STRING || id.type == MESH_JSON_NUMBER) {
        envelope->id = id.raw;
        return true;
    }

    return id.type == MESH_JSON_ABSENT || id.type == MESH_JSON_NULL;
}


/* A client loses a refusal without its id, so look for one even here. */

static const char *
mesh_rpc_unreadable(mesh_str_t body, mesh_envelope_t *envelope)
{
    mesh_json_value_t root;

    root = mesh_json_pick_root(body);

    if (root.type == MESH_JSON_ABSENT) {
        return body.len ? "the body is not JSON, or is nested too deep"
                        : "the body is empty";
    }

    mesh_rpc_take_id(mesh_json_pick_member(root, "id"), envelope);

    return MESH_RPC_IN_DOUBT;
}


static const char *
mesh_rpc_check(const mesh_json_scan_t *scan, int end, mesh_envelope_t *envelope)
{
    int              slot;
    mesh_json_type_t method;

    if (scan == NULL) {
        return "the body is too large to be read";
    }

    if (scan->rc != MESH_JSON_OK) {
        return mesh_rpc_unreadable(scan->body, envelope);
    }

    if (scan->values[0].type != MESH_JSON_OBJECT) {
        return scan->values[0].type == MESH_JSON_ARRAY
                   ? "a batch is not accepted: send each request alone"
                   : "the body is not a JSON object";
    }

    if (!mesh_rpc_take_id(scan->values[MESH_RPC_ID], envelope)) {
        return "\"id\" is neither a string nor a number";
    }

    for (slot = MESH_RPC_ID; slot < end; slot++) {
        if (mesh_json_scan_miscased(scan, slot)) {
            return MESH_RPC_IN_DOUBT;
        }
    }

    method = scan->values[MESH_RPC_METHOD].type;

    if (method != MESH_JSON_ABSENT && method != MESH_JSON_STRING) {
        return "\"method\" is not a string";
    }

    /* an agent may take an array's items for the members that rules read */

    if (scan->values[MESH_RPC_PARAMS].type == MESH_JSON_ARRAY
        && mesh_str_trim(mesh_json_pick_items(scan->values[MESH_RPC_PARAMS]))
               .len)
    {
        return "\"params\" is not an object";
    }

    return NULL;
}


bool
mesh_rpc_open(const mesh_json_scan_t *scan, int end, mesh_envelope_t *envelope)
{
    const char *fault;

    fault = mesh_rpc_check(scan, end, envelope);

    if (fault != NULL) {
        mesh_rpc_fault(envelope, fault);
    }

    return fault == NULL;
}


mesh_str_t
mesh_rpc_method(const mesh_json_scan_t *scan, char text[MESH_RPC_NAME_MAX])
{
    size_t     i;
    mesh_buf_t name;

    name = mesh_buf_fixed(text, MESH_RPC_NAME_MAX);

    mesh_json_value_text(&scan->values[MESH_RPC_METHOD], &name);

    for (i = 0; i < name.len; i++) {
        name.failed |= text[i] < '-' || text[i] > 'z';
    }

    return name.failed ? mesh_str("") : mesh_buf_str(&name);
}


bool
mesh_rpc_has_id(const mesh_envelope_t *envelope)
{
    return envelope->id.len != 0;
}


static mesh_str_t
mesh_rpc_id(const mesh_envelope_t *envelope)
{
    return mesh_rpc_has_id(envelope) ? envelope->id : mesh_str("null");
}


void
mesh_rpc_begin(const mesh_envelope_t *envelope, const char *member,
               mesh_buf_t *out)
{
    mesh_buf_add_text(out, "{\"jsonrpc\":\"2.0\",\"id\":");
    mesh_buf_add_str(out, mesh_rpc_id(envelope));
    mesh_buf_printf(out, ",\"%s\":", member);
}


void
mesh_rpc_add_message(const mesh_problem_t *problem, mesh_buf_t *out)
{
    size_t quote;

    mesh_buf_add_text(out, "\"message\":\"");
    mesh_buf_add_str(out, problem->code);
    mesh_buf_add_text(out, ":");

    /* the detail's opening quote becomes the space before it */

    quote = out->len;

    mesh_buf_add_json(out,
                      problem->detail.len ? problem->detail : problem->title);

    if (out->len > quote) {
        out->data[quote] = ' ';
    }

    /* a model is shown the message alone, and cannot set a header */

    if (problem->ticket.len && problem->retryable && !out->failed) {
        out->len--;

        mesh_buf_add_text(out, " It is safe to repeat the very same call while "
                               "it waits for a person. Ticket: ");
        mesh_buf_add_str(out, problem->ticket);
        mesh_buf_add_text(out, "\"");
    }
}


void
mesh_rpc_add_error(const mesh_problem_t *problem, mesh_buf_t *out)
{
    mesh_buf_add_text(out, "{\"code\":" MESH_RPC_REFUSED ",");
    mesh_rpc_add_message(problem, out);
    mesh_buf_add_text(out, ",\"data\":");
    mesh_problem_write(problem, out);

    /* without the line end that follows a problem */
    out->len -= !out->failed;

    mesh_buf_add_text(out, "}");
}


void
mesh_rpc_add_event(mesh_str_t data, mesh_buf_t *out)
{
    size_t start;

    mesh_buf_add_text(out, "data: ");

    start = out->len;

    mesh_buf_add_str(out, data);

    /* in JSON a line end is only white space */

    for (/* void */; start < out->len; start++) {
        if (out->data[start] == '\n' || out->data[start] == '\r') {
            out->data[start] = ' ';
        }
    }

    mesh_buf_add_text(out, "\n\n");
}


bool
mesh_rpc_next_event(mesh_rpc_events_t *events)
{
    mesh_str_t       piece;
    mesh_sse_token_t token;

    events->data.len = 0;

    while ((token = mesh_sse_next(&events->sse, &events->rest, &piece))
           == MESH_SSE_DATA)
    {
        mesh_buf_add_str(&events->data, piece);
    }

    return token == MESH_SSE_EVENT && !events->data.failed;
}


/* A server's own request keeps its id. */

static bool
mesh_rpc_swap_id(const mesh_envelope_t *envelope, mesh_str_t text,
                 mesh_buf_t *out)
{
    mesh_json_value_t root, id;

    root = mesh_json_pick_root(text);
    id = mesh_json_pick_member(root, "id");

    if (id.type == MESH_JSON_ABSENT
        || mesh_str_eq(id.raw, mesh_rpc_id(envelope))
        || mesh_json_pick_member(root, "method").type != MESH_JSON_ABSENT)
    {
        return false;
    }

    mesh_splice_replace(text, id.raw, mesh_rpc_id(envelope), out);

    return true;
}


/* Events lose their own ids: a replay is no stream that can be resumed. */

static bool
mesh_rpc_swap_ids(const mesh_envelope_t *envelope, mesh_str_t reply,
                  mesh_buf_t *out)
{
    bool              changed;
    size_t            start;
    mesh_buf_t        swapped = { 0 };
    mesh_rpc_events_t events = { .rest = reply };

    changed = false;
    start = out->len;

    while (mesh_rpc_next_event(&events)) {
        swapped.len = 0;

        if (mesh_rpc_swap_id(envelope, mesh_buf_str(&events.data), &swapped)) {
            mesh_rpc_add_event(mesh_buf_str(&swapped), out);
            changed = true;

        } else if (events.data.len) {
            mesh_rpc_add_event(mesh_buf_str(&events.data), out);
        }
    }

    out->failed |= events.data.failed || swapped.failed;

    mesh_buf_free(&events.data);
    mesh_buf_free(&swapped);

    if (!changed && !out->failed) {
        out->len = start;
        return false;
    }

    return true;
}


bool
mesh_rpc_readdress(const mesh_envelope_t *envelope, mesh_str_t reply,
                   bool events, mesh_buf_t *out)
{
    return events ? mesh_rpc_swap_ids(envelope, reply, out)
                  : mesh_rpc_swap_id(envelope, reply, out);
}
