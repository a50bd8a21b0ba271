/*
 * Credentials among headers and query parameters, told by their names.
 */

#ifndef MESH_WIRE_CREDENTIAL_H
#define MESH_WIRE_CREDENTIAL_H


#include "base/buf.h"


bool mesh_credential_is(mesh_str_t name);

/* Writes a query string without its credentials. */
void mesh_credential_strip_query(mesh_str_t query, mesh_buf_t *out);

/* Both overwrite with asterisks wherever a text quotes a credential. */
void mesh_credential_scrub(char *text, size_t len, mesh_str_t value);
void mesh_credential_scrub_query(char *text, size_t len, mesh_str_t query);


#endif /* MESH_WIRE_CREDENTIAL_H */
