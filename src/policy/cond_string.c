#include "policy/cond_string.h"
#include "wire/json_text.h"


/* Room for mesh_json_text_read() to take one more character. */
#define MESH_COND_SLACK 4


typedef struct {
    mesh_str_t rest;  /* still escaped */
    mesh_str_t ready; /* in "chunk" */
    char       chunk[64];
} mesh_cond_reader_t;


size_t
mesh_cond_string_len(mesh_str_t text)
{
    char   chunk[1024];
    size_t i, n, len;

    len = 0;

    while (text.len) {
        n = mesh_json_text_read(&text, chunk, sizeof(chunk));

        for (i = 0; i < n; i++) {
            len += (chunk[i] & 0xc0) != 0x80;
        }
    }

    return len;
}


/* Moves past "n" bytes, and has more ready unless the text has ended. */

static void
mesh_cond_string_advance(mesh_cond_reader_t *r, size_t n)
{
    if (n < r->ready.len) {
        r->ready.data += n;
        r->ready.len -= n;
        return;
    }

    r->ready.data = r->chunk;
    r->ready.len = mesh_json_text_read(&r->rest, r->chunk, sizeof(r->chunk));
}


static int
mesh_cond_string_compare_escaped(mesh_str_t a, mesh_str_t b, size_t *read)
{
    int                order;
    size_t             n;
    mesh_cond_reader_t x, y;

    x.rest = a;
    x.ready.len = 0;
    y.rest = b;
    y.ready.len = 0;

    n = 0;

    do {
        mesh_cond_string_advance(&x, n);
        mesh_cond_string_advance(&y, n);

        n = mesh_min(x.ready.len, y.ready.len);
        order = n ? memcmp(x.ready.data, y.ready.data, n)
                  : (x.ready.len != 0) - (y.ready.len != 0);

    } while (n && order == 0);

    *read += a.len - x.rest.len + b.len - y.rest.len;

    return (order > 0) - (order < 0);
}


/* By bytes, since UTF-8 sorts as its code points do. */

int
mesh_cond_string_compare(mesh_str_t a, mesh_str_t b, size_t *read)
{
    size_t i, n;

    n = mesh_min(a.len, b.len);

    for (i = 0; i < n; i++) {
        if (a.data[i] != b.data[i] || a.data[i] == '\\') {
            break;
        }
    }

    *read = 2 * i;

    if (i == n) {
        return (a.len > n) - (b.len > n);
    }

    if (a.data[i] != '\\' && b.data[i] != '\\') {
        return (uint8_t) a.data[i] < (uint8_t) b.data[i] ? -1 : 1;
    }

    return mesh_cond_string_compare_escaped(
        (mesh_str_t){ a.len - i, a.data + i },
        (mesh_str_t){ b.len - i, b.data + i }, read);
}


bool
mesh_cond_string_find(mesh_str_t part, mesh_str_t whole, bool *found)
{
    char   sought[MESH_COND_MAX_PART + MESH_COND_SLACK];
    char   window[2 * MESH_COND_MAX_PART];
    size_t n, len, kept;

    n = mesh_json_text_read(&part, sought, sizeof(sought));

    if (n > MESH_COND_MAX_PART) {
        return false;
    }

    *found = n == 0;

    for (kept = 0; whole.len && !*found; /* void */) {
        len =
            kept
            + mesh_json_text_read(&whole, window + kept, sizeof(window) - kept);

        *found = memmem(window, len, sought, n) != NULL;

        /* a match may straddle two windows */

        kept = mesh_min(n - 1, len);
        memmove(window, window + len - kept, kept);
    }

    return true;
}
