/*
 * Sending the steps of runs, and reporting how each has ended.
 */

#ifndef NGX_MESH_STAGE_H
#define NGX_MESH_STAGE_H


#include "nginx/effect.h"


ngx_int_t ngx_mesh_stage_start(ngx_mesh_main_conf_t *mmcf,
                               mesh_effect_t        *effect);


#endif /* NGX_MESH_STAGE_H */
