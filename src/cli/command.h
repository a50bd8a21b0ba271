/*
 * The table of commands.  Adjacent rows of one name are the forms of one
 * command, and differ in how many operands they take.  The first of them stands
 * for the command.
 */

#ifndef MESH_CLI_COMMAND_H
#define MESH_CLI_COMMAND_H


#include "cli/cli.h"


#define MESH_COMMAND_ALWAYS (MESH_TAKES(HELP) | MESH_TAKES(VERSION))

#define MESH_COMMAND_GATEWAY                                                   \
    (MESH_TAKES(URL) | MESH_TAKES(GATEWAY) | MESH_TAKES(TOKEN_FILE)            \
     | MESH_TAKES(CACERT) | MESH_TAKES(TIMEOUT))

#define MESH_COMMAND_REMOTE (MESH_COMMAND_GATEWAY | MESH_TAKES(JSON))


/* It ends with a row that has no name. */
extern const mesh_command_t mesh_command_table[];


/* Both return NULL if there is no such command, and the second says so. */
const mesh_command_t *mesh_command_lookup(const char *name);
const mesh_command_t *mesh_command_find(const char *name);

/* The row that follows the command's last form. */
const mesh_command_t *mesh_command_next(const mesh_command_t *command);

/* The form that takes that many operands, or else the first. */
const mesh_command_t *mesh_command_form(const mesh_command_t *command,
                                        size_t                noperands);

/* The options that any of its forms takes. */
uint64_t mesh_command_options(const mesh_command_t *command);

/* How many operands a form takes. */
size_t mesh_command_arity(const mesh_command_t *form);


#endif /* MESH_CLI_COMMAND_H */
