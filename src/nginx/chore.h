/*
 * Doing the inbox's chores: delivering approved calls, and halting and resuming
 * sessions.
 */

#ifndef NGX_MESH_CHORE_H
#define NGX_MESH_CHORE_H


#include "nginx/module.h"

#include "flow/chore.h"


/* Appends "more" to a list.  Any thread may do it. */
void ngx_mesh_chore_join(mesh_chore_t **list, mesh_chore_t *more);

/* Takes over the list, and reports each to the writer, whatever happens. */
void ngx_mesh_chore_start(ngx_mesh_main_conf_t *mmcf, mesh_chore_t *chores);


#endif /* NGX_MESH_CHORE_H */
