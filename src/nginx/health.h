/*
 * The timers that watch agents and heal them.  Every worker has them all, and
 * the shared state gives each probe and each round to one.
 */

#ifndef NGX_MESH_HEALTH_H
#define NGX_MESH_HEALTH_H


#include "nginx/module.h"


ngx_int_t ngx_mesh_health_init_worker(ngx_cycle_t          *cycle,
                                      ngx_mesh_main_conf_t *mmcf);

/* A heartbeat of an agent that is watched. */
void ngx_mesh_health_beat(const mesh_agent_t *agent);

/* Follows an operator's action: a reset also ends a diversion. */
void ngx_mesh_health_obey(const mesh_control_t *control);


#endif /* NGX_MESH_HEALTH_H */
