/*
 * Rewriting one part of a body.  The rest stays as it is written, so that no
 * number loses a digit.  A "place" lies inside the body, and may be empty.
 */

#ifndef MESH_WIRE_SPLICE_H
#define MESH_WIRE_SPLICE_H


#include "base/buf.h"


void mesh_splice_before(mesh_str_t body, mesh_str_t place, mesh_buf_t *out);
void mesh_splice_after(mesh_str_t body, mesh_str_t place, mesh_buf_t *out);

/* The whole body, with "text" in that place. */
void mesh_splice_replace(mesh_str_t body, mesh_str_t place, mesh_str_t text,
                         mesh_buf_t *out);

/*
 * Writes the members of a validated object, but for those of that name, with
 * commas between them.  Returns whether it wrote any.
 */
bool mesh_splice_others(mesh_str_t members, const char *name, mesh_buf_t *out);


#endif /* MESH_WIRE_SPLICE_H */
