/*
 * The help, for a terminal.
 */

#ifndef MESH_CLI_HELP_H
#define MESH_CLI_HELP_H


#include "cli/cli.h"


/* Of one command, or of them all if it is NULL. */
bool mesh_help_print(const mesh_command_t *command, FILE *file);

mesh_exit_t mesh_help_run(const mesh_cli_t *cli);


#endif /* MESH_CLI_HELP_H */
