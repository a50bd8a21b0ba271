/*
 * The meter's counters and histograms, by name and as metrics; private to this
 * folder.
 */

#ifndef MESH_API_SERIES_H
#define MESH_API_SERIES_H


#include "api/admin.h"


/* A series, with the names that the policy has for its keys. */
typedef struct {
    mesh_series_key_t    key;
    mesh_str_t           agent;
    mesh_str_t           caller;
    uint32_t             place;
    const mesh_series_t *series;
} mesh_series_row_t;


mesh_str_t mesh_series_mode(bool observed);

/* Fills "rows" with the counters, in the order given.  Returns how many. */
size_t mesh_series_counters(mesh_admin_t *admin,
                            int (*compare)(const void *, const void *),
                            mesh_buf_t *rows);

/* Adds them to the reply; false if memory ran out. */
bool mesh_series_write(mesh_admin_t *admin, const mesh_meter_t *meter);


#endif /* MESH_API_SERIES_H */
