#define ZLIB_CONST

#include <limits.h>
#include <zlib.h>

#include "wire/inflate.h"


#define MESH_INFLATE_CHUNK 16384

/* zlib takes the wrapper from its "windowBits". */
#define MESH_INFLATE_GZIP (MAX_WBITS + 16)
#define MESH_INFLATE_ZLIB MAX_WBITS
#define MESH_INFLATE_RAW  (-MAX_WBITS)


static bool
mesh_inflate_drain(z_stream *z, int wrapper, size_t room, mesh_buf_t *out)
{
    int     rc;
    size_t  n;
    uint8_t chunk[MESH_INFLATE_CHUNK];

    do {
        z->next_out = chunk;
        z->avail_out = sizeof(chunk);

        rc = inflate(z, Z_NO_FLUSH);
        n = sizeof(chunk) - z->avail_out;

        if (n > room) {
            return false;
        }

        room -= n;
        mesh_buf_add(out, chunk, n);

        /* a gzip body may be several members, one after another */

        if (rc == Z_STREAM_END && z->avail_in && wrapper == MESH_INFLATE_GZIP) {
            rc = inflateReset(z);
        }

    } while (rc == Z_OK && !out->failed);

    return rc == Z_STREAM_END && z->avail_in == 0 && !out->failed;
}


static bool
mesh_inflate_run(int wrapper, mesh_str_t body, size_t max, mesh_buf_t *out)
{
    bool     ok;
    size_t   start;
    z_stream z = { .next_in = (const Bytef *) body.data,
                   .avail_in = (uInt) body.len };

    if (body.len > UINT_MAX || inflateInit2(&z, wrapper) != Z_OK) {
        return false;
    }

    start = out->len;
    ok = mesh_inflate_drain(&z, wrapper, max, out);
    out->len = ok ? out->len : start;

    (void) inflateEnd(&z);

    return ok;
}


bool
mesh_inflate_body(mesh_str_t encoding, mesh_str_t body, size_t max,
                  mesh_buf_t *out)
{
    encoding = mesh_str_trim(encoding);

    if (mesh_str_caseeq(encoding, mesh_str("gzip"))
        || mesh_str_caseeq(encoding, mesh_str("x-gzip")))
    {
        return mesh_inflate_run(MESH_INFLATE_GZIP, body, max, out);
    }

    /* "deflate" means zlib's wrapper, but some servers leave that out */

    return mesh_str_caseeq(encoding, mesh_str("deflate"))
           && (mesh_inflate_run(MESH_INFLATE_ZLIB, body, max, out)
               || mesh_inflate_run(MESH_INFLATE_RAW, body, max, out));
}
