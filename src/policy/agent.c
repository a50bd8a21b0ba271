#include "policy/agent.h"
#include "policy/keys.h"
#include "policy/value.h"


void
mesh_agent_read_type(mesh_load_t *ld, const mesh_pair_t *pair, void *draft)
{
    static const char *const types[] = { "llm", "human", "programmatic",
                                         "external", NULL };

    int           type;
    mesh_agent_t *agent;

    type = mesh_value_choose(ld, pair, types);
    if (type < 0) {
        return;
    }

    agent = ((mesh_agent_draft_t *) draft)->agent;
    agent->type = mesh_str(types[type]);
}


uint64_t
mesh_policy_agent_key(mesh_str_t name)
{
    return mesh_load_key(name, MESH_SEED_AGENT);
}


/* In a map, the key is the name. */

static mesh_text_t
mesh_agent_name_by_key(mesh_load_t *ld, const mesh_pair_t *pair)
{
    mesh_text_t        name;
    const mesh_node_t *inner;

    name = (mesh_text_t){ mesh_load_copy(ld, pair->key->text), pair->key };

    if (!mesh_value_check_name(ld, &name, true)) {
        return (mesh_text_t){ 0 };
    }

    if (pair->value->type != MESH_NODE_MAP
        && pair->value->type != MESH_NODE_NULL) {
        mesh_value_refuse(ld, pair, "a map of that agent's settings");
    }

    inner = mesh_node_get(pair->value, "name");

    if (inner != NULL && inner->type != MESH_NODE_NULL
        && !mesh_str_eq(inner->text, name.text))
    {
        mesh_notes_warn(&ld->notes, inner->mark,
                        "\"name\" is ignored: this agent is %s, after its key",
                        MESH_SHOW(name.text));
    }

    return name;
}


/* In a list, an item has a "name", or is one. */

static mesh_text_t
mesh_agent_name_in_list(mesh_load_t *ld, const mesh_node_t *item)
{
    static const mesh_node_t key = { .text = MESH_STR("name") };

    mesh_pair_t pair = { &key, item };
    mesh_text_t name = { 0 };

    if (item->type != MESH_NODE_SCALAR) {
        pair.value = mesh_node_get(item, "name");
    }

    if (pair.value == NULL) {
        mesh_notes_error(&ld->notes, item->mark,
                         "an agent in a list needs a name; write "
                         "\"- name: NAME\", or make \"agents\" a map");

    } else {
        mesh_value_agent(ld, &pair, &name);
    }

    return name;
}


static bool
mesh_agent_declare(mesh_load_t *ld, mesh_agent_t *agent, mesh_text_t name)
{
    mesh_policy_t      *policy;
    const mesh_agent_t *twin;

    policy = ld->policy;
    twin = mesh_policy_agent(policy, name.text);

    if (twin != NULL) {
        mesh_notes_error(&ld->notes, name.node->mark,
                         "duplicate agent %s, first declared on line %u; "
                         "rename one",
                         MESH_SHOW(name.node->text), twin->mark.line);
        return false;
    }

    if (!mesh_index_put(&policy->names, &policy->arena, name.text, agent)) {
        ld->notes.no_memory = true;
        return false;
    }

    agent->name = name.text;
    agent->key = mesh_policy_agent_key(name.text);
    agent->type = mesh_str("llm");
    agent->mark = name.node->mark;

    return true;
}


static void
mesh_agent_read(mesh_load_t *ld, const mesh_pair_t *item, mesh_agent_t *agent)
{
    mesh_text_t         name;
    mesh_count_t        most;
    mesh_agent_draft_t *draft;

    name = item->key != NULL ? mesh_agent_name_by_key(ld, item)
                             : mesh_agent_name_in_list(ld, item->value);

    if (name.node == NULL || !mesh_agent_declare(ld, agent, name)) {
        return;
    }

    draft = &ld->agents[ld->policy->nagents++];
    draft->agent = agent;
    draft->name = name;
    draft->handoff_root.text = mesh_str("");
    draft->path.text = mesh_str("");
    draft->probe.text = mesh_str("");
    draft->max_in_flight.value = MESH_UNLIMITED;

    if (item->value->type == MESH_NODE_MAP) {
        mesh_block_read(ld, &mesh_keys_agent, item->value, draft);
    }

    agent->originates = draft->originates;
    agent->handoff_root = draft->handoff_root.text;
    agent->path = draft->path.text;
    agent->keep_inputs = draft->keep_inputs;

    most = mesh_load_lower(ld, "max_in_flight", draft->max_in_flight,
                           draft->max_runs);
    agent->max_in_flight = most.value;
}


void
mesh_agent_read_all(mesh_load_t *ld, const mesh_pair_t *pair, void *file)
{
    size_t             i;
    mesh_agent_t      *agents;
    const mesh_node_t *all;

    all = pair->value;

    if (all->type == MESH_NODE_SCALAR) {
        mesh_value_refuse(ld, pair, "a map or a list of agents");
        return;
    }

    if (all->npairs > MESH_LOAD_MAX_AGENTS) {
        mesh_notes_error(&ld->notes, pair->key->mark,
                         "there are %zu agents and the limit is %d; split the "
                         "mesh",
                         all->npairs, MESH_LOAD_MAX_AGENTS);
        return;
    }

    agents = mesh_load_alloc(ld, all->npairs, sizeof(mesh_agent_t));
    ld->agents = mesh_load_scratch(ld, all->npairs, sizeof(mesh_agent_draft_t));

    if (agents == NULL || ld->agents == NULL) {
        return;
    }

    ld->policy->agents = agents;

    for (i = 0; i < all->npairs; i++) {
        mesh_agent_read(ld, &all->pairs[i], &agents[ld->policy->nagents]);
    }
}


mesh_hint_t
mesh_agent_hint(const mesh_load_t *ld, mesh_str_t name)
{
    mesh_buf_t  buf;
    mesh_str_t  near;
    mesh_hint_t hint = { "declare it under \"agents\"" };

    near = mesh_policy_suggest(ld->policy, name);

    if (near.len) {
        near = mesh_load_written(ld, mesh_policy_agent(ld->policy, near));
        buf = mesh_buf_fixed(hint.text, sizeof(hint.text));
        mesh_buf_printf(&buf, "did you mean %s?", MESH_SHOW(near));
    }

    return hint;
}


const mesh_agent_t *
mesh_agent_stand_in(mesh_load_t *ld, const char *key, const mesh_text_t *name,
                    const mesh_agent_t *original)
{
    mesh_mark_t         mark;
    const mesh_agent_t *agent;

    agent = mesh_policy_agent(ld->policy, name->text);
    mark = name->node->mark;

    if (agent != NULL && agent == original) {
        mesh_notes_warn(&ld->notes, mark,
                        "this \"%s\" is ignored, as %s cannot stand in for "
                        "itself; name another agent",
                        key, MESH_SHOW(name->node->text));
        return NULL;
    }

    if (agent == NULL && mesh_notes_wanted(&ld->notes, false, mark)) {
        mesh_notes_warn(&ld->notes, mark,
                        "this \"%s\" is ignored, as it names the undeclared "
                        "agent %s; %s",
                        key, MESH_SHOW(name->node->text),
                        mesh_agent_hint(ld, name->text).text);
    }

    return agent;
}
