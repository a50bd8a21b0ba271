/*
 * The kinds of command that mirror a route of the admin API.  Each prints the
 * reply through the command's view, or as JSON.
 */

#ifndef MESH_CLI_REMOTE_H
#define MESH_CLI_REMOTE_H


#include "cli/cli.h"


mesh_exit_t mesh_remote_get(const mesh_cli_t *cli);
mesh_exit_t mesh_remote_post(const mesh_cli_t *cli);

/* Follows the cursors up to --limit, and joins the pages into one. */
mesh_exit_t mesh_remote_list(const mesh_cli_t *cli);

/* These fail if the call that they have the gateway make does. */
mesh_exit_t mesh_remote_replay(const mesh_cli_t *cli);
mesh_exit_t mesh_remote_rerun(const mesh_cli_t *cli);

/* Acts on the letters that match for as long as there are more, and adds up. */
mesh_exit_t mesh_remote_bulk(const mesh_cli_t *cli);


#endif /* MESH_CLI_REMOTE_H */
