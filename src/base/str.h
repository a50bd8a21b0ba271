/*
 * Slices: views of bytes that someone else owns.  A slice is not
 * NUL-terminated, and an empty one may have no data pointer.
 */

#ifndef MESH_BASE_STR_H
#define MESH_BASE_STR_H


#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>


typedef struct {
    size_t      len;
    const char *data;
} mesh_str_t;


/* clang-format off */
#define MESH_STR(literal) { sizeof(literal) - 1, literal }
/* clang-format on */

/* The arguments of a "%.*s" conversion. */
#define MESH_FMT(s) (int) (s).len, ((s).len ? (s).data : "")

#define mesh_bytes_of(object)                                                  \
    ((mesh_str_t){ sizeof(object), (const char *) &(object) })

#define mesh_countof(array) (sizeof(array) / sizeof((array)[0]))
#define mesh_min(a, b)      ((a) < (b) ? (a) : (b))
#define mesh_max(a, b)      ((a) > (b) ? (a) : (b))


static inline mesh_str_t
mesh_str(const char *s)
{
    return (mesh_str_t){ strlen(s), s };
}


static inline bool
mesh_str_eq(mesh_str_t a, mesh_str_t b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}


static inline bool
mesh_str_is(mesh_str_t s, const char *text)
{
    return mesh_str_eq(s, mesh_str(text));
}


/* Equality that ignores ASCII case. */
bool mesh_str_caseeq(mesh_str_t a, mesh_str_t b);

bool mesh_str_starts(mesh_str_t s, mesh_str_t prefix);
bool mesh_str_ends(mesh_str_t s, mesh_str_t suffix);

/* Drops spaces, tabs and line ends from both sides. */
mesh_str_t mesh_str_trim(mesh_str_t s);

/* Drops a leading UTF-8 byte order mark. */
mesh_str_t mesh_str_skip_bom(mesh_str_t s);

/* Returns what precedes the separator, and moves "rest" past it. */
mesh_str_t mesh_str_cut(mesh_str_t *rest, char separator);

/* At most "max" bytes, never ending inside a UTF-8 sequence. */
mesh_str_t mesh_str_clip(mesh_str_t s, size_t max);

/* The length of the UTF-8 sequence that starts "s"; 0 if it is ill-formed. */
size_t mesh_str_utf8_len(mesh_str_t s);

/* Reads decimal digits and nothing else; false on overflow. */
bool mesh_str_to_uint(mesh_str_t s, uint64_t *value);

/* Not collision-resistant.  Stores keep these hashes: it cannot change. */
uint64_t mesh_str_hash(mesh_str_t s, uint64_t seed);


#endif /* MESH_BASE_STR_H */
