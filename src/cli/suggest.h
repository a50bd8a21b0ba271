/*
 * A starting mesh file, from the traffic that the gateway has seen.
 */

#ifndef MESH_CLI_SUGGEST_H
#define MESH_CLI_SUGGEST_H


#include "cli/cli.h"


mesh_exit_t mesh_suggest_run(const mesh_cli_t *cli);


#endif /* MESH_CLI_SUGGEST_H */
