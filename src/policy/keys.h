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

/* keys_people.c */
extern const mesh_block_t mesh_keys_review;      /* a mesh_review_draft_t */
extern const mesh_block_t mesh_keys_agent_rules; /* a mesh_rules_draft_t */

/* These read into a mesh_file_draft_t. */
extern const mesh_block_t mesh_keys_sla;
extern const mesh_block_t mesh_keys_deadline; /* but this: a mesh_span_t */
extern const mesh_block_t mesh_keys_auto_escalate;
extern const mesh_block_t mesh_keys_input_rules;
extern const mesh_block_t mesh_keys_pause_rules;
extern const mesh_block_t mesh_keys_timeout_rules;
extern const mesh_block_t mesh_keys_responses;

/* keys_routing.c; likewise */
extern const mesh_block_t mesh_keys_routing;
extern const mesh_block_t mesh_keys_advice;


#endif /* MESH_POLICY_KEYS_H */
