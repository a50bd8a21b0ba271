/*
 * A worker's exporter: it keeps spans in a fixed ring of batches, and sends
 * those to the connection "otlp", one at a time.
 */

#ifndef NGX_MESH_EXPORT_H
#define NGX_MESH_EXPORT_H


#include "nginx/module.h"


/* Writes one span.  It may be asked again, with more room. */
typedef void (*ngx_mesh_export_write_pt)(mesh_buf_t *out, const void *data);


/* Whether there is such a connection. */
extern ngx_flag_t ngx_mesh_exporting;


ngx_int_t ngx_mesh_export_init_worker(ngx_cycle_t          *cycle,
                                      ngx_mesh_main_conf_t *mmcf);

/* Announces a span, which must then be added: a leaving worker waits for it. */
void ngx_mesh_export_expect(void);

/* Never sends from within.  A span that finds no room is counted. */
void ngx_mesh_export_add(ngx_mesh_export_write_pt write, const void *data);

/* Has the carriers leave, once the last spans have had their chance. */
void ngx_mesh_export_leave(void);

/* Counts what is left as dropped. */
void ngx_mesh_export_stop(void);


#endif /* NGX_MESH_EXPORT_H */
