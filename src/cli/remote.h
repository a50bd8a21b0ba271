/*
 * The kinds of command that mirror a route of the admin API.  Each prints the
 * reply through the command's view, or as JSON.
 */

#ifndef MESH_CLI_REMOTE_H
#define MESH_CLI_REMOTE_H


#include "cli/exchange.h"


#define MESH_REMOTE_LIMIT 1000 /* of a list, without --limit */


typedef json_t *(*mesh_remote_fetch_pt)(mesh_exchange_t *exchange);
typedef mesh_exit_t (*mesh_remote_verdict_pt)(const json_t *reply);


/* Through the command's view, or as JSON. */
bool mesh_remote_print(const mesh_cli_t *cli, const json_t *reply);

/* Prints what "fetch" gets.  A "verdict" on that may still fail the command. */
mesh_exit_t mesh_remote_run(const mesh_cli_t *cli, mesh_remote_fetch_pt fetch,
                            mesh_remote_verdict_pt verdict);

/* Names a list's cursor on standard error, unless it is NULL. */
void mesh_remote_say_more(const char *next);

mesh_exit_t mesh_remote_get(const mesh_cli_t *cli);
mesh_exit_t mesh_remote_post(const mesh_cli_t *cli);

/* Follows the cursors up to --limit, and joins the pages into one. */
mesh_exit_t mesh_remote_list(const mesh_cli_t *cli);

/* These fail if the call that they have the gateway make does. */
mesh_exit_t mesh_remote_replay(const mesh_cli_t *cli);
mesh_exit_t mesh_remote_rerun(const mesh_cli_t *cli);

/* It fails if a cluster's gateway was not reached. */
mesh_exit_t mesh_remote_rollback(const mesh_cli_t *cli);

/* Acts on the letters that match for as long as there are more, and adds up. */
mesh_exit_t mesh_remote_bulk(const mesh_cli_t *cli);

/* Resets the learned routes that match. */
mesh_exit_t mesh_remote_forget(const mesh_cli_t *cli);


#endif /* MESH_CLI_REMOTE_H */
