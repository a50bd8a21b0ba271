/*
 * Following the audit trail, across broken connections.
 */

#ifndef MESH_CLI_TAIL_H
#define MESH_CLI_TAIL_H


#include "cli/cli.h"


mesh_exit_t mesh_tail_run(const mesh_cli_t *cli);


#endif /* MESH_CLI_TAIL_H */
