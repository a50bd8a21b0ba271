#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buf.h"


/* Returns how many of "len" more bytes there is room for. */

static size_t
mesh_buf_reserve(mesh_buf_t *buf, size_t len)
{
    char  *p;
    size_t size;

    if (len > buf->size - buf->len && !buf->fixed
        && len < SIZE_MAX / 4 - buf->len) {
        size = (buf->len + len) * 2 + 64;

        p = realloc(buf->data, size);

        if (p != NULL) {
            buf->data = p;
            buf->size = size;
        }
    }

    return mesh_min(len, buf->size - buf->len);
}


void
mesh_buf_add(mesh_buf_t *buf, const void *data, size_t len)
{
    size_t room;

    room = mesh_buf_reserve(buf, len);

    if (room < len) {
        buf->failed = true;
    }

    if (room) {
        memcpy(buf->data + buf->len, data, room);
        buf->len += room;
    }
}


void
mesh_buf_add_str(mesh_buf_t *buf, mesh_str_t s)
{
    mesh_buf_add(buf, s.data, s.len);
}


void
mesh_buf_add_text(mesh_buf_t *buf, const char *text)
{
    mesh_buf_add(buf, text, strlen(text));
}


void
mesh_buf_add_uint(mesh_buf_t *buf, uint64_t n)
{
    char   digits[20];
    size_t i;

    i = sizeof(digits);

    do {
        digits[--i] = (char) ('0' + n % 10);
        n /= 10;
    } while (n);

    mesh_buf_add(buf, digits + i, sizeof(digits) - i);
}


void
mesh_buf_add_json(mesh_buf_t *buf, mesh_str_t s)
{
    size_t  n;
    uint8_t c;

    mesh_buf_add(buf, "\"", 1);

    for (/* void */; s.len; s.data += n, s.len -= n) {
        c = (uint8_t) s.data[0];
        n = mesh_str_utf8_len(s);

        if (n == 0) {
            mesh_buf_add_text(buf, "\\ufffd");
            n = 1;

        } else if (c == '"' || c == '\\') {
            mesh_buf_add(buf, (char[]){ '\\', (char) c }, 2);

        } else if (c < 0x20 || c == 0x7f) {
            mesh_buf_printf(buf, "\\u%04x", c);

        } else {
            mesh_buf_add(buf, s.data, n);
        }
    }

    mesh_buf_add(buf, "\"", 1);
}


void
mesh_buf_printf(mesh_buf_t *buf, const char *fmt, ...)
{
    va_list args;

    va_start(args, fmt);
    mesh_buf_vprintf(buf, fmt, args);
    va_end(args);
}


void
mesh_buf_vprintf(mesh_buf_t *buf, const char *fmt, va_list args)
{
    int     n;
    size_t  room;
    va_list copy;

    va_copy(copy, args);
    n = vsnprintf(NULL, 0, fmt, copy);
    va_end(copy);

    /* vsnprintf() spends one byte on a NUL */
    room = n < 0 ? 0 : mesh_buf_reserve(buf, (size_t) n + 1);

    if (n < 0 || room <= (size_t) n) {
        buf->failed = true;
    }

    if (room) {
        (void) vsnprintf(buf->data + buf->len, room, fmt, args);
        buf->len += room - 1;
    }
}


int
mesh_buf_read_file(mesh_buf_t *buf, const char *path, size_t max)
{
    int    err;
    char   chunk[4096];
    FILE  *file;
    size_t n;

    file = fopen(path, "rbe");
    if (file == NULL) {
        return errno;
    }

    do {
        n = fread(chunk, 1, sizeof(chunk), file);
        err = ferror(file) ? errno : (n > max ? EFBIG : 0);

        if (err == 0) {
            mesh_buf_add(buf, chunk, n);
            max -= n;
        }

    } while (err == 0 && n == sizeof(chunk));

    (void) fclose(file);

    return err == 0 && buf->failed ? ENOMEM : err;
}


void
mesh_buf_free(mesh_buf_t *buf)
{
    if (!buf->fixed) {
        free(buf->data);
    }

    *buf = (mesh_buf_t){ 0 };
}
