/*
 * Held calls, which wait for a decision that any worker may take.  A worker
 * that has some looks at a counter in the zone, and when that has risen asks
 * the store about them all at once.
 */

#ifndef NGX_MESH_HOLD_H
#define NGX_MESH_HOLD_H


#include "nginx/park.h"


typedef struct {
    ngx_queue_t      queue;
    ngx_mesh_park_t *park; /* NULL unless it is held */
    uint32_t         item;
    uint32_t         seen;    /* that counter, before the item was last read */
    ngx_flag_t       decided; /* else its time is up */
} ngx_mesh_hold_t;


void ngx_mesh_hold_init_worker(ngx_cycle_t *cycle, ngx_mesh_main_conf_t *mmcf);

/* Parks the call until its item is decided, "most" at the longest. */
void ngx_mesh_hold_begin(ngx_mesh_hold_t *hold, ngx_mesh_park_t *park,
                         ngx_msec_t most);
void ngx_mesh_hold_end(ngx_mesh_hold_t *hold);

/* The worker is leaving: its calls are held for a moment longer. */
void ngx_mesh_hold_leave(void);


#endif /* NGX_MESH_HOLD_H */
