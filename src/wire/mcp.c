#include "wire/json_pick.h"
#include "wire/json_text.h"
#include "wire/json_value.h"
#include "wire/mcp.h"
#include "wire/path.h"
#include "wire/rerun.h"
#include "wire/rpc.h"
#include "wire/splice.h"


enum {
    MESH_MCP_RESULT = MESH_RPC_OWN,
    MESH_MCP_ERROR,
    MESH_MCP_NAME,
    MESH_MCP_URI,
    MESH_MCP_ARGUMENTS,
    MESH_MCP_RESPONSES,
    MESH_MCP_FORGED,
    MESH_MCP_END
};


static const char *const mesh_mcp_paths[] = {
    "result",           "error",
    "params.name",      "params.uri",
    "params.arguments", "params.inputResponses",
    "params._tool",
};

static const mesh_str_t mesh_mcp_calls[] = {
    [MESH_MCP_TOOL] = MESH_STR("tools/call"),
    [MESH_MCP_RESOURCE] = MESH_STR("resources/read"),
    [MESH_MCP_PROMPT] = MESH_STR("prompts/get"),
};

static const mesh_str_t mesh_mcp_idle[] = {
    MESH_STR("initialize"),
    MESH_STR("server/discover"),
    MESH_STR("ping"),
    MESH_STR("logging/setLevel"),
    MESH_STR("completion/complete"),
    MESH_STR("resources/subscribe"),
    MESH_STR("resources/unsubscribe"),
    MESH_STR("subscriptions/listen"),
    MESH_STR("tasks/get"),
    MESH_STR("tasks/result"),
    MESH_STR("tasks/cancel"),
};


static const mesh_json_fields_t *
mesh_mcp_fields(mesh_arena_t *arena)
{
    return mesh_rpc_fields(arena, mesh_mcp_paths, mesh_countof(mesh_mcp_paths));
}


static bool
mesh_mcp_is_idle(mesh_str_t method, mesh_envelope_t *envelope)
{
    size_t i;

    if (!mesh_rpc_has_id(envelope)) {
        return mesh_str_starts(method, mesh_str("notifications/"));
    }

    for (i = 0; i < mesh_countof(mesh_mcp_idle); i++) {
        if (mesh_str_eq(method, mesh_mcp_idle[i])) {
            envelope->name = mesh_mcp_idle[i];
            return true;
        }
    }

    return mesh_str_ends(method, mesh_str("/list"));
}


static void
mesh_mcp_open_call(const mesh_json_value_t *values, mesh_envelope_t *envelope)
{
    mesh_json_value_t subject, arguments;

    subject = values[envelope->form == MESH_MCP_RESOURCE ? MESH_MCP_URI
                                                         : MESH_MCP_NAME];
    arguments = values[MESH_MCP_ARGUMENTS];

    envelope->name = mesh_mcp_calls[envelope->form];
    envelope->essence[MESH_MCP_OPERATION] = envelope->name;
    envelope->essence[MESH_MCP_SUBJECT] = subject.raw;
    envelope->essence[MESH_MCP_CONTENT] = arguments.raw;
    envelope->essence[MESH_MCP_ANSWERS] = values[MESH_MCP_RESPONSES].raw;

    if (subject.type != MESH_JSON_STRING) {
        mesh_rpc_fault(envelope, envelope->form == MESH_MCP_RESOURCE
                                     ? "\"params.uri\" is not a string"
                                     : "\"params.name\" is not a string");

    } else if (arguments.type > MESH_JSON_NULL
               && arguments.type != MESH_JSON_OBJECT)
    {
        mesh_rpc_fault(envelope, "\"params.arguments\" is not an object");

    } else if (envelope->form == MESH_MCP_TOOL) {
        envelope->tool = subject.raw;
        envelope->input = arguments;

    } else if (values[MESH_MCP_FORGED].type != MESH_JSON_ABSENT) {
        mesh_rpc_fault(envelope, "\"_tool\" is the gateway's own field");

    } else {
        envelope->input = values[MESH_RPC_PARAMS];
    }
}


/* Returns whether the message is one that starts no work. */

static bool
mesh_mcp_open_message(const mesh_json_scan_t *scan, mesh_envelope_t *envelope)
{
    char                     text[MESH_RPC_NAME_MAX];
    unsigned                 form;
    mesh_str_t               method;
    const mesh_json_value_t *values;

    values = scan->values;

    if (values[MESH_RPC_METHOD].type == MESH_JSON_ABSENT) {
        /* the id of a response is the server's: nothing answers it */
        envelope->id = mesh_str("");

        if (values[MESH_MCP_RESULT].type || values[MESH_MCP_ERROR].type) {
            return true;
        }

        mesh_rpc_fault(envelope, "the body has no \"method\"");
        return false;
    }

    method = mesh_rpc_method(scan, text);

    for (form = MESH_MCP_TOOL; form < mesh_countof(mesh_mcp_calls); form++) {
        if (mesh_str_eq(method, mesh_mcp_calls[form])) {
            envelope->form = form;
            mesh_mcp_open_call(values, envelope);
            return false;
        }
    }

    envelope->essence[MESH_MCP_OPERATION] = values[MESH_RPC_METHOD].raw;
    envelope->essence[MESH_MCP_CONTENT] = values[MESH_RPC_PARAMS].raw;

    return mesh_mcp_is_idle(method, envelope);
}


static void
mesh_mcp_open(const mesh_request_t *request, const mesh_json_scan_t *scan,
              mesh_envelope_t *envelope)
{
    bool idle, post;

    *envelope = (mesh_envelope_t){ .op = MESH_OP_CALL };

    post = mesh_str_is(request->method, "POST");

    if (!post && scan != NULL && scan->body.len == 0) {
        idle = mesh_str_is(request->method, "GET")
               || mesh_str_is(request->method, "DELETE");

    } else {
        idle = mesh_rpc_open(scan, MESH_MCP_END, envelope) && scan != NULL
               && mesh_mcp_open_message(scan, envelope) && post;
    }

    if (idle && mesh_path_is_plain(request->target)) {
        envelope->op = MESH_OP_IDLE;
    }
}


static mesh_str_t
mesh_mcp_handoff(const mesh_envelope_t *envelope, mesh_buf_t *out)
{
    mesh_str_t members;

    if (envelope->tool.len == 0) {
        return envelope->input.type ? envelope->input.raw : mesh_str("{}");
    }

    mesh_buf_add_text(out, "{\"_tool\":");
    mesh_buf_add_str(out, envelope->tool);

    if (envelope->input.type == MESH_JSON_OBJECT) {
        members = mesh_str_trim(mesh_json_value_items(envelope->input.raw));

        mesh_buf_add_text(out, members.len ? "," : "");
        mesh_buf_add_str(out, members);
    }

    mesh_buf_add_text(out, "}");

    return mesh_buf_str(out);
}


/* Writes the body up to a tool's arguments; if absent, they follow its name. */

static mesh_str_t
mesh_mcp_begin_arguments(const mesh_envelope_t *envelope, mesh_str_t body,
                         mesh_buf_t *out)
{
    mesh_str_t place;

    if (envelope->input.type != MESH_JSON_ABSENT) {
        mesh_splice_before(body, envelope->input.raw, out);
        return envelope->input.raw;
    }

    place = (mesh_str_t){ 0, envelope->tool.data + envelope->tool.len };

    mesh_splice_before(body, place, out);
    mesh_buf_add_text(out, ",\"arguments\":");

    return place;
}


/* Only a tool has a place: a prompt's arguments must all be strings. */

static bool
mesh_mcp_amend(const mesh_envelope_t *envelope, mesh_str_t body,
               mesh_str_t context, mesh_buf_t *out)
{
    mesh_str_t place;

    if (envelope->tool.len == 0) {
        return false;
    }

    if (envelope->input.type == MESH_JSON_OBJECT) {
        return mesh_rerun_amend(body, &envelope->input, context, out);
    }

    place = mesh_mcp_begin_arguments(envelope, body, out);
    mesh_rerun_amend(mesh_str(""), &envelope->input, context, out);
    mesh_splice_after(body, place, out);

    return true;
}


/* Whether a handoff's "_tool", if it has one, is the tool that is called. */

static bool
mesh_mcp_keeps_tool(const mesh_envelope_t *envelope, mesh_json_value_t handoff)
{
    static const mesh_str_t name = MESH_STR("_tool");

    mesh_json_value_t tool;

    if (!mesh_json_pick_members(handoff, &name, 1, &tool)) {
        return false;
    }

    return tool.type == MESH_JSON_ABSENT
           || (tool.type == MESH_JSON_STRING && envelope->tool.len
               && mesh_json_text_match(mesh_json_text_of(tool.raw),
                                       mesh_json_text_of(envelope->tool), true)
                      == MESH_JSON_SAME);
}


/* Whether a handoff will do as all the params of a resource or a prompt. */

static bool
mesh_mcp_is_params(const mesh_envelope_t *envelope, mesh_json_value_t handoff)
{
    static const mesh_str_t names[] = {
        MESH_STR("name"),
        MESH_STR("uri"),
        MESH_STR("arguments"),
        MESH_STR("inputResponses"),
    };

    mesh_json_value_t values[mesh_countof(names)];

    return envelope->input.type != MESH_JSON_ABSENT
           && mesh_json_pick_members(handoff, names, mesh_countof(names),
                                     values)
           && values[envelope->form == MESH_MCP_RESOURCE].type
                  == MESH_JSON_STRING
           && (values[2].type == MESH_JSON_ABSENT
               || values[2].type == MESH_JSON_OBJECT);
}


static bool
mesh_mcp_correct(const mesh_envelope_t *envelope, mesh_str_t body,
                 mesh_json_value_t handoff, mesh_buf_t *out)
{
    mesh_str_t place;

    if ((envelope->tool.len == 0 && !mesh_mcp_is_params(envelope, handoff))
        || !mesh_mcp_keeps_tool(envelope, handoff))
    {
        return false;
    }

    place = mesh_mcp_begin_arguments(envelope, body, out);

    mesh_buf_add_text(out, "{");
    mesh_splice_others(mesh_json_value_items(handoff.raw), "_tool", out);
    mesh_buf_add_text(out, "}");
    mesh_splice_after(body, place, out);

    return true;
}


const mesh_protocol_t mesh_mcp_protocol = {
    .dialect = MESH_DIALECT_MCP,
    .name = "mcp",
    .fields = mesh_mcp_fields,
    .open = mesh_mcp_open,
    .handoff = mesh_mcp_handoff,
    .amend = mesh_mcp_amend,
    .correct = mesh_mcp_correct,
    .output = mesh_mcp_reply_output,
    .readdress = mesh_rpc_readdress,
    .refuse = mesh_mcp_reply_refuse,
    .respond = mesh_mcp_reply_respond,
};
