#include "core/budget.h"


uint32_t
mesh_budget_spent(const mesh_session_t *session)
{
    return mesh_session_count(session, MESH_BUDGET_SPENT, 0);
}


uint32_t
mesh_budget_granted(const mesh_session_t *session)
{
    return mesh_session_count(session, MESH_BUDGET_GRANTED, 0);
}


void
mesh_budget_charge(mesh_session_t *session, uint32_t tokens)
{
    mesh_session_set(session, MESH_BUDGET_SPENT, 0,
                     mesh_budget_add(mesh_budget_spent(session), tokens));
}


/* A grant counts from what is spent, as the budget was most likely overrun. */

void
mesh_budget_grant(mesh_session_t *session, const mesh_limits_t *limits,
                  uint32_t more)
{
    uint32_t spent, over;

    spent = mesh_budget_spent(session);
    over = spent > limits->token_budget ? spent - limits->token_budget : 0;

    mesh_session_set(
        session, MESH_BUDGET_GRANTED, 0,
        mesh_budget_add(mesh_max(mesh_budget_granted(session), over), more));
}


uint32_t
mesh_budget_left(const mesh_session_t *session, const mesh_limits_t *limits)
{
    uint32_t total, spent;

    if (limits->token_budget == 0) {
        return MESH_UNLIMITED;
    }

    total = mesh_budget_add(limits->token_budget, mesh_budget_granted(session));
    total = mesh_min(total, MESH_UNLIMITED - 1);
    spent = mesh_budget_spent(session);

    return total > spent ? total - spent : 0;
}


uint32_t
mesh_budget_share(const mesh_limits_t *limits, const mesh_purse_t *parent,
                  uint32_t left)
{
    if (left == MESH_UNLIMITED || limits->child_budget_share >= 1) {
        return MESH_UNLIMITED;
    }

    if (parent != NULL && parent->allowance != MESH_UNLIMITED) {
        left = parent->allowance > parent->spent
                   ? mesh_min(left, parent->allowance - parent->spent)
                   : 0;
    }

    return left ? mesh_max((uint32_t) (left * limits->child_budget_share), 1)
                : 0;
}
