/*
 * Token budgets: a session's, and the share of it that a call and the calls
 * below it may spend.  Tokens are known only afterwards, so both can be
 * overrun.
 */

#ifndef MESH_CORE_BUDGET_H
#define MESH_CORE_BUDGET_H


#include "core/session.h"
#include "policy/policy.h"


/* The keys of a session's two counters.  Stores keep them. */
#define MESH_BUDGET_SPENT   UINT64_C(0x544f4b454e53)
#define MESH_BUDGET_GRANTED UINT64_C(0x4752414e54)


/* Of a call in flight. */
typedef struct {
    uint32_t allowance; /* MESH_UNLIMITED if only the session's budget binds */
    uint32_t spent;     /* by it, and by its calls that have ended */
    uint32_t own;
} mesh_purse_t;


static inline uint32_t
mesh_budget_add(uint32_t a, uint32_t b)
{
    return a + mesh_min(b, UINT32_MAX - a);
}

uint32_t mesh_budget_spent(const mesh_session_t *session);
uint32_t mesh_budget_granted(const mesh_session_t *session);

/* Each may add a counter to the session. */
void mesh_budget_charge(mesh_session_t *session, uint32_t tokens);
void mesh_budget_grant(mesh_session_t *session, const mesh_limits_t *limits,
                       uint32_t more);

/* What the session has left; MESH_UNLIMITED if it has no budget. */
uint32_t mesh_budget_left(const mesh_session_t *session,
                          const mesh_limits_t  *limits);

/* The allowance of a hop, when the session has "left"; "parent" may be NULL. */
uint32_t mesh_budget_share(const mesh_limits_t *limits,
                           const mesh_purse_t *parent, uint32_t left);


#endif /* MESH_CORE_BUDGET_H */
