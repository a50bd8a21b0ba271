/*
 * Deals: a step's dealings with the cluster's server, as a worker has them.
 */

#ifndef NGX_MESH_DEAL_H
#define NGX_MESH_DEAL_H


#include "nginx/module.h"


typedef struct ngx_mesh_refresh_s ngx_mesh_refresh_t;

/* Without "fresh", the server had no say in time and the copies are stale. */
typedef void (*ngx_mesh_refresh_done_pt)(void *data, ngx_flag_t fresh);


/*
 * Brings the zone's copies up to date: that of a session, unless its id is
 * empty, and those of the breakers of "n" agents, which must last.  The store
 * has the session once the ring is committed.  "done" is called exactly once,
 * and never from within.  Returns NULL instead if the server is known to be
 * unreachable, or memory runs out.
 */
ngx_mesh_refresh_t *ngx_mesh_deal_refresh(mesh_str_t          session,
                                          const mesh_agent_t *agents, size_t n,
                                          ngx_mesh_refresh_done_pt done,
                                          void                    *data);

void ngx_mesh_deal_forget(ngx_mesh_refresh_t *refresh);


#endif /* NGX_MESH_DEAL_H */
