/*
 * The meter's counters and histograms, as metrics; private to this folder.
 */

#ifndef MESH_API_SERIES_H
#define MESH_API_SERIES_H


#include "api/admin.h"


/* Adds them to the reply; false if memory ran out. */
bool mesh_series_write(mesh_admin_t *admin, const mesh_meter_t *meter);


#endif /* MESH_API_SERIES_H */
