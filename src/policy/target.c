#include "policy/keys.h"
#include "policy/payload.h"
#include "policy/target.h"
#include "policy/value.h"


enum {
    MESH_TARGET_WEBHOOK = 0,
    MESH_TARGET_HUMAN_AGENT,
    MESH_TARGET_CHANNEL
};


void
mesh_target_read_method(mesh_load_t *ld, const mesh_pair_t *pair, void *field)
{
    static const char *const methods[] = { "POST", "PUT", "PATCH", NULL };

    int method;

    method = mesh_value_choose(ld, pair, methods);

    if (method >= 0) {
        *(mesh_str_t *) field = mesh_str(methods[method]);
    }
}


void
mesh_target_refuse_inline(mesh_load_t *ld, const mesh_pair_t *pair, void *draft)
{
    mesh_notes_error(&ld->notes, pair->key->mark,
                     "an escalation target takes no inline %s; put it in an "
                     "internal location with \"mesh_connection NAME\", and "
                     "write \"connection: NAME\" here",
                     MESH_SHOW(pair->key->text));
}


static int
mesh_target_read_type(mesh_load_t *ld, const mesh_node_t *item)
{
    static const char *const types[] = { "webhook", "human_agent", "channel",
                                         NULL };
    static const mesh_node_t key = { .text = MESH_STR("type") };

    mesh_pair_t pair = { &key, mesh_node_get(item, "type") };

    if (pair.value == NULL) {
        mesh_notes_error(&ld->notes, item->mark,
                         "an escalation target needs a \"type\", as in "
                         "\"- {type: webhook, connection: NAME}\"");
        return -1;
    }

    return mesh_value_choose(ld, &pair, types);
}


/* Returns whether the item is a webhook, and "target" is filled in. */

static bool
mesh_target_read(mesh_load_t *ld, const mesh_node_t *item,
                 mesh_quotes_t *quotes, mesh_target_t *target)
{
    int                 type;
    size_t              faults;
    mesh_target_draft_t draft = { .method = MESH_STR("POST") };

    faults = ld->notes.faults;
    type = mesh_target_read_type(ld, item);

    if (item->type == MESH_NODE_MAP) {
        mesh_block_read(ld, &mesh_keys_target, item, &draft);
    }

    if (type == MESH_TARGET_HUMAN_AGENT || type == MESH_TARGET_CHANNEL) {
        mesh_block_defer(ld, item->mark,
                         type == MESH_TARGET_CHANNEL ? "type: channel"
                                                     : "type: human_agent",
                         "target", "only webhook targets get escalations");
    }

    if (type != MESH_TARGET_WEBHOOK) {
        return false;
    }

    if (draft.connection.node == NULL && ld->notes.faults == faults) {
        mesh_notes_error(&ld->notes, item->mark,
                         "a webhook needs \"connection: NAME\", the name of a "
                         "mesh_connection location");
    }

    if (mesh_node_get(item, "message_template") != NULL) {
        mesh_notes_warn(&ld->notes, item->mark,
                        "a webhook ignores \"message_template\"; its body is "
                        "\"payload_template\"");
    }

    *target = (mesh_target_t){ .connection = draft.connection.text,
                               .method = draft.method };

    if (draft.payload.value != NULL) {
        target->payload = mesh_payload_compile(ld, &draft.payload, quotes);
    }

    if (draft.connection.node != NULL) {
        target->mark = draft.connection.node->mark;
    }

    return true;
}


void
mesh_target_read_all(mesh_load_t *ld, const mesh_pair_t *pair, void *file)
{
    size_t         i, n;
    mesh_policy_t *policy;
    mesh_quotes_t *quotes;
    mesh_target_t *targets;

    n = mesh_value_items(pair);

    if (n > MESH_MAX_TARGETS) {
        mesh_notes_error(&ld->notes, pair->key->mark,
                         "there are %zu escalation targets and the limit is "
                         "%d; let one webhook pass them on",
                         n, MESH_MAX_TARGETS);
        return;
    }

    targets = mesh_load_alloc(ld, n, sizeof(mesh_target_t));
    quotes = mesh_load_alloc(ld, 1, sizeof(mesh_quotes_t));

    if (targets == NULL || quotes == NULL) {
        return;
    }

    policy = ld->policy;

    for (i = 0; i < n; i++) {
        policy->ntargets +=
            mesh_target_read(ld, mesh_value_item(pair, i).value, quotes,
                             &targets[policy->ntargets]);
    }

    policy->targets = targets;
    policy->quotes = quotes->items;
    policy->nquotes = quotes->n;
    policy->quote_fields = quotes->fields;
}
