/*
 * The console's files.  tools/embed makes the table from src/console.
 */

#ifndef MESH_API_ASSETS_H
#define MESH_API_ASSETS_H


#include "base/str.h"


typedef struct {
    const char *path; /* below the location's prefix; the page's is empty */
    const char *type;
    const char *etag;
    mesh_str_t  body;
} mesh_asset_t;


/* The last one has no path. */
extern const mesh_asset_t mesh_assets[];


#endif /* MESH_API_ASSETS_H */
