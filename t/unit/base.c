#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "random_test.h"
#include "unit_test.h"

#include "base/arena.h"
#include "base/buf.h"
#include "base/encode.h"
#include "base/id.h"
#include "base/mac.h"


static mesh_str_t
repeat(char *memory, int byte, size_t len)
{
    return (mesh_str_t){ len, memset(memory, byte, len) };
}


static mesh_str_t
noise(char *memory, size_t len)
{
    size_t i;

    for (i = 0; i < len; i++) {
        memory[i] = (char) below(256);
    }

    return (mesh_str_t){ len, memory };
}


static void
signs(mesh_str_t secret, mesh_str_t message, const char *hex)
{
    char           text[2 * MESH_MAC_LEN];
    uint8_t        mac[MESH_MAC_LEN];
    mesh_mac_key_t key;

    mesh_mac_init(&key, secret);
    mesh_mac_sign(&key, &message, 1, mac);
    mesh_encode_hex(text, mac, sizeof(mac));

    reads(mesh_bytes_of(text), hex);
}


/* Its cases 1, 2, 3 and 6. */

static void
test_mac_rfc_4231(void **state)
{
    char key[131], data[50];

    signs(repeat(key, 0x0b, 20), mesh_str("Hi There"),
          "b0344c61d8db38535ca8afceaf0bf12b881dc200c9833da726e9376c2e32cff7");

    signs(mesh_str("Jefe"), mesh_str("what do ya want for nothing?"),
          "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");

    signs(repeat(key, 0xaa, 20), repeat(data, 0xdd, 50),
          "773ea91e36800e46854db8ebd09181a72959098b3ef8c122d9635514ced565fe");

    signs(repeat(key, 0xaa, 131),
          mesh_str("Test Using Larger Than Block-Size Key - Hash Key First"),
          "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54");
}


static void
test_mac_agrees_with_openssl(void **state)
{
    char           secret[200], data[300];
    size_t         len, total;
    uint8_t        ours[MESH_MAC_LEN], theirs[MESH_MAC_LEN];
    mesh_str_t     parts[2];
    mesh_mac_key_t key;

    for (len = 0; len <= sizeof(secret); len++) {
        parts[0] = noise(data, below(150));
        parts[1] = noise(data + parts[0].len, below(150));
        total = parts[0].len + parts[1].len;

        mesh_mac_init(&key, noise(secret, len));
        mesh_mac_sign(&key, parts, 2, ours);

        assert_non_null(HMAC(EVP_sha256(), secret, (int) len, (uint8_t *) data,
                             total, theirs, NULL));
        assert_memory_equal(ours, theirs, MESH_MAC_LEN);

        mesh_mac_derive(&key, (mesh_str_t){ len, secret }, "other");
        mesh_mac_sign(&key, parts, 2, ours);
        assert_false(mesh_mac_equal(ours, theirs, MESH_MAC_LEN));
    }
}


static void
test_base64(void **state)
{
    static const char *const bad[] = {
        "Zg==", "Zh",   "Zm9",     "Zm9vY", "Zm+v",
        "Zm/v", "Zm v", "Zm9\xf6", "Z\xe7",
    };

    char       raw[100], back[100], text[140];
    size_t     len;
    mesh_str_t encoded = { 0, text };

    encoded.len = (size_t) (mesh_encode_base64(text, "foo\xfb\xff", 5) - text);
    reads(encoded, "Zm9v-_8");

    for (len = 1; len <= sizeof(raw); len++) {
        noise(raw, len);
        encoded.len = (size_t) (mesh_encode_base64(text, raw, len) - text);

        assert_int_equal(encoded.len, mesh_encode_base64_len(len));
        assert_int_equal(mesh_encode_read_base64(encoded, back, len - 1), 0);
        assert_int_equal(mesh_encode_read_base64(encoded, back, len), len);
        assert_memory_equal(raw, back, len);
    }

    for (len = 0; len < mesh_countof(bad); len++) {
        assert_int_equal(
            mesh_encode_read_base64(mesh_str(bad[len]), back, sizeof(back)), 0);
    }
}


static void
test_times(void **state)
{
    static const char *const same[] = {
        "2024-02-29T23:30:00.250Z",      "2024-02-29t23:30:00.25z",
        "2024-02-29 23:30:00.2509999Z",  "2024-03-01T05:00:00.250+05:30",
        "2024-03-01T05:00:00.250 05:30", "2024-02-29T15:30:00.250-08:00",
    };

    static const char *const bad[] = {
        "",
        "2024-02-29",
        "2024-02-29T23:30:00",
        "2024-00-01T00:00:00Z",
        "2024-13-01T00:00:00Z",
        "2024-01-32T00:00:00Z",
        "2024-02-30T00:00:00Z",
        "2024-01-01T24:00:00Z",
        "2024-01-01T00:00:00+0100",
        "2024-01-01T00:00:00Zx",
    };

    char        text[MESH_TIME_LEN + 1];
    size_t      i;
    mesh_msec_t wall;

    for (i = 0; i < mesh_countof(same); i++) {
        assert_true(mesh_time_parse(mesh_str(same[i]), &wall));
        assert_int_equal(wall, 1709249400250);
    }

    reads(mesh_time_format(wall, text), same[0]);
    reads(mesh_time_format(5, text), "1970-01-01T00:00:00.005Z");

    for (i = 0; i < mesh_countof(bad); i++) {
        assert_false(mesh_time_parse(mesh_str(bad[i]), &wall));
    }
}


static void
test_durations(void **state)
{
    static const struct {
        const char *text;
        mesh_msec_t value; /* -1: refused */
    } cases[] = {
        { "0", 0 },
        { " 90 ", 90000 },
        { "0.5", 500 },
        { "200ms", 200 },
        { "1h 30m", 90 * MESH_MINUTE },
        { "1.5h", 90 * MESH_MINUTE },
        { "1m30", 90000 },
        { "1M1w", 37 * MESH_DAY },
        { "100y", 36500 * MESH_DAY },
        { "100y 1ms", -1 },
        { "99999999999999999999999", -1 },
        { "", -1 },
        { "-1", -1 },
        { "h", -1 },
        { "5 m", -1 },
        { "5min", -1 },
        { "1e3", -1 },
    };

    size_t      i;
    mesh_msec_t value;

    for (i = 0; i < mesh_countof(cases); i++) {
        if (!mesh_time_parse_duration(mesh_str(cases[i].text), &value)) {
            value = -1;
        }

        assert_int_equal(value, cases[i].value);
    }
}


static void
test_slices(void **state)
{
    uint64_t n;

    reads(mesh_str_clip(mesh_str("a\xe2\x82\xac"), 3), "a");
    reads(mesh_str_trim(mesh_str_skip_bom(mesh_str("\xef\xbb\xbf x\r\n"))),
          "x");

    assert_true(mesh_str_caseeq(mesh_str("Mesh-Z"), mesh_str("mESH-z")));
    assert_false(mesh_str_caseeq(mesh_str("["), mesh_str("{")));

    assert_true(mesh_str_to_uint(mesh_str("18446744073709551615"), &n));
    assert_int_equal(n, UINT64_MAX);
    assert_false(mesh_str_to_uint(mesh_str("18446744073709551616"), &n));
    assert_false(mesh_str_to_uint(mesh_str("+1"), &n));
    assert_false(mesh_str_to_uint(mesh_str(""), &n));
}


static void
test_buffers(void **state)
{
    char       memory[4];
    mesh_buf_t buf = { 0 };

    mesh_buf_add_json(&buf, mesh_str("\"\\\n\xc3\xa9\xc0\x80\xed\xa0\x80"));
    mesh_buf_add_uint(&buf, UINT64_MAX);
    reads(mesh_buf_str(&buf),
          "\"\\\"\\\\\\u000a\xc3\xa9\\ufffd\\ufffd\\ufffd\\ufffd\\ufffd\""
          "18446744073709551615");
    mesh_buf_free(&buf);

    buf = mesh_buf_fixed(memory, sizeof(memory));
    mesh_buf_add_text(&buf, "abcd");
    assert_false(buf.failed);

    mesh_buf_printf(&buf, "%d", 1);
    mesh_buf_add_text(&buf, "");
    assert_true(buf.failed);
    reads(mesh_buf_str(&buf), "abcd");
}


static void
test_arena(void **state)
{
    char        *p;
    size_t       size;
    mesh_arena_t arena = { 0 };

    for (size = 1; size < 1000000; size = 3 * size + 1) {
        p = mesh_arena_alloc(&arena, size);

        assert_non_null(p);
        assert_int_equal((uintptr_t) p % _Alignof(max_align_t), 0);
        assert_int_equal(p[0] | p[size - 1], 0);
        memset(p, 0xff, size);
    }

    assert_null(mesh_arena_array(&arena, SIZE_MAX / 2 + 2, 2));
    assert_null(mesh_arena_alloc(&arena, SIZE_MAX));

    mesh_arena_free(&arena);
}


static void
test_ids(void **state)
{
    static mesh_id_source_t source;

    char     id[MESH_ID_LEN], before[MESH_ID_LEN] = { 0 };
    unsigned i;

    for (i = 0; i < 2000; i++) {
        assert_true(mesh_id_ordered(&source, 1 + i / 300, id));
        assert_true(memcmp(before, id, MESH_HEX64_LEN) < 0);
        assert_memory_not_equal(before + MESH_HEX64_LEN, id + MESH_HEX64_LEN,
                                MESH_ID_LEN - MESH_HEX64_LEN);
        memcpy(before, id, sizeof(id));

        assert_true(mesh_id_uuid(&source, id));
        assert_memory_equal(id + 13, "-4", 2);
        assert_non_null(strchr("89ab", id[19]));
    }
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_mac_rfc_4231),
        cmocka_unit_test(test_mac_agrees_with_openssl),
        cmocka_unit_test(test_base64),
        cmocka_unit_test(test_times),
        cmocka_unit_test(test_durations),
        cmocka_unit_test(test_slices),
        cmocka_unit_test(test_buffers),
        cmocka_unit_test(test_arena),
        cmocka_unit_test(test_ids),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
