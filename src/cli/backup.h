/*
 * A copy of a store that may be in use.  It is made in a folder beside its
 * destination, which takes that name once it is whole and on disk.
 */

#ifndef MESH_CLI_BACKUP_H
#define MESH_CLI_BACKUP_H


#include "cli/cli.h"


mesh_exit_t mesh_backup_run(const mesh_cli_t *cli);


#endif /* MESH_CLI_BACKUP_H */
