#include "wire/a2a.h"
#include "wire/path.h"
#include "wire/rpc.h"


/* Protocol buffers also take "request", the field's own name, for "message". */
enum {
    MESH_A2A_MESSAGE = MESH_RPC_OWN,
    MESH_A2A_REQUEST,
    MESH_A2A_RPC_MESSAGE,
    MESH_A2A_RPC_REQUEST,
    MESH_A2A_END
};

typedef struct {
    const char *names[2]; /* in 1.0, and in 0.3 */
    mesh_op_t   op;
    bool        streams;
} mesh_a2a_method_t;


static const char *const mesh_a2a_paths[] = {
    "message",
    "request",
    "params.message",
    "params.request",
};

static const mesh_a2a_method_t mesh_a2a_methods[] = {
    { { "SendMessage", "message/send" }, MESH_OP_CALL, false },
    { { "SendStreamingMessage", "message/stream" }, MESH_OP_CALL, true },
    { { "GetTask", "tasks/get" }, MESH_OP_IDLE, false },
    { { "ListTasks", "tasks/list" }, MESH_OP_IDLE, false },
    { { "SubscribeToTask", "tasks/resubscribe" }, MESH_OP_IDLE, true },
    { { "CancelTask", "tasks/cancel" }, MESH_OP_IDLE, false },
    { { "CreateTaskPushNotificationConfig",
        "tasks/pushNotificationConfig/set" },
      MESH_OP_IDLE,
      false },
    { { "GetTaskPushNotificationConfig", "tasks/pushNotificationConfig/get" },
      MESH_OP_IDLE,
      false },
    { { "ListTaskPushNotificationConfigs",
        "tasks/pushNotificationConfig/list" },
      MESH_OP_IDLE,
      false },
    { { "DeleteTaskPushNotificationConfig",
        "tasks/pushNotificationConfig/delete" },
      MESH_OP_IDLE,
      false },
    { { "GetExtendedAgentCard", "agent/getAuthenticatedExtendedCard" },
      MESH_OP_CARD,
      false },
};


static const mesh_json_fields_t *
mesh_a2a_fields(mesh_arena_t *arena)
{
    return mesh_rpc_fields(arena, mesh_a2a_paths, mesh_countof(mesh_a2a_paths));
}


/* The method's name tells the version better than the header does. */

static void
mesh_a2a_name(mesh_str_t name, mesh_envelope_t *envelope)
{
    size_t                   i, old;
    const mesh_a2a_method_t *method;

    for (i = 0; i < mesh_countof(mesh_a2a_methods); i++) {
        method = &mesh_a2a_methods[i];

        for (old = 0; old < 2; old++) {
            if (mesh_str_is(name, method->names[old])) {
                envelope->op = method->op;
                envelope->form = old ? MESH_A2A_V03 : 0;
                envelope->streams = method->streams;
                envelope->name = mesh_str(method->names[old]);
                return;
            }
        }
    }
}


/* The version may be in the query instead of a header.  With none it is 0.3. */

static bool
mesh_a2a_is_old(const mesh_request_t *request)
{
    mesh_str_t version, query, pair;

    version = request->version;
    query = request->target;

    (void) mesh_str_cut(&query, '?');

    while (version.len == 0 && query.len != 0) {
        pair = mesh_str_cut(&query, '&');

        if (mesh_str_caseeq(mesh_str_cut(&pair, '='), mesh_str("A2A-Version")))
        {
            version = pair;
        }
    }

    return !mesh_str_starts(version, mesh_str("1"));
}


/* "slots" are a message under its two names, in "parent". */

static void
mesh_a2a_open_call(const mesh_json_value_t *slots, mesh_json_value_t parent,
                   mesh_envelope_t *envelope)
{
    envelope->op = MESH_OP_CALL;

    if (slots[0].type && slots[1].type) {
        mesh_rpc_fault(envelope, "it has both \"message\" and \"request\"");

    } else if (slots[0].type || slots[1].type) {
        mesh_a2a_message_open(slots[slots[0].type ? 0 : 1], envelope);

    } else {
        envelope->essence[MESH_A2A_PARTS] = parent.raw;
    }
}


static void
mesh_a2a_open_rpc(const mesh_request_t *request, const mesh_json_scan_t *scan,
                  mesh_envelope_t *envelope)
{
    bool                     send;
    char                     text[MESH_RPC_NAME_MAX];
    const mesh_json_value_t *values;

    values = scan->values;
    send = envelope->op == MESH_OP_CALL && envelope->name.len;

    *envelope = (mesh_envelope_t){ .id = envelope->id,
                                   .form = envelope->form & MESH_A2A_V03 };

    mesh_a2a_name(mesh_rpc_method(scan, text), envelope);

    envelope->essence[MESH_A2A_OPERATION] =
        envelope->name.len ? envelope->name : values[MESH_RPC_METHOD].raw;

    /* one prefix may serve both bindings, and only the agent knows which */

    if (values[MESH_A2A_MESSAGE].type || values[MESH_A2A_REQUEST].type) {
        mesh_rpc_fault(envelope, "the body is both JSON-RPC and a REST send");
        return;
    }

    if (envelope->op == MESH_OP_CALL || send || !mesh_rpc_has_id(envelope)
        || !mesh_str_is(request->method, "POST")
        || !mesh_path_is_plain(request->target))
    {
        mesh_a2a_open_call(&values[MESH_A2A_RPC_MESSAGE],
                           values[MESH_RPC_PARAMS], envelope);
    }
}


static void
mesh_a2a_open(const mesh_request_t *request, const mesh_json_scan_t *scan,
              mesh_envelope_t *envelope)
{
    bool                     post, routed, send;
    const mesh_json_value_t *values;

    *envelope = (mesh_envelope_t){ .op = MESH_OP_CALL };

    post = mesh_str_is(request->method, "POST");
    routed = mesh_a2a_route_find(request, envelope);
    send = routed && envelope->op == MESH_OP_CALL;

    envelope->essence[MESH_A2A_OPERATION] = envelope->name;
    envelope->form = routed || !post ? MESH_A2A_REST : 0;

    if (mesh_a2a_is_old(request)) {
        envelope->form |= MESH_A2A_V03;
    }

    /* where the path has said it all */

    if (scan == NULL ? send : (scan->body.len == 0 && (routed || !post))) {
        return;
    }

    if (!mesh_rpc_open(scan, MESH_A2A_END, envelope) || scan == NULL) {
        return;
    }

    values = scan->values;

    if (values[MESH_RPC_METHOD].type) {
        mesh_a2a_open_rpc(request, scan, envelope);
        return;
    }

    envelope->form |= MESH_A2A_REST;
    envelope->id = mesh_str("");

    if (envelope->op == MESH_OP_CALL || !post || values[MESH_A2A_MESSAGE].type
        || values[MESH_A2A_REQUEST].type)
    {
        mesh_a2a_open_call(&values[MESH_A2A_MESSAGE], values[0], envelope);
    }
}


/* In REST an "id" is a task's. */

static bool
mesh_a2a_readdress(const mesh_envelope_t *envelope, mesh_str_t reply,
                   bool events, mesh_buf_t *out)
{
    return !(envelope->form & MESH_A2A_REST)
           && mesh_rpc_readdress(envelope, reply, events, out);
}


const mesh_protocol_t mesh_a2a_protocol = {
    .dialect = MESH_DIALECT_A2A,
    .name = "a2a",
    .fields = mesh_a2a_fields,
    .open = mesh_a2a_open,
    .handoff = mesh_a2a_message_handoff,
    .amend = mesh_a2a_message_amend,
    .correct = mesh_a2a_message_correct,
    .output = mesh_a2a_reply_output,
    .readdress = mesh_a2a_readdress,
    .refuse = mesh_a2a_reply_refuse,
    .respond = mesh_a2a_reply_respond,
};
