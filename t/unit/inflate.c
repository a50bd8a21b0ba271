#define ZLIB_CONST

#include <zlib.h>

#include "unit_test.h"
#include "wire/inflate.h"


#define GZIP (MAX_WBITS + 16)
#define ZLIB MAX_WBITS
#define RAW  (-MAX_WBITS)


static uint8_t packed[8192];
static size_t  npacked;


/* Adds a stream to what is packed. */

static void
pack(int wrapper, mesh_str_t text)
{
    z_stream z = { .next_in = (const Bytef *) text.data,
                   .avail_in = (uInt) text.len,
                   .next_out = packed + npacked,
                   .avail_out = (uInt) (sizeof(packed) - npacked) };

    assert_int_equal(
        deflateInit2(&z, 9, Z_DEFLATED, wrapper, 8, Z_DEFAULT_STRATEGY), Z_OK);
    assert_int_equal(deflate(&z, Z_FINISH), Z_STREAM_END);

    npacked += z.total_out;
    deflateEnd(&z);
}


static int
empty(void **state)
{
    npacked = 0;

    return 0;
}


/* "expected" is NULL if it must fail. */

static void
gives(const char *encoding, size_t max, const char *expected)
{
    mesh_buf_t out = { 0 };
    mesh_str_t body = { npacked, (const char *) packed };

    mesh_buf_add_text(&out, ">");

    assert_int_equal(mesh_inflate_body(mesh_str(encoding), body, max, &out),
                     expected != NULL);
    assert_int_equal(out.data[0], '>');
    reads((mesh_str_t){ out.len - 1, out.data + 1 }, expected ? expected : "");

    mesh_buf_free(&out);
}


static void
test_gzip(void **state)
{
    pack(GZIP, mesh_str("one"));

    gives("gzip", 3, "one");
    gives(" X-GZip ", 3, "one");
    gives("br", 3, NULL);
    gives("gzip, gzip", 3, NULL);
    gives("deflate", 3, NULL);

    pack(GZIP, mesh_str(""));
    pack(GZIP, mesh_str("two"));

    gives("gzip", 6, "onetwo");
    gives("gzip", 5, NULL);
}


static void
test_deflate(void **state)
{
    pack(ZLIB, mesh_str("wrapped"));
    gives("deflate", 100, "wrapped");
    gives("gzip", 100, NULL);

    npacked = 0;
    pack(RAW, mesh_str("bare"));
    gives("Deflate", 100, "bare");
}


static void
test_damage(void **state)
{
    size_t whole;

    pack(GZIP, mesh_str("{\"approved\": true}"));
    whole = npacked;

    for (npacked = 0; npacked < whole; npacked++) {
        gives("gzip", 100, NULL);
    }

    packed[npacked++] = 'x';
    gives("gzip", 100, NULL);

    /* the checksum */
    npacked = whole;
    packed[whole - 8] ^= 1;
    gives("gzip", 100, NULL);
}


static void
test_the_limit(void **state)
{
    static char text[(1 << 20) + 1];

    char       small[16];
    mesh_buf_t out = { 0 };
    mesh_str_t body;

    memset(text, 'a', sizeof(text) - 1);
    pack(GZIP, mesh_str(text));

    gives("gzip", 1 << 20, text);
    gives("gzip", (1 << 20) - 1, NULL);

    /* it stops at the limit, not after the whole body */

    body = (mesh_str_t){ npacked, (const char *) packed };
    assert_false(mesh_inflate_body(mesh_str("gzip"), body, 20000, &out));
    assert_true(out.size < 65536);
    mesh_buf_free(&out);

    out = mesh_buf_fixed(small, sizeof(small));
    assert_false(mesh_inflate_body(mesh_str("gzip"), body, SIZE_MAX, &out));
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(test_gzip, empty),
        cmocka_unit_test_setup(test_deflate, empty),
        cmocka_unit_test_setup(test_damage, empty),
        cmocka_unit_test_setup(test_the_limit, empty),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
