/*
 * Completion scripts for bash, zsh and fish.  They hold all that they offer,
 * and so never run meshctl or reach a gateway.
 */

#ifndef MESH_CLI_COMPLETE_H
#define MESH_CLI_COMPLETE_H


#include "cli/cli.h"


mesh_exit_t mesh_complete_run(const mesh_cli_t *cli);


#endif /* MESH_CLI_COMPLETE_H */
