#include "core/control.h"


/* A grant counts from what is spent, should a reload have lowered the limit. */

static void
mesh_control_grant(uint32_t *extra, uint32_t more, uint32_t limit,
                   uint32_t spent)
{
    uint64_t total;

    if (more != 0) {
        total = mesh_max(*extra, spent > limit ? spent - limit : 0);
        *extra = (uint32_t) mesh_min(total + more, UINT32_MAX);
    }
}


static void
mesh_control_resume(const mesh_control_t *control, mesh_scene_t *scene,
                    mesh_event_t *action)
{
    uint32_t             hops;
    mesh_session_head_t *head;

    head = &scene->session.head;

    hops =
        control->limits->per_turn
            ? mesh_session_count(&scene->session, MESH_COUNTER_HOPS, head->turn)
            : head->hops;

    mesh_control_grant(&head->extra_hops, control->hops,
                       control->limits->max_chain_events, hops);
    mesh_control_grant(&head->extra_calls, control->calls,
                       control->limits->max_agent_calls, head->calls);

    if (control->tokens != 0) {
        mesh_budget_grant(&scene->session, control->limits, control->tokens);
    }

    if (head->cause != MESH_OK
        && (control->item == 0 || head->cause == control->cause
            || (head->cause == MESH_OVERDUE && control->pardons)))
    {
        mesh_event_add(&scene->events, MESH_EVENT_RESUMED, action);
        head->cause = MESH_OK;
    }

    head->updated = scene->now.wall;
    head->controls++;

    scene->changed = true;
}


static void
mesh_control_halt(mesh_scene_t *scene, mesh_event_t *about, mesh_code_t cause)
{
    unsigned before = scene->session.head.cause;

    /* or a reviewer's approval would lift what an operator has ordered */

    if (before == MESH_OK
        || (cause == MESH_OPERATOR && mesh_control_is_pause(before)))
    {
        about->head.code = (uint8_t) cause;

        mesh_session_halt(&scene->session, cause, scene->now.wall);
        mesh_event_add(&scene->events, MESH_EVENT_HALTED, about);
        scene->changed = true;
    }
}


void
mesh_control_apply(const mesh_control_t *control, mesh_scene_t *scene)
{
    mesh_event_t *action;

    mesh_event_t about = {
        .session = control->session,
        .actor = control->actor,
        .detail = control->reason,
        .item = control->item,
    };

    if (control->action == MESH_EVENT_HALTED) {
        mesh_control_halt(scene, &about, control->cause);
        return;
    }

    if (control->agent != NULL) {
        about.agent = control->agent->name;
        about.rule = control->agent->breaker->name;
        about.key = mesh_bytes_of(control->agent->breaker->key);
    }

    action = mesh_event_add(&scene->events, control->action, &about);
    about.head.code = MESH_OPERATOR;

    switch (control->action) {

    case MESH_EVENT_ADMIN_HALT:
        mesh_control_halt(scene, &about, MESH_OPERATOR);
        break;

    case MESH_EVENT_ADMIN_RESUME:
        mesh_control_resume(control, scene, action);
        break;

    case MESH_EVENT_ADMIN_OPEN:
        if (!scene->breaker.forced) {
            mesh_event_add(&scene->events, MESH_EVENT_BREAKER_OPENED, &about);
        }

        mesh_breaker_force(&scene->breaker, scene->now.mono);
        break;

    default:
        if (scene->breaker.open) {
            mesh_event_add(&scene->events, MESH_EVENT_BREAKER_CLOSED, &about);
        }

        mesh_breaker_reset(&scene->breaker);
    }
}
