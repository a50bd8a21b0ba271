#include <errno.h>

#include "flow/escalation.h"
#include "flow/outbox.h"
#include "flow/payload.h"


/* Its key is the reason's code, then the agent's name. */

typedef struct {
    uint32_t sent;
    uint32_t held;
} mesh_storm_t;


/* Receivers drop a repeated id, so a connection's later targets get others. */

static void
mesh_escalation_name(const mesh_policy_t *policy, size_t target, mesh_str_t id,
                     mesh_buf_t *out)
{
    size_t i;

    mesh_buf_add_str(out, id);

    for (i = 0; i < target; i++) {
        if (mesh_str_eq(policy->targets[i].connection,
                        policy->targets[target].connection))
        {
            mesh_buf_printf(out, "_%zu", target);
            return;
        }
    }
}


static void
mesh_escalation_send(mesh_flow_t *flow, uint64_t id, const mesh_event_t *event,
                     mesh_str_t quotes)
{
    char                 packed[MESH_EVENT_MAX];
    size_t               i;
    mesh_buf_t           name = { 0 }, body = { 0 };
    mesh_message_t       message;
    mesh_payload_t       payload;
    const mesh_target_t *target;

    message.about = (mesh_str_t){ mesh_event_pack(event, packed), packed };

    mesh_payload_make(&payload, flow, id, event, quotes);

    for (i = 0; i < flow->policy->ntargets; i++) {
        target = &flow->policy->targets[i];

        name.len = 0;
        body.len = 0;

        mesh_escalation_name(flow->policy, i, payload.id, &name);
        mesh_payload_render(&payload, target, &body);

        mesh_store_fail(&flow->txn, name.failed || body.failed ? ENOMEM : 0);

        message.connection = target->connection;
        message.method = target->method;
        message.id = mesh_buf_str(&name);
        message.body = mesh_buf_str(&body);

        mesh_outbox_add(flow, id, i, &message);
    }

    mesh_buf_free(&name);
    mesh_buf_free(&body);
    mesh_payload_free(&payload);
}


void
mesh_escalation_raise(mesh_flow_t *flow, uint64_t id, const mesh_event_t *event,
                      mesh_str_t quotes)
{
    char         memory[MESH_FLOW_REF_MAX];
    mesh_buf_t   key;
    mesh_storm_t storm = { 0, 0 };

    if (flow->policy->ntargets == 0) {
        return;
    }

    key = mesh_buf_fixed(memory, sizeof(memory));

    mesh_buf_add(&key, &event->head.code, 1);
    mesh_buf_add_str(&key, event->agent);

    if (!mesh_store_copy(&flow->txn, MESH_TABLE_STORMS, mesh_buf_str(&key),
                         &storm, sizeof(storm)))
    {
        mesh_flow_schedule(flow, flow->now.wall + MESH_STORM_WINDOW,
                           MESH_DUE_STORM, mesh_buf_str(&key));
    }

    if (storm.sent < MESH_STORM_AFTER) {
        storm.sent++;
        mesh_escalation_send(flow, id, event, quotes);

    } else {
        storm.held++;
    }

    mesh_store_put(&flow->txn, MESH_TABLE_STORMS, mesh_buf_str(&key),
                   mesh_bytes_of(storm));
}


void
mesh_escalation_calm(mesh_flow_t *flow, mesh_str_t storm)
{
    mesh_storm_t counts = { 0, 0 };

    mesh_event_t summary = {
        .head = { .type = MESH_EVENT_GROUPED,
                  .code = (uint8_t) storm.data[0],
                  .time = flow->now.wall },
        .agent = { storm.len - 1, storm.data + 1 },
    };

    (void) mesh_store_copy(&flow->txn, MESH_TABLE_STORMS, storm, &counts,
                           sizeof(counts));

    mesh_store_delete(&flow->txn, MESH_TABLE_STORMS, storm);

    if (counts.held != 0) {
        summary.count = counts.held;

        mesh_escalation_send(flow, mesh_log_add(&flow->log, &summary), &summary,
                             mesh_str(""));
    }
}
