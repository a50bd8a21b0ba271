/*
 * Request paths that nginx and an agent might read differently.
 */

#ifndef MESH_WIRE_PATH_H
#define MESH_WIRE_PATH_H


#include "base/str.h"


/*
 * Whether a target's path means the same however it is read.  The agent may get
 * it as it was sent, or decoded once more than nginx does.
 */
bool mesh_path_is_plain(mesh_str_t target);


#endif /* MESH_WIRE_PATH_H */
