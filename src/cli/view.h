/*
 * How each reply of the admin API looks to a person.
 */

#ifndef MESH_CLI_VIEW_H
#define MESH_CLI_VIEW_H


#include "cli/cli.h"


void mesh_view_status(mesh_buf_t *out, const json_t *status);
void mesh_view_mesh(mesh_buf_t *out, const json_t *mesh);
void mesh_view_traffic(mesh_buf_t *out, const json_t *traffic);
void mesh_view_agent(mesh_buf_t *out, const json_t *agent);
void mesh_view_agents(mesh_buf_t *out, const json_t *list);
void mesh_view_session(mesh_buf_t *out, const json_t *session);
void mesh_view_session_tree(mesh_buf_t *out, const json_t *session);
void mesh_view_sessions(mesh_buf_t *out, const json_t *list);
void mesh_view_event(mesh_buf_t *out, const json_t *event);
void mesh_view_events(mesh_buf_t *out, const json_t *list);
void mesh_view_letters(mesh_buf_t *out, const json_t *list);
void mesh_view_groups(mesh_buf_t *out, const json_t *list);
void mesh_view_letter(mesh_buf_t *out, const json_t *letter);
void mesh_view_letter_whole(mesh_buf_t *out, const json_t *letter);
void mesh_view_tally(mesh_buf_t *out, const json_t *tally);
void mesh_view_rerun(mesh_buf_t *out, const json_t *rerun);

/* The table of an object's "tree" of calls. */
void mesh_view_tree(mesh_buf_t *out, const json_t *object);

/* An empty list keeps its heading, so that silence never passes for one. */
void mesh_view_list(mesh_buf_t *out, const char *heading, const char *format,
                    const json_t *list);


#endif /* MESH_CLI_VIEW_H */
