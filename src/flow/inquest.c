#include "core/control.h"
#include "flow/inquest.h"
#include "flow/run.h"
#include "store/checkpoint.h"


#define MESH_INQUEST_RETRY (10 * MESH_SECOND)


mesh_inquest_t *
mesh_inquest_hand_out(mesh_flow_t *flow, mesh_inquest_kind_t kind,
                      mesh_str_t session)
{
    mesh_inquest_t *inquest;

    inquest =
        mesh_flow_hand_out(flow, MESH_EFFECT_INQUEST, sizeof(mesh_inquest_t));

    if (inquest != NULL) {
        inquest->kind = kind;
        inquest->len = mesh_min(session.len, sizeof(inquest->session));

        memcpy(inquest->session, session.len ? session.data : "", inquest->len);
    }

    return inquest;
}


static void
mesh_inquest_schedule(mesh_flow_t *flow, mesh_lodging_t *lodging,
                      mesh_msec_t time)
{
    mesh_key_t key;
    mesh_str_t ref;

    ref = mesh_store_key(&key, lodging->generation);

    if (lodging->due != 0) {
        mesh_flow_cancel(flow, lodging->due, MESH_DUE_CHECKPOINTS, ref);
    }

    lodging->due = time;

    mesh_flow_schedule(flow, time, MESH_DUE_CHECKPOINTS, ref);
    mesh_checkpoint_put_lodging(&flow->txn, lodging);
}


void
mesh_inquest_lodge(mesh_flow_t *flow, mesh_str_t session, uint64_t generation,
                   mesh_msec_t time)
{
    mesh_lodging_t lodging;

    if (!mesh_checkpoint_get_lodging(&flow->txn, generation, &lodging)) {
        lodging = (mesh_lodging_t){
            .generation = generation,
            .len = mesh_min(session.len, sizeof(lodging.session)),
        };

        memcpy(lodging.session, session.data, lodging.len);
        mesh_inquest_schedule(flow, &lodging, time);
    }
}


void
mesh_inquest_attend(mesh_flow_t *flow, mesh_str_t ref)
{
    mesh_lodging_t  lodging;
    mesh_inquest_t *inquest;

    if (!mesh_checkpoint_get_lodging(&flow->txn, mesh_store_number(ref),
                                     &lodging)) {
        return;
    }

    /* a gateway that has left its cluster cannot reach them */

    if (flow->gateway.len == 0) {
        mesh_checkpoint_forget(&flow->txn,
                               mesh_checkpoint_lodge(lodging.generation));
        return;
    }

    inquest =
        mesh_inquest_hand_out(flow, MESH_INQUEST_CHECKPOINTS,
                              (mesh_str_t){ lodging.len, lodging.session });
    if (inquest != NULL) {
        inquest->generation = lodging.generation;
    }

    mesh_inquest_schedule(flow, &lodging, flow->now.wall + MESH_INQUEST_RETRY);
}


bool
mesh_inquest_lives(const mesh_inquest_t      *inquest,
                   const mesh_session_head_t *head,
                   const mesh_lifetime_t *lifetime, mesh_msec_t wall)
{
    return head->generation == inquest->generation
           && mesh_session_state(head, lifetime, wall) != MESH_IS_ENDED;
}


bool
mesh_inquest_has_news(const mesh_inquest_t      *inquest,
                      const mesh_session_head_t *head)
{
    return inquest->kind != MESH_INQUEST_HALT
           || !mesh_control_is_pause(head->cause);
}


void
mesh_inquest_report(mesh_flow_t *flow, const mesh_inquest_t *inquest,
                    const mesh_session_head_t *head,
                    const mesh_lifetime_t     *lifetime)
{
    mesh_msec_t    now, end;
    mesh_lodging_t lodging;

    if (inquest->kind == MESH_INQUEST_HALT) {
        mesh_run_release(flow, inquest->run);
        return;
    }

    if (!mesh_checkpoint_get_lodging(&flow->txn, inquest->generation, &lodging))
    {
        return;
    }

    now = flow->now.wall;

    if (!mesh_inquest_lives(inquest, head, lifetime, now)) {
        mesh_checkpoint_forget(&flow->txn,
                               mesh_checkpoint_lodge(inquest->generation));
        return;
    }

    /* one that has outlived its rest is halted, or has a call in flight */

    end = head->updated + lifetime->idle;
    end = end > now ? end : now + lifetime->idle;

    mesh_inquest_schedule(flow, &lodging, mesh_max(end, now + MESH_SECOND));
}
