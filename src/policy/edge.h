/*
 * Edges: the items of "can_call" and of "entry_points".
 */

#ifndef MESH_POLICY_EDGE_H
#define MESH_POLICY_EDGE_H


#include "policy/load.h"


/* Into a mesh_edges_draft_t. */
void mesh_edge_read_calls(mesh_load_t *ld, const mesh_pair_t *pair,
                          void *field);
void mesh_edge_read_entries(mesh_load_t *ld, const mesh_pair_t *pair,
                            void *field);

/* Into a mesh_text_t. */
void mesh_edge_read_target(mesh_load_t *ld, const mesh_pair_t *pair,
                           void *field);
void mesh_edge_read_entry_target(mesh_load_t *ld, const mesh_pair_t *pair,
                                 void *field);
void mesh_edge_read_condition(mesh_load_t *ld, const mesh_pair_t *pair,
                              void *field);

/*
 * Compiles a condition by itself, so that one on no route is checked as well.
 * Returns it as written, or nothing if it always holds or is bad.
 */
mesh_str_t mesh_edge_check_condition(mesh_load_t       *ld,
                                     const mesh_text_t *condition);

/* Turns the drafts into edges and routes, once every agent is known. */
void mesh_edge_link(mesh_load_t *ld);


#endif /* MESH_POLICY_EDGE_H */
