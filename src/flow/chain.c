#include "flow/chain.h"
#include "store/query.h"
#include "store/rows.h"


/* The agents that led to a call, last first. */

typedef struct {
    uint64_t   wanted;
    size_t     n;
    mesh_str_t names[MESH_CHAIN_MAX];
} mesh_chain_climb_t;


/* Each call names its caller, so the chain grows by one without its parent. */

static bool
mesh_chain_climb(void *data, uint64_t id, const mesh_event_t *event)
{
    mesh_chain_climb_t *climb;

    climb = data;

    if (event->head.call == climb->wanted) {
        climb->wanted = event->head.parent;

        if (event->caller.len) {
            climb->names[climb->n++] = event->caller;
        }
    }

    return climb->wanted != 0 && climb->n < MESH_CHAIN_MAX;
}


void
mesh_chain_trace(mesh_flow_t *flow, const mesh_event_t *event,
                 mesh_buf_t *chain)
{
    mesh_row_t         row;
    mesh_str_t         name;
    mesh_chain_climb_t climb = { event->head.call, 1, { event->agent } };

    mesh_query_t query = {
        .session = event->session,
        .types = mesh_query_type(MESH_EVENT_ADMITTED),
        .descending = true,
    };

    if (mesh_chain_climb(&climb, 0, event)) {
        if (mesh_rows_get(&flow->txn, event->session, flow->ring, &row)) {
            query.lowest = row.head.first_event;
        }

        mesh_log_flush(&flow->log);
        (void) mesh_query_run(&flow->txn, &query, mesh_chain_climb, &climb);
    }

    while (climb.n != 0) {
        name = mesh_str_clip(climb.names[--climb.n], UINT8_MAX);

        mesh_buf_add(chain, &(uint8_t){ (uint8_t) name.len }, 1);
        mesh_buf_add_str(chain, name);
    }
}


bool
mesh_chain_next(mesh_str_t *chain, mesh_str_t *name)
{
    if (chain->len == 0 || (uint8_t) chain->data[0] >= chain->len) {
        return false;
    }

    *name = (mesh_str_t){ (uint8_t) chain->data[0], chain->data + 1 };

    chain->data += 1 + name->len;
    chain->len -= 1 + name->len;

    return true;
}
