/*
 * A scan that skims must tell the same as one that does not.  Runs of a few
 * bytes are too short for a skim, so they are the reference.
 */

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "wire/json_skim.h"


#define SHORT_RUN 40
#define LEAD_IN   1100 /* spaces, after which the first comma starts a skim */

#define add_one_of(out, texts)                                                 \
    mesh_buf_add_text(out, (texts)[pick(mesh_countof(texts))])


static uint64_t seed = 1;


static size_t
pick(size_t n)
{
    seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;

    return (size_t) (seed >> 33) % n;
}


/* NOLINTBEGIN(misc-no-recursion) */

static void
add_value(mesh_buf_t *out, unsigned room)
{
    bool   object;
    size_t n;

    /* clang-format off */
    static const char *const spaces[] = { "", "", "", "", " ", "\r\n\t " };
    static const char *const keys[] = { "\"k\"", "\"\"", "\"\\\":\"", "\"é\"" };
    static const char *const leaves[] = {
        "0", "-0", "10", "-907", "0.05", "-1.0e+05", "3E-2", "7e0", "true",
        "false", "null", "\"\"", "\"text\"", "\"[1,{:\"", "\"\\\\\"",
        "\"\\\\\\\",\"", "\"\\u00e9\\n\"", "\"日本, 😀\"",
    };
    /* clang-format on */

    add_one_of(out, spaces);

    if (room == 0 || pick(2)) {
        add_one_of(out, leaves);
        add_one_of(out, spaces);
        return;
    }

    object = pick(2);
    mesh_buf_add_text(out, object ? "{" : "[");
    add_one_of(out, spaces);

    for (n = pick(4); n != 0; n--) {
        if (object) {
            add_one_of(out, keys);
            add_one_of(out, spaces);
            mesh_buf_add_text(out, ":");
        }

        add_value(out, room - 1);
        mesh_buf_add_text(out, n > 1 ? "," : "");
    }

    mesh_buf_add_text(out, object ? "}" : "]");
}

/* NOLINTEND(misc-no-recursion) */


static void
add_many(mesh_buf_t *out, const char *text, size_t n)
{
    while (n--) {
        mesh_buf_add_text(out, text);
    }
}


static mesh_json_rc_t
describe(const mesh_json_fields_t *fields, mesh_str_t body, size_t budget,
         mesh_buf_t *out)
{
    int              slot;
    mesh_json_scan_t scan;

    mesh_json_scan_init(&scan, fields, mesh_str(""), body);

    while (mesh_json_scan_run(&scan, budget) == MESH_JSON_AGAIN) {
        /* void */
    }

    mesh_json_scan_fault(&scan, out);

    for (slot = 0; slot <= 3; slot++) {
        mesh_buf_printf(out, " %p+%zu", (void *) scan.values[slot].raw.data,
                        scan.values[slot].raw.len);
    }

    mesh_buf_add(out, "", 1);

    return scan.rc;
}


/* Frees the body, and returns whether it was readable. */

static bool
expect_same(mesh_buf_t *text)
{
    char                skimmed[256], stepped[256], *copy;
    mesh_buf_t          out;
    mesh_str_t          body;
    mesh_arena_t        arena = { 0 };
    mesh_json_rc_t      rc;
    mesh_json_fields_t *fields;

    fields = mesh_json_fields_create(&arena);
    assert_int_equal(mesh_json_fields_add(fields, mesh_str("a.k")), 2);
    assert_int_equal(mesh_json_fields_add(fields, mesh_str("z")), 3);

    /* with nothing after it, so that ASan sees any read outside */

    copy = malloc(text->len);
    assert_non_null(copy);
    body = (mesh_str_t){ text->len, memcpy(copy, text->data, text->len) };

    out = mesh_buf_fixed(skimmed, sizeof(skimmed));
    rc = describe(fields, body, SIZE_MAX, &out);

    out = mesh_buf_fixed(stepped, sizeof(stepped));
    (void) describe(fields, body, SHORT_RUN, &out);

    assert_string_equal(skimmed, stepped);

    free(copy);
    mesh_buf_free(text);
    mesh_arena_free(&arena);

    return rc == MESH_JSON_OK;
}


static void
damage(mesh_buf_t *body, size_t from)
{
    size_t at;

    static const char bytes[] = "\"\"\\{}[],,:: \n0019-+.eEtlu\x01\x80\xc3;";

    at = from + pick(body->len - from);

    if (pick(3) == 0) {
        memmove(body->data + at, body->data + at + 1, --body->len - at);

    } else {
        body->data[at] = bytes[pick(sizeof(bytes))];
    }
}


static void
test_random_bodies(void **state)
{
    size_t     i, n, good;
    mesh_buf_t body = { 0 };

    /* no field, a field's array, a field's object, and an object of fields */
    static const char *const frames[][3] = {
        { "\"x\":[0", ",", "]" },
        { "\"a\":[0", ",", "]" },
        { "\"a\":{\"k\":{\"k\":0", ",\"k\":", "}}" },
        { "\"a\":{\"x\":0", ",\"y\":", ",\"k\":1}" },
    };

    for (i = 0, good = 0; i < 20000; i++) {
        mesh_buf_printf(&body, "{%*s%s", LEAD_IN, "", frames[i % 4][0]);

        while (body.len < LEAD_IN + 250) {
            mesh_buf_add_text(&body, frames[i % 4][1]);
            add_value(&body, 4);
        }

        mesh_buf_printf(&body, "%s,\"z\":[],\"y\":0%*s}", frames[i % 4][2],
                        (int) pick(64), "");

        for (n = pick(3); n != 0; n--) {
            damage(&body, LEAD_IN);
        }

        good += expect_same(&body);
    }

    assert_in_range(good, 7000, 13000);
}


static void
test_depth(void **state)
{
    size_t     depth;
    mesh_buf_t body = { 0 };

    for (depth = 1; depth <= MESH_JSON_MAX_DEPTH + 1; depth++) {
        mesh_buf_printf(&body, "%*s", LEAD_IN, "");
        add_many(&body, "[0,", depth);
        mesh_buf_add_text(&body, "0");
        add_many(&body, ",0]", depth);

        assert_int_equal(expect_same(&body), depth <= MESH_JSON_MAX_DEPTH);
    }
}


/* Every byte, at each place in a window of a long string. */

static void
test_long_strings(void **state)
{
    int        byte, at;
    mesh_buf_t body = { 0 };

    for (byte = 0; byte <= UINT8_MAX; byte++) {
        for (at = 200; at < 264; at++) {
            mesh_buf_printf(&body, "\"%*s%c%100s\"", at, "", byte, "");

            assert_int_equal(expect_same(&body), byte >= ' ' && byte < 0x80
                                                     && byte != '"'
                                                     && byte != '\\');
        }
    }
}


/* The tests above would pass with a skim that never moved. */

static void
test_progress(void **state)
{
    size_t           i;
    uint8_t          closers[MESH_JSON_MAX_DEPTH + 1] = { 0, ']' };
    mesh_buf_t       body = { 0 };
    const uint8_t   *start, *stop;
    mesh_json_nest_t nest = { closers, 1, 1 };

#if MESH_JSON_SKIMS
    if (!__builtin_cpu_supports("avx2")) {
        skip();
    }
#else
    skip();
#endif

    for (i = 0; i < 2000; i++) {
        add_value(&body, 1);
        mesh_buf_add_text(&body, ",");
    }

    start = (const uint8_t *) body.data;
    stop = start + body.len;
    assert_in_range(stop - mesh_json_skim_items(start, stop, &nest), 0, 63);

    memset(body.data, '!', body.len);
    assert_in_range(stop - mesh_json_skim_plain(start, stop), 0, 63);

    mesh_buf_free(&body);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_bodies),
        cmocka_unit_test(test_depth),
        cmocka_unit_test(test_long_strings),
        cmocka_unit_test(test_progress),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
