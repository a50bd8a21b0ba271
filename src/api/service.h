/*
 * The agents' API.  A request is routed, and its caller is identified; the
 * shell then does what the route stands for, and has the reply written.
 */

#ifndef MESH_API_SERVICE_H
#define MESH_API_SERVICE_H


#include "policy/policy.h"
#include "wire/context.h"


#define MESH_SERVICE_BODY_MAX 65536


typedef enum {
    MESH_SERVICE_HEARTBEAT = 0,

    MESH_SERVICE_ROUTES
} mesh_service_route_t;

typedef struct {
    /* Set by the caller, in a zeroed one. */
    const mesh_policy_t  *policy;
    mesh_str_t            method;
    mesh_str_t            path; /* decoded, with the location's prefix */
    mesh_str_t            body;
    bool                  oversize; /* the body was not read */
    const mesh_context_t *context;  /* if it sent one that is genuine */
    bool                  forged;
    bool                  expired;
    bool                  verified; /* mesh_caller is set */
    mesh_str_t            caller;

    mesh_service_route_t route;
    const mesh_agent_t  *agent; /* that is asking */

    unsigned    status; /* 0 until there is a reply */
    const char *allow;
    mesh_buf_t  reply; /* the caller frees it */
} mesh_service_t;


/* Returns false if that settles the reply already. */
bool mesh_service_parse(mesh_service_t *service);

void mesh_service_answer(mesh_service_t *service);


#endif /* MESH_API_SERVICE_H */
