/*
 * The herald records news (state/news.h) that the step which made it never
 * heard of, as its reply was lost or its worker died.
 */

#ifndef NGX_MESH_HERALD_H
#define NGX_MESH_HERALD_H


#include "nginx/module.h"


/* With each heartbeat. */
void ngx_mesh_herald_look(ngx_mesh_main_conf_t *mmcf);

/* That news is in the ring.  It may be empty. */
void ngx_mesh_herald_told(mesh_str_t news);


#endif /* NGX_MESH_HERALD_H */
