/*
 * Putting another handoff in a request, in place of its own.
 */

#ifndef MESH_WIRE_CORRECT_H
#define MESH_WIRE_CORRECT_H


#include "wire/protocol.h"


/*
 * Writes "body" with the JSON "handoff" where its own lies, below "root".
 * "protocol" is NULL for plain HTTP; else "envelope" was opened on that body.
 * Returns false if the body has no place for it: an envelope takes only an
 * object, and a call of a tool cannot become one of another.
 */
bool mesh_correct_body(const mesh_protocol_t *protocol,
                       const mesh_envelope_t *envelope, mesh_str_t root,
                       mesh_str_t body, mesh_str_t handoff, mesh_buf_t *out);


#endif /* MESH_WIRE_CORRECT_H */
