#include "policy/agent.h"
#include "policy/keys.h"
#include "policy/keyword.h"
#include "policy/rules.h"
#include "policy/value.h"


void
mesh_rules_read_progress(mesh_load_t *ld, const mesh_pair_t *pair, void *field)
{
    (void) mesh_value_whole(ld, pair, 0, MESH_MAX_PROGRESS,
                            "a whole number from 0 to 32", field);
}


static mesh_str_t
mesh_rules_read_keyword(mesh_load_t *ld, const mesh_pair_t *item)
{
    char        folded[MESH_KEYWORD_MAX];
    mesh_text_t word = { .text = MESH_STR("") };

    mesh_value_text(ld, item, &word);

    if (word.node == NULL) {
        return word.text;
    }

    if (word.text.len == 0 || word.text.len > sizeof(folded)) {
        mesh_value_refuse(ld, item, "a list of words of 1 to 256 bytes");
        return word.text;
    }

    memcpy(folded, word.text.data, word.text.len);
    mesh_keyword_fold(folded, word.text.len);

    return mesh_load_copy(ld, (mesh_str_t){ word.text.len, folded });
}


static void
mesh_rules_link_keywords(mesh_load_t *ld, const mesh_rules_draft_t *draft,
                         mesh_rules_t *rules)
{
    size_t             i, n;
    mesh_str_t        *words;
    mesh_pair_t        item;
    const mesh_pair_t *list;

    list = &draft->keywords;

    if (list->key == NULL && draft->needs_keyword.value) {
        mesh_notes_warn(&ld->notes, draft->needs_keyword.node->mark,
                        "\"require_keywords\" is ignored, as there are none; "
                        "list them under \"request_keywords\"");
    }

    if (list->key == NULL) {
        return;
    }

    if (!draft->needs_keyword.value) {
        mesh_notes_warn(&ld->notes, list->key->mark,
                        "\"request_keywords\" stops no call; add "
                        "\"require_keywords: true\"");
        return;
    }

    n = mesh_value_items(list);

    if (n > MESH_MAX_KEYWORDS) {
        mesh_notes_error(&ld->notes, list->key->mark,
                         "there are %zu keywords and the limit is %d; list "
                         "fewer",
                         n, MESH_MAX_KEYWORDS);
        return;
    }

    words = mesh_load_alloc(ld, n, sizeof(mesh_str_t));
    rules->keywords = words;

    for (i = 0; words != NULL && i < n; i++) {
        item = mesh_value_item(list, i);
        words[rules->nkeywords++] = mesh_rules_read_keyword(ld, &item);
    }
}


static uint32_t
mesh_rules_link_progress(mesh_load_t *ld, const mesh_rules_draft_t *draft)
{
    uint32_t           least;
    mesh_people_t     *people;
    const mesh_node_t *node;

    if (draft->needs_progress.node != NULL && !draft->needs_progress.value) {
        return 0;
    }

    node = draft->min_completed.node;
    least = draft->min_completed.value;

    if (node == NULL) {
        node = draft->needs_progress.node;
        least = node != NULL;
    }

    if (node != NULL && least >= ld->policy->nagents) {
        mesh_notes_warn(&ld->notes, node->mark,
                        "this refuses every call, as the mesh has too few "
                        "other agents; ask for less progress");
    }

    people = &ld->policy->people;
    people->progress |= least != 0;
    people->max_progress = mesh_max(people->max_progress, least);

    return least;
}


static void
mesh_rules_link_agent(mesh_load_t *ld, const mesh_rules_draft_t *draft,
                      mesh_agent_draft_t *agent)
{
    mesh_rules_t *rules;

    rules = mesh_load_alloc(ld, 1, sizeof(mesh_rules_t));
    if (rules == NULL) {
        return;
    }

    agent->agent->rules = rules;
    agent->rules = rules;

    rules->always_approved = draft->always_approved;
    rules->max_items = MESH_UNLIMITED;

    if (rules->always_approved) {
        return;
    }

    if (draft->min_items.value > draft->max_items.value) {
        mesh_notes_error(&ld->notes, draft->min_items.node->mark,
                         "\"min_items\" is above \"max_items\", so no call "
                         "could pass; lower one or raise the other");
    }

    rules->min_items = draft->min_items.value;
    rules->max_items = draft->max_items.value;
    rules->min_completed = mesh_rules_link_progress(ld, draft);

    mesh_rules_link_keywords(ld, draft, rules);

    agent->score_threshold = draft->score_threshold.pair.key != NULL
                                     || mesh_str_is(agent->agent->type, "human")
                                 ? draft->score_threshold
                                 : ld->file.score_threshold;
}


/* Returns whether they are some agent's. */

static bool
mesh_rules_read(mesh_load_t *ld, const mesh_pair_t *pair)
{
    const mesh_agent_t *agent;
    mesh_rules_draft_t  draft = { .max_items.value = MESH_UNLIMITED };

    if (pair->value->type != MESH_NODE_NULL) {
        mesh_block_read_value(ld, &mesh_keys_agent_rules, pair, &draft);
    }

    agent = mesh_policy_agent(ld->policy, pair->key->text);

    if (agent != NULL) {
        mesh_rules_link_agent(ld, &draft,
                              &ld->agents[agent - ld->policy->agents]);

    } else if (mesh_notes_wanted(&ld->notes, false, pair->key->mark)) {
        mesh_notes_warn(&ld->notes, pair->key->mark,
                        "these \"agent_rules\" are ignored, as they are for "
                        "the undeclared agent %s; %s",
                        MESH_SHOW(pair->key->text),
                        mesh_agent_hint(ld, pair->key->text).text);
    }

    return agent != NULL;
}


void
mesh_rules_link(mesh_load_t *ld)
{
    bool               any;
    size_t             i;
    const mesh_node_t *threshold;
    const mesh_pair_t *all;

    all = &ld->file.agent_rules;

    if (all->key != NULL && all->value->type != MESH_NODE_MAP) {
        mesh_value_refuse(ld, all, "a map from agents' names to their rules");
        return;
    }

    for (any = false, i = 0; all->key != NULL && i < all->value->npairs; i++) {
        any |= mesh_rules_read(ld, &all->value->pairs[i]);
    }

    threshold = ld->file.score_threshold.pair.key;

    if (threshold != NULL && !any && ld->policy->routing.model.name.len == 0) {
        mesh_notes_warn(&ld->notes, threshold->mark,
                        "\"score_threshold\" is not enforced, as it is only "
                        "for \"manager.model\" and the agents under "
                        "\"agent_rules\"; name them there");
    }
}
