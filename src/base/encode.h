/*
 * Bytes as text: lower-case hex, and base64url without padding.  Output is not
 * NUL-terminated.
 */

#ifndef MESH_BASE_ENCODE_H
#define MESH_BASE_ENCODE_H


#include "base/str.h"


#define MESH_HEX64_LEN 16

#define mesh_encode_base64_len(len) ((4 * (len) + 2) / 3)


/* Each returns the end of what it wrote. */
char *mesh_encode_hex(char *out, const void *data, size_t len);
char *mesh_encode_hex64(char *out, uint64_t value);
char *mesh_encode_base64(char *out, const void *data, size_t len);

/* "text" must be exactly "len" bytes' worth of lower-case hex. */
bool mesh_encode_read_hex(mesh_str_t text, void *out, size_t len);

/*
 * Returns the decoded length, or 0 if it would pass "size" or "text" is not
 * what the encoder writes: no two texts decode to the same bytes.
 */
size_t mesh_encode_read_base64(mesh_str_t text, void *out, size_t size);


#endif /* MESH_BASE_ENCODE_H */
