/*
 * The commands that need no gateway.  They run the module's own loader and
 * evaluator, so they cannot disagree with it.
 */

#ifndef MESH_CLI_LOCAL_H
#define MESH_CLI_LOCAL_H


#include "cli/cli.h"
#include "policy/policy.h"


/* Prints the file's errors and warnings; NULL if there is an error. */
mesh_policy_t *mesh_local_load(const char *path);

mesh_exit_t mesh_local_check(const mesh_cli_t *cli);
mesh_exit_t mesh_local_eval(const mesh_cli_t *cli);


#endif /* MESH_CLI_LOCAL_H */
