/*
 * How runs, rollbacks and learned routes look to a person.
 */

#ifndef MESH_CLI_PROGRESS_H
#define MESH_CLI_PROGRESS_H


#include "cli/cli.h"


void mesh_progress_runs(mesh_buf_t *out, const json_t *list);
void mesh_progress_run(mesh_buf_t *out, const json_t *run);
void mesh_progress_rollback(mesh_buf_t *out, const json_t *rollback);
void mesh_progress_routes(mesh_buf_t *out, const json_t *list);
void mesh_progress_reset(mesh_buf_t *out, const json_t *reset);

/* The table of a session's "compensations"; nothing if it has none. */
void mesh_progress_compensations(mesh_buf_t *out, const json_t *session);


#endif /* MESH_CLI_PROGRESS_H */
