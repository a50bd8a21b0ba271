/*
 * Undoing a reply's Content-Encoding, in order to look into it.
 */

#ifndef MESH_WIRE_INFLATE_H
#define MESH_WIRE_INFLATE_H


#include "base/buf.h"


/*
 * Appends the decoded body.  Returns false, having added nothing, if the
 * encoding is neither gzip nor deflate, if the body is damaged, or if it would
 * pass "max" bytes.
 */
bool mesh_inflate_body(mesh_str_t encoding, mesh_str_t body, size_t max,
                       mesh_buf_t *out);


#endif /* MESH_WIRE_INFLATE_H */
