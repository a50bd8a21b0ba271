/*
 * The operators' API.  A request is parsed; its action, if it has one, is taken
 * on the shared state; and then it is answered from the store, on any thread.
 * It owns copies of all that it reads, the policy aside.
 */

#ifndef MESH_API_ADMIN_H
#define MESH_API_ADMIN_H


#include "core/control.h"
#include "state/state.h"
#include "store/query.h"


#define MESH_ADMIN_BODY_MAX 65536


typedef struct mesh_admin_route_s mesh_admin_route_t;

typedef struct {
    mesh_str_t method;
    mesh_str_t path;  /* decoded, from "v1/" on */
    mesh_str_t query; /* as sent */
    mesh_str_t body;
    mesh_str_t actor;
} mesh_admin_request_t;

typedef struct {
    mesh_tally_t   tally;
    mesh_breaker_t breaker;
} mesh_admin_agent_t;

/* What was copied from the zone. */
typedef struct {
    mesh_census_t       census;
    mesh_health_t       health;
    int                 error;
    uint64_t            ring;
    uint64_t            ring_bytes;
    uint64_t            max_ring_bytes;
    mesh_admin_agent_t *agents; /* one for each of the page */
} mesh_admin_live_t;

typedef struct {
    /* Set by the caller, in a zeroed one. */
    const mesh_policy_t *policy;
    const char          *nginx; /* its version */
    mesh_lifetime_t      lifetime;
    mesh_now_t           now;

    mesh_arena_t              arena;
    const mesh_admin_route_t *route;
    mesh_str_t                name; /* in the path */
    const mesh_agent_t       *agent;
    bool                      acts;
    mesh_control_t            control;
    size_t                    limit;
    mesh_query_t      query; /* its "after" and order serve every list */
    mesh_str_t        state;
    mesh_code_t       cause;
    mesh_admin_live_t live;
    bool              exhausted; /* of memory */

    unsigned    status; /* 0 until there is a reply */
    const char *allow;
    mesh_buf_t  reply;
} mesh_admin_t;


/* Returns false if that settles the reply already. */
bool mesh_admin_parse(mesh_admin_t *admin, const mesh_admin_request_t *request);

/* Copies what the reply needs; the caller holds the zone's lock. */
void mesh_admin_observe(mesh_admin_t *admin, mesh_state_t *state);

/* "txn" may have failed already: some routes answer without a store. */
void mesh_admin_answer(mesh_admin_t *admin, mesh_txn_t *txn);

/* Makes the reply a problem, and returns false. */
bool mesh_admin_refuse(mesh_admin_t *admin, unsigned status, const char *fmt,
                       ...) __attribute__((format(printf, 3, 4)));

void mesh_admin_free(mesh_admin_t *admin);


#endif /* MESH_API_ADMIN_H */
