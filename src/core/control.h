/*
 * An operator's actions on a session or a breaker.
 */

#ifndef MESH_CORE_CONTROL_H
#define MESH_CORE_CONTROL_H


#include "core/admit.h"


typedef struct {
    mesh_event_type_t    action; /* one of MESH_EVENT_ADMIN_*, or HALTED */
    mesh_str_t           actor;
    mesh_str_t           reason;
    mesh_str_t           session; /* to halt or resume */
    const mesh_agent_t  *agent;   /* whose breaker to open or reset */
    const mesh_limits_t *limits;
    uint32_t             hops; /* that a resume grants */
    uint32_t             calls;
    uint32_t             tokens;

    /* An item of the inbox halts for this cause, and lifts no other's halt. */
    uint32_t    item;
    mesh_code_t cause;
    bool        pardons; /* its resume lifts an Overdue halt too */
} mesh_control_t;


/* These halts ask a person to look, where the others are meant to stop it. */
static inline bool
mesh_control_is_pause(unsigned cause)
{
    return cause == MESH_HANDOVER || cause == MESH_OVERDUE
           || cause == MESH_MODEL_ADVICE;
}

/* For an action on a session, the scene must have one. */
void mesh_control_apply(const mesh_control_t *control, mesh_scene_t *scene);


#endif /* MESH_CORE_CONTROL_H */
