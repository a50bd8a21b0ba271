/*
 * Compiles one caller's edges into routes: one for each agent that an edge
 * names, and one for all the others, so "*" costs the same in any mesh.
 */

#ifndef MESH_POLICY_ROUTE_H
#define MESH_POLICY_ROUTE_H


#include "policy/load.h"


/*
 * Sorts the drafts by target.  Also gives each edge its key, of which "seed" is
 * the caller's part.
 */
void mesh_route_build(mesh_load_t *ld, const mesh_edges_draft_t *edges,
                      uint64_t seed, mesh_routes_t *routes);


#endif /* MESH_POLICY_ROUTE_H */
