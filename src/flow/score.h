/*
 * The inbox's statistics, by rule and by week.
 */

#ifndef MESH_FLOW_SCORE_H
#define MESH_FLOW_SCORE_H


#include "flow/item.h"


/* Each is told of an item once that has happened to it. */
void mesh_score_opened(mesh_flow_t *flow, const mesh_item_t *item);
void mesh_score_decided(mesh_flow_t *flow, const mesh_item_t *item);
void mesh_score_missed(mesh_flow_t *flow, const mesh_item_t *item);


#endif /* MESH_FLOW_SCORE_H */
