/*
 * Requests that are no calls: open to all, and neither counted nor judged.
 */

#ifndef MESH_CORE_FREE_H
#define MESH_CORE_FREE_H


#include "policy/policy.h"


typedef struct {
    mesh_str_t method;
    mesh_str_t target;   /* as it was sent */
    mesh_str_t path;     /* normalized, and perhaps rewritten */
    mesh_str_t location; /* the prefix that it came in under */
} mesh_free_request_t;


bool mesh_free_allows(const mesh_agent_t        *agent,
                      const mesh_free_request_t *request);


#endif /* MESH_CORE_FREE_H */
