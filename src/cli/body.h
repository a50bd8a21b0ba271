/*
 * The JSON that a command line gives: the body of an action, made of its
 * options.  Both functions say what is wrong before they fail.
 */

#ifndef MESH_CLI_BODY_H
#define MESH_CLI_BODY_H


#include "cli/cli.h"


/* Appends "source" itself, or the file "@FILE", or standard input for "-". */
bool mesh_body_read(mesh_buf_t *json, const char *source);

mesh_exit_t mesh_body_make(mesh_buf_t *body, const mesh_cli_t *cli);


#endif /* MESH_CLI_BODY_H */
