/*
 * The routes of the agents' API that begin a run, or wait for one: dispatch,
 * entry, and a run's ticket.  Like a service, a launch owns all that it reads.
 */

#ifndef MESH_API_LAUNCH_H
#define MESH_API_LAUNCH_H


#include "api/service.h"
#include "core/admit.h"
#include "flow/run.h"


#define MESH_LAUNCH_WHY 256


typedef struct {
    mesh_service_t api; /* its policy, keyring, route and time; its reply */

    /* What is asked for. */
    const mesh_edge_t  *entry;  /* NULL unless it names an entry point */
    const mesh_agent_t *target; /* of any entry */
    mesh_msec_t         began;
    mesh_msec_t         wait;
    bool                advice; /* it waits for the model too */

    mesh_run_draft_t draft;
    bool             passing; /* its key may serve for other bodies too */
    bool             unmet;   /* its entry point's condition does not hold */
    char             why[MESH_LAUNCH_WHY];
    size_t           why_len;
    mesh_likeness_t  request; /* only in a cluster */
    mesh_code_t      refusal; /* of the run */
    uint32_t         id;

    /* Set before each look at the run. */
    bool overdue;
    bool leaving; /* the worker cannot wait any longer */

    /* Set by a look that leaves no reply. */
    uint64_t    call; /* tells it from a run of that number in a new store */
    uint64_t    mark;
    mesh_msec_t until; /* when to look again, if nothing changes; or 0 */

    /* Set by one that does. */
    mesh_str_t session;
    mesh_str_t correlation;
} mesh_launch_t;


/* Whether a request that has its route is one of these. */
bool mesh_launch_serves(mesh_service_route_t route, mesh_str_t name);

/* "name" ends the path.  Returns false if that settles the reply already. */
bool mesh_launch_parse(mesh_launch_t *launch, mesh_str_t name,
                       mesh_str_t query);

/* Tries the body on the entry point's condition.  It needs no store. */
void mesh_launch_vet(mesh_launch_t *launch);

/* Drafts the run, but for its body and key; false if memory runs out. */
bool mesh_launch_draft(mesh_launch_t *launch, const mesh_plan_t *plan,
                       const mesh_verdict_t *verdict);

/* In a cluster: completes its key, and digests its request. */
void mesh_launch_digest(mesh_launch_t *launch);

/* After that: sets "id" or "refusal", if it repeats a run of this store. */
void mesh_launch_recall(mesh_launch_t *launch, mesh_txn_t *txn);

/* It may be written again if it is not committed. */
void mesh_launch_begin(mesh_launch_t *launch, mesh_flow_t *flow);


/* results.c */

/* Replies, or says what to wait for. */
void mesh_results_look(mesh_launch_t *launch, mesh_txn_t *txn);

/* Whether a look would find no more than the one that gave this mark. */
bool mesh_results_is_current(mesh_txn_t *txn, uint64_t mark);


#endif /* MESH_API_LAUNCH_H */
