/*
 * A mesh as a drawing in Mermaid or DOT: that of a file, or of the gateway.
 */

#ifndef MESH_CLI_GRAPH_H
#define MESH_CLI_GRAPH_H


#include "cli/cli.h"


mesh_exit_t mesh_graph_run(const mesh_cli_t *cli);


#endif /* MESH_CLI_GRAPH_H */
