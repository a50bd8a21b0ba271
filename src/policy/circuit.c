#include "policy/circuit.h"


#define MESH_CIRCUIT_THRESHOLD 5
#define MESH_CIRCUIT_COOLDOWN  (30 * MESH_SECOND)


/* A breaker, and what the agents behind it have said of it so far. */
typedef struct {
    mesh_breaker_conf_t *conf;
    mesh_breaker_draft_t said;
} mesh_circuit_t;


static mesh_circuit_t *
mesh_circuit_create(mesh_load_t *ld, mesh_str_t name, uint64_t key)
{
    mesh_circuit_t             *circuit;
    mesh_breaker_conf_t        *conf;
    const mesh_breaker_draft_t *mesh;

    circuit = mesh_load_scratch(ld, 1, sizeof(mesh_circuit_t));
    conf = mesh_load_alloc(ld, 1, sizeof(mesh_breaker_conf_t));

    if (circuit == NULL || conf == NULL) {
        return NULL;
    }

    mesh = &ld->file.breaker;

    conf->name = name;
    conf->key = key;
    conf->failure_threshold = mesh->failure_threshold.node
                                  ? mesh->failure_threshold.value
                                  : MESH_CIRCUIT_THRESHOLD;
    conf->cooldown =
        mesh->cooldown.node ? mesh->cooldown.value : MESH_CIRCUIT_COOLDOWN;

    circuit->conf = conf;

    return circuit;
}


static mesh_circuit_t *
mesh_circuit_find(mesh_load_t *ld, mesh_index_t *shared,
                  const mesh_agent_draft_t *draft)
{
    mesh_str_t      name;
    mesh_circuit_t *circuit;

    name = draft->breaker.name.node ? draft->breaker.name.text
                                    : ld->file.breaker.name.text;

    if (name.len == 0) {
        return mesh_circuit_create(ld, draft->agent->name, draft->agent->key);
    }

    circuit = mesh_index_get(shared, name);
    if (circuit != NULL) {
        return circuit;
    }

    circuit =
        mesh_circuit_create(ld, name, mesh_load_key(name, MESH_SEED_BREAKER));

    if (circuit != NULL && !mesh_index_put(shared, &ld->scratch, name, circuit))
    {
        ld->notes.no_memory = true;
    }

    return circuit;
}


static void
mesh_circuit_refuse(mesh_load_t *ld, const char *key, const mesh_node_t *node,
                    const mesh_node_t *earlier)
{
    mesh_notes_error(&ld->notes, node->mark,
                     "this breaker is shared, and line %u gives it another "
                     "\"%s\"; set it once, or the same in both places",
                     earlier->mark.line, key);
}


static void
mesh_circuit_apply(mesh_load_t *ld, mesh_circuit_t *circuit,
                   const mesh_breaker_draft_t *own)
{
    mesh_breaker_draft_t *said;

    said = &circuit->said;

    if (own->failure_threshold.node && !said->failure_threshold.node) {
        said->failure_threshold = own->failure_threshold;
        circuit->conf->failure_threshold = own->failure_threshold.value;

    } else if (own->failure_threshold.node
               && own->failure_threshold.value != said->failure_threshold.value)
    {
        mesh_circuit_refuse(ld, "failure_threshold",
                            own->failure_threshold.node,
                            said->failure_threshold.node);
    }

    if (own->cooldown.node && !said->cooldown.node) {
        said->cooldown = own->cooldown;
        circuit->conf->cooldown = own->cooldown.value;

    } else if (own->cooldown.node
               && own->cooldown.value != said->cooldown.value) {
        mesh_circuit_refuse(ld, "cooldown", own->cooldown.node,
                            said->cooldown.node);
    }
}


void
mesh_circuit_link(mesh_load_t *ld)
{
    size_t          i;
    mesh_circuit_t *circuit;
    mesh_index_t    shared = { 0 };

    for (i = 0; i < ld->policy->nagents; i++) {
        circuit = mesh_circuit_find(ld, &shared, &ld->agents[i]);
        if (circuit == NULL) {
            return;
        }

        mesh_circuit_apply(ld, circuit, &ld->agents[i].breaker);
        ld->agents[i].agent->breaker = circuit->conf;
    }
}
