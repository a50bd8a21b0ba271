/*
 * The man page, which the build saves as meshctl.1.
 */

#ifndef MESH_CLI_MANUAL_H
#define MESH_CLI_MANUAL_H


#include "cli/cli.h"


mesh_exit_t mesh_manual_run(const mesh_cli_t *cli);


#endif /* MESH_CLI_MANUAL_H */
