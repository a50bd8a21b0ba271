/*
 * Every key of a mesh file: one table for each kind of block.
 */

#ifndef MESH_POLICY_KEYS_H
#define MESH_POLICY_KEYS_H


#include "policy/block.h"


extern const mesh_block_t mesh_keys_file;  /* into a mesh_file_draft_t */
extern const mesh_block_t mesh_keys_agent; /* into a mesh_agent_draft_t */
extern const mesh_block_t mesh_keys_edge;  /* into a mesh_edge_draft_t */
extern const mesh_block_t mesh_keys_entry; /* into a mesh_edge_draft_t */
extern const mesh_block_t mesh_keys_fallback;
extern const mesh_block_t mesh_keys_healing;
extern const mesh_block_t mesh_keys_target; /* into a mesh_target_draft_t */


#endif /* MESH_POLICY_KEYS_H */
