/*
 * An output buffer.  A zeroed mesh_buf_t grows on the heap and must be freed;
 * one from mesh_buf_fixed() writes into the caller's memory and never
 * allocates.  What does not fit is cut off and sets "failed", which sticks, so
 * a run of writes needs one check, at its end.
 */

#ifndef MESH_BASE_BUF_H
#define MESH_BASE_BUF_H


#include <stdarg.h>

#include "base/str.h"


typedef struct {
    char  *data;
    size_t len;
    size_t size;
    bool   fixed;
    bool   failed;
} mesh_buf_t;


static inline mesh_buf_t
mesh_buf_fixed(void *memory, size_t size)
{
    return (mesh_buf_t){ .data = memory, .size = size, .fixed = true };
}


static inline mesh_str_t
mesh_buf_str(const mesh_buf_t *buf)
{
    return (mesh_str_t){ buf->len, buf->data };
}


void mesh_buf_add(mesh_buf_t *buf, const void *data, size_t len);
void mesh_buf_add_str(mesh_buf_t *buf, mesh_str_t s);
void mesh_buf_add_text(mesh_buf_t *buf, const char *text);
void mesh_buf_add_uint(mesh_buf_t *buf, uint64_t n);

/* A JSON string with its quotes; ill-formed UTF-8 becomes U+FFFD. */
void mesh_buf_add_json(mesh_buf_t *buf, mesh_str_t s);

void mesh_buf_printf(mesh_buf_t *buf, const char *fmt, ...)
    __attribute__((format(printf, 2, 3)));
void mesh_buf_vprintf(mesh_buf_t *buf, const char *fmt, va_list args)
    __attribute__((format(printf, 2, 0)));

/* Appends a whole file.  Returns 0 or an errno: EFBIG past "max" bytes. */
int mesh_buf_read_file(mesh_buf_t *buf, const char *path, size_t max);

void mesh_buf_free(mesh_buf_t *buf);


#endif /* MESH_BASE_BUF_H */
