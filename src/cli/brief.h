/*
 * How the inbox looks to the person who is to decide.
 */

#ifndef MESH_CLI_BRIEF_H
#define MESH_CLI_BRIEF_H


#include "cli/cli.h"


void mesh_brief_items(mesh_buf_t *out, const json_t *list);
void mesh_brief_item(mesh_buf_t *out, const json_t *item);
void mesh_brief_package(mesh_buf_t *out, const json_t *item);
void mesh_brief_stats(mesh_buf_t *out, const json_t *stats);


#endif /* MESH_CLI_BRIEF_H */
