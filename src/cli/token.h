/*
 * The operator's token, which no message ever quotes.
 */

#ifndef MESH_CLI_TOKEN_H
#define MESH_CLI_TOKEN_H


#include "base/buf.h"


/*
 * Adds the token in the file, or if "path" is NULL the one in MESH_TOKEN, or
 * else nothing.  Says why before it returns false.
 */
bool mesh_token_read(mesh_buf_t *token, const char *path);


#endif /* MESH_CLI_TOKEN_H */
