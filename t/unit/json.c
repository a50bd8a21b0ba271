#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>
#include <jansson.h>

#include "wire/json.h"


#define BODY(literal) ((mesh_str_t) MESH_STR(literal))


/* All that a scan tells its caller, as text. */
typedef struct {
    char text[2048];
} outcome_t;


static const char *const seeds[] = {
    "{\"a\":1,\"b\":{\"c\":\"text\",\"d\":[1,2.5,-3e2]},\"e\":null}",
    ("{\"b\": {\"x\": {\"c\": 0}, \"\\u0063\": [true, false, {}]},\r\n\t"
     "\"a\": \"a string that is longer than any block \\\"\\\\\\n\\u00e9\"}"),
    "{\"é\":\"日本語のテキスト, ελληνικά, 😀😀😀😀😀 and a\\ttab\",\"a\":-0.0}",
    "[[], {\"a\": [[0], \"\"]}, 10, 1E+2, \"\\/\\b\\f\\r\", true]",
};


/* A copy with nothing around it, so that ASan sees any read outside. */

static mesh_str_t
isolate(mesh_str_t s)
{
    char *p;

    if (s.len == 0) {
        return (mesh_str_t){ 0, NULL };
    }

    p = malloc(s.len);
    assert_non_null(p);

    return (mesh_str_t){ s.len, memcpy(p, s.data, s.len) };
}


/* The fault, or else each path's raw value: "-" if absent, "~" if miscased. */

static outcome_t
scan_by(const char *paths, const char *root, mesh_str_t body, size_t budget)
{
    int                 slots[8];
    size_t              i, n, runs;
    outcome_t           outcome = { { 0 } };
    mesh_buf_t          out;
    mesh_str_t          rest;
    mesh_arena_t        arena = { 0 };
    mesh_json_scan_t    scan;
    mesh_json_value_t  *value;
    mesh_json_fields_t *fields;

    fields = mesh_json_fields_create(&arena);

    for (n = 0, rest = mesh_str(paths); rest.len; n++) {
        slots[n] = mesh_json_fields_add(fields, mesh_str_cut(&rest, ' '));
    }

    body = isolate(body);

    memset(&scan, 0xa5, sizeof(scan));
    mesh_json_scan_init(&scan, fields, mesh_str(root), body);

    for (runs = 0; mesh_json_scan_run(&scan, budget) == MESH_JSON_AGAIN; runs++)
    {
        assert_true(runs < body.len);
    }

    out = mesh_buf_fixed(outcome.text, sizeof(outcome.text) - 1);
    mesh_json_scan_fault(&scan, &out);
    assert_int_equal(out.len == 0, scan.rc == MESH_JSON_OK);

    for (i = 0; i < n; i++) {
        value = &scan.values[slots[i]];

        if (scan.rc != MESH_JSON_OK) {
            assert_int_equal(value->type, MESH_JSON_ABSENT);

        } else if (value->type == MESH_JSON_ABSENT) {
            mesh_buf_printf(&out, "%s%c", i ? " " : "",
                            mesh_json_scan_miscased(&scan, slots[i]) ? '~'
                                                                     : '-');

        } else {
            mesh_buf_printf(&out, "%s%.*s", i ? " " : "", MESH_FMT(value->raw));
        }
    }

    free((void *) body.data);
    mesh_arena_free(&arena);

    return outcome;
}


/* Scans at once, and checks that every budget gives the same. */

static outcome_t
scan_all_ways(const char *paths, const char *root, mesh_str_t body)
{
    size_t    budget;
    outcome_t whole, parts;

    whole = scan_by(paths, root, body, SIZE_MAX);

    for (budget = 0; budget <= body.len; budget++) {
        parts = scan_by(paths, root, body, budget);
        assert_string_equal(parts.text, whole.text);
    }

    return whole;
}


static void
expect(const char *paths, const char *root, mesh_str_t body, const char *text)
{
    outcome_t outcome;

    outcome = scan_all_ways(paths, root, body);
    assert_string_equal(outcome.text, text);
}


static bool
is_readable(mesh_str_t body)
{
    mesh_json_scan_t scan;

    mesh_json_scan_init(&scan, NULL, mesh_str(""), body);

    return mesh_json_scan_run(&scan, SIZE_MAX) == MESH_JSON_OK;
}


static void
test_well_formed(void **state)
{
    size_t i;

    /* clang-format off */
    static const char *const bodies[] = {
        "0", "-0", "-0.0e-0", "1E+400", "123456789012345678901234567890",
        "true", "false", "null", "\"\"", "[]", "{}", "[ ]", "{\n}",
        " \t\r\n1 \t\r\n", "\xef\xbb\xbf{}", "\xef\xbb\xbf\"é日本語のテキスト\"",
        "{\"\":{\"\":[]}}", "[[],[[]],{}]", "{\"a\":1,\"a\":2}",
        "\"\\\"\\\\\\/\\b\\f\\n\\r\\t\\u0000\\uFFff\"", "\"\x7f\"",
        "\"\\ud800\"", "\"\\udc00\\ud800 \"", "{\"\\ud83d\":0}",
        "\"\xc2\x80\xed\x9f\xbf\xee\x80\x80\xf4\x8f\xbf\xbf\"",
    };
    /* clang-format on */

    for (i = 0; i < mesh_countof(bodies); i++) {
        expect("", "", mesh_str(bodies[i]), "");
    }
}


static void
test_malformed(void **state)
{
    char   text[100];
    size_t i;

    static const struct {
        mesh_str_t  body;
        const char *fault;
        int         offset;
    } cases[] = {
        { MESH_STR("{"), "it ends too soon", 1 },
        { MESH_STR("{\"a\":"), "it ends too soon", 5 },
        { MESH_STR("[1,2"), "it ends too soon", 4 },
        { MESH_STR("\"open"), "it ends too soon", 5 },
        { MESH_STR("\""), "it ends too soon", 1 },
        { MESH_STR("[1,]"), "expected a value", 3 },
        { MESH_STR("[,1]"), "expected a value", 1 },
        { MESH_STR("[}"), "expected a value", 1 },
        { MESH_STR("NaN"), "expected a value", 0 },
        { MESH_STR("True"), "expected a value", 0 },
        { MESH_STR("tru"), "expected a value", 0 },
        { MESH_STR("+1"), "expected a value", 0 },
        { MESH_STR(".5"), "expected a value", 0 },
        { MESH_STR("\f1"), "expected a value", 0 },
        { MESH_STR("a=1&b=2"), "expected a value", 0 },
        { MESH_STR(" \xef\xbb\xbf{}"), "expected a value", 1 },
        { MESH_STR("\xef\xbb\xbf\xef\xbb\xbf{}"), "expected a value", 3 },
        { MESH_STR("{'a':1}"), "expected a key in double quotes", 1 },
        { MESH_STR("{\"a\":1,}"), "expected a key in double quotes", 7 },
        { MESH_STR("{]"), "expected a key in double quotes", 1 },
        { MESH_STR("{\"a\" 1}"), "expected a colon", 5 },
        { MESH_STR("[1 2]"), "expected a comma or a matching bracket", 3 },
        { MESH_STR("[1}"), "expected a comma or a matching bracket", 2 },
        { MESH_STR("{}{}"), "more text follows the value", 2 },
        { MESH_STR("1,2"), "more text follows the value", 1 },
        { MESH_STR("[]]"), "more text follows the value", 2 },
        { MESH_STR("{}\0"), "more text follows the value", 2 },
        { MESH_STR("nullx"), "more text follows the value", 4 },
        { MESH_STR("0x10"), "more text follows the value", 1 },
        { MESH_STR("[01]"), "malformed number", 1 },
        { MESH_STR("-01"), "malformed number", 0 },
        { MESH_STR("-"), "malformed number", 0 },
        { MESH_STR("1."), "malformed number", 0 },
        { MESH_STR("1.e2"), "malformed number", 0 },
        { MESH_STR("1e+"), "malformed number", 0 },
        { MESH_STR("-Infinity"), "malformed number", 0 },
        { MESH_STR("\"\\x41\""), "malformed escape", 1 },
        { MESH_STR("\"\\u12g4\""), "malformed escape", 1 },
        { MESH_STR("\"\\u12\""), "malformed escape", 1 },
        { MESH_STR("\"\\"), "malformed escape", 1 },
        { MESH_STR("\"a\nb\""), "unescaped control character", 2 },
        { MESH_STR("{\"a\0\":1}"), "unescaped control character", 3 },
        { MESH_STR("\"caf\xe9\""), "ill-formed UTF-8", 4 },
        { MESH_STR("\"\xc0\xa2\""), "ill-formed UTF-8", 1 },
        { MESH_STR("\"\xed\xa0\x80\""), "ill-formed UTF-8", 1 },
        { MESH_STR("\"éé\xe6\x97 and a block or two of text\""),
          "ill-formed UTF-8", 5 },
    };

    for (i = 0; i < mesh_countof(cases); i++) {
        (void) snprintf(text, sizeof(text),
                        "the body is not JSON: %s at offset %d", cases[i].fault,
                        cases[i].offset);
        expect("a", "", cases[i].body, text);
    }

    expect("", "", BODY(""), "the body is empty, which is not JSON");
    expect("", "", BODY("\xef\xbb\xbf \n"),
           "the body is empty, which is not JSON");
    expect("", "", BODY("\xff\xfe{\0}\0"),
           "the body is UTF-16, and JSON must be UTF-8");
    expect("", "", BODY("\x1f\x8b\x08"),
           "the body is compressed, not plain JSON");
}


static void
test_depth(void **state)
{
    char      body[20000];
    size_t    n;
    outcome_t outcome;

    memset(body, '[', 10000);
    memset(body + 10000, ']', 10000);

    n = MESH_JSON_MAX_DEPTH;
    assert_true(is_readable((mesh_str_t){ 2 * n, body + 10000 - n }));

    n++;
    assert_false(is_readable((mesh_str_t){ 2 * n, body + 10000 - n }));

    outcome = scan_by("", "", (mesh_str_t){ sizeof(body), body }, SIZE_MAX);
    assert_string_equal(outcome.text,
                        "the body's JSON is nested more than 512 deep");
}


static void
test_fields(void **state)
{
    size_t i;

    /* paths, root, body, outcome; a leading space is the empty path */
    static const char *const cases[][4] = {
        { "a b c", "", "{\"b\" : [1, 2] , \"a\":\"x\"}", "\"x\" [1, 2] -" },
        { " a", "", " {\"a\":null} ", "{\"a\":null} null" },
        { " a", "", "7", "7 -" },
        { "a", "", "[{\"a\":1}]", "-" },
        { "a", "", "{\"x\":{\"a\":1},\"y\":\"a\",\"ab\":2}", "-" },
        { "a.b.c a d", "", "{\"a\":{\"b\":{\"c\":1}},\"d\":2}",
          "1 {\"b\":{\"c\":1}} 2" },
        { "a.b b", "", "{\"a\":[{\"b\":1}],\"b\":2}", "- 2" },
        { "a.b b", "", "{\"a\":{},\"b\":2}", "- 2" },
        { "a.b", "", "{\"a.b\":1}", "-" },
        { "a.x b.x", "", "{\"a\":{\"x\":1},\"b\":{\"x\":2}}", "1 2" },
        { "amount", "", "{\"\\u0061m\\u006Funt\":1}", "1" },
        { "größe 😀", "", "{\"gr\\u00f6ße\":1,\"\\ud83d\\ude00\":2}", "1 2" },
        { "a\\n", "", "{\"a\\n\":1,\"a\\\\n\":2}", "2" },
        { "a", "", "{\"a\\u0000\":1}", "-" },
        { "a_name_that_is_longer_than_two_blocks", "",
          "{\"a_name_that_is_longer_than_two_blocks\":1}", "1" },

        { "a", "", "{\"A\":1}", "~" },
        { "a.b a.c", "", "{\"a\":{\"B\":1}}", "~ -" },
        { "a.b c", "", "{\"A\":{\"b\":1}}", "~ -" },
        { "id ID", "", "{\"id\":1}", "1 ~" },
        { "id ID", "", "{\"ID\":1}", "~ 1" },
        { "status kind", "", "{\"ſtatus\":1,\"\\u212aind\":2}", "~ ~" },
        { "é", "", "{\"É\":1}", "-" },
        { "a@", "", "{\"a`\":1}", "-" },

        { " a", "in", "{\"a\":1,\"in\":{\"a\":2},\"a\":3}", "{\"a\":2} 2" },
        { " a", "in", "{\"a\":1}", "- -" },
        { " a", "in", "{\"in\":\"text\",\"a\":1}", "\"text\" -" },
        { " a", "in", "{\"In\":{\"a\":1}}", "~ ~" },
        { "a", "x.yy.z", "{\"x\":{\"z\":0,\"yy\":{\"z\":{\"a\":1}},\"a\":2}}",
          "1" },
        { "a", "x.y", "{\"x\":{},\"y\":{\"a\":1}}", "-" },
        { "a", "x.y", "{\"x\":[{\"y\":{\"a\":1}}]}", "-" },
        { "a", "x.x", "{\"x\":{\"x\":{\"a\":1}}}", "1" },
        { "a", "x.y", "{\"x\":{\"Y\":{\"a\":1}}}", "~" },
    };

    for (i = 0; i < mesh_countof(cases); i++) {
        expect(cases[i][0], cases[i][1], mesh_str(cases[i][2]), cases[i][3]);
    }
}


static void
test_repeated_fields(void **state)
{
    char   text[100];
    size_t i;

    /* paths, root, body, the field to blame */
    static const char *const cases[][4] = {
        { "amount", "", "{\"amount\":1,\"amount\":9999}", "amount" },
        { "amount", "", "{\"amount\":1,\"Amount\":9999}", "amount" },
        { "amount", "", "{\"AMOUNT\":1,\"amount\":9999}", "amount" },
        { "amount", "", "{\"AMOUNT\":1,\"Amount\":9999}", "amount" },
        { "amount", "", "{\"amount\":1,\"\\u0061mount\":9999}", "amount" },
        { "amount", "", "{\"amount\":1,\"\\u0041mount\":9999}", "amount" },
        { "cost", "", "{\"cost\":1,\"coſt\":9999}", "cost" },
        { "id ID", "", "{\"id\":1,\"ID\":2}", "ID" },
        { "a.b", "", "{\"a\":{\"b\":1,\"b\":1}}", "a.b" },
        { "a.b", "", "{\"a\":{\"b\":1},\"x\":[],\"a\":{}}", "a" },
        { "a.b", "", "{\"a\":null,\"A\":{\"b\":1}}", "a" },
        { "a", "in", "{\"in\":{\"a\":1},\"IN\":{}}", "in" },
        { "a", "in", "{\"in\":{\"a\":1,\"a\":2}}", "in.a" },
        { "a", "x.y", "{\"x\":{\"y\":{}},\"x\":0}", "x" },
        { "a", "x.y", "{\"x\":{\"y\":1,\"y\":{}}}", "x.y" },
    };

    for (i = 0; i < mesh_countof(cases); i++) {
        (void) snprintf(text, sizeof(text),
                        "the field \"%s\" occurs twice in the body's JSON",
                        cases[i][3]);
        expect(cases[i][0], cases[i][1], mesh_str(cases[i][2]), text);
    }

    expect("a", "", BODY("{\"b\":1,\"a\":2,\"b\":{\"a\":1,\"a\":1}}"), "2");
}


static void
test_full_set(void **state)
{
    int                 i;
    char                name[16];
    mesh_arena_t        arena = { 0 };
    mesh_json_scan_t    scan;
    mesh_json_fields_t *fields;

    fields = mesh_json_fields_create(&arena);

    for (i = 1; i <= MESH_JSON_MAX_FIELDS; i++) {
        (void) snprintf(name, sizeof(name), "f%d", i);
        assert_int_equal(mesh_json_fields_add(fields, mesh_str(name)), i);
    }

    assert_int_equal(mesh_json_fields_add(fields, BODY("more")), -1);
    assert_int_equal(mesh_json_fields_add(fields, BODY("f1.more")), -1);
    assert_int_equal(mesh_json_fields_add(fields, BODY("f7")), 7);
    assert_int_equal(mesh_json_fields_add(fields, BODY("")), 0);
    assert_true(mesh_str_is(mesh_json_fields_path(fields, 7), "f7"));

    mesh_json_scan_init(&scan, fields, BODY(""),
                        BODY("{\"f1\":0,\"f2\":\"\",\"f3\":[],\"f4\":{},"
                             "\"f5\":null,\"f6\":false,\"f64\":true}"));

    assert_int_equal(mesh_json_scan_run(&scan, SIZE_MAX), MESH_JSON_OK);
    assert_int_equal(mesh_json_scan_run(&scan, SIZE_MAX), MESH_JSON_OK);

    assert_int_equal(scan.values[1].type, MESH_JSON_NUMBER);
    assert_int_equal(scan.values[2].type, MESH_JSON_STRING);
    assert_int_equal(scan.values[3].type, MESH_JSON_ARRAY);
    assert_int_equal(scan.values[4].type, MESH_JSON_OBJECT);
    assert_int_equal(scan.values[5].type, MESH_JSON_NULL);
    assert_int_equal(scan.values[6].type, MESH_JSON_FALSE);
    assert_int_equal(scan.values[63].type, MESH_JSON_ABSENT);
    assert_int_equal(scan.values[64].type, MESH_JSON_TRUE);

    mesh_arena_free(&arena);
}


/* One long token must not hold the worker, and a paused scan may move. */

static void
test_pauses(void **state)
{
    size_t           i, runs;
    mesh_buf_t       body;
    mesh_json_scan_t scans[2];

    static const char *const cases[][3] = {
        { "\"", "a", "\"" },     { "\"", "語", "\"" }, { "\"", "\\n", "\"" },
        { "{\"", "k", "\":0}" }, { "[", " ", "]" },    { "[", "1,", "1]" },
    };

    for (i = 0; i < mesh_countof(cases); i++) {
        body = (mesh_buf_t){ 0 };
        mesh_buf_add_text(&body, cases[i][0]);

        while (body.len < 100000) {
            mesh_buf_add_text(&body, cases[i][1]);
        }

        mesh_buf_add_text(&body, cases[i][2]);
        mesh_json_scan_init(&scans[0], NULL, BODY(""), mesh_buf_str(&body));

        for (runs = 0;
             mesh_json_scan_run(&scans[runs % 2], 1000) == MESH_JSON_AGAIN;
             runs++)
        {
            scans[(runs + 1) % 2] = scans[runs % 2];
            memset(&scans[runs % 2], 0xa5, sizeof(mesh_json_scan_t));
        }

        assert_in_range(runs, 95, 105);
        assert_int_equal(scans[runs % 2].values[0].raw.len, body.len);

        mesh_buf_free(&body);
    }
}


static bool
is_string_content(mesh_str_t s)
{
    size_t n;

    for (/* void */; s.len; s.data += n, s.len -= n) {
        n = mesh_str_utf8_len(s);

        if (n == 0 || (uint8_t) s.data[0] < ' ' || s.data[0] == '"') {
            return false;
        }
    }

    return true;
}


/* Four bytes from the edges of UTF-8's ranges, at each place in a block. */

static void
test_utf8_in_blocks(void **state)
{
    char  *body;
    size_t i, k, code, count, size;

    static const uint8_t edges[] = {
        0x1f, '"',  0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc1,
        0xc2, 0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf1, 0xf4, 0xf5, 0xff,
    };

    size = 48;
    body = malloc(size);
    assert_non_null(body);

    count = mesh_countof(edges) * mesh_countof(edges);

    for (i = 0; i < count * count * 17; i++) {
        memset(body, 'a', size);
        memcpy(body, (char[]){ '"', '\xc3', '\xa9' }, 3);
        body[size - 1] = '"';

        for (k = 0, code = i / 17; k < 4; k++, code /= mesh_countof(edges)) {
            body[3 + i % 17 + k] = (char) edges[code % mesh_countof(edges)];
        }

        if (is_readable((mesh_str_t){ size, body })
            != is_string_content((mesh_str_t){ 4, body + 3 + i % 17 }))
        {
            fail_msg("sequence %zu at offset %zu", i / 17, 3 + i % 17);
        }
    }

    free(body);
}


static size_t
pick(uint64_t *seed, size_t n)
{
    *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;

    return (size_t) (*seed >> 33) % n;
}


static size_t
mutate(uint64_t *seed, char *body)
{
    size_t      len, at, edits;
    const char *source;

    static const char bytes[] = "\"\"\\\\{}[],,:: \n0019-+.eEutfnacd"
                                "\x01\x7f\x80\xbf\xc3\xe0\xed\xf0\xf4\xff";

    source = seeds[pick(seed, mesh_countof(seeds))];
    len = strlen(source);
    memcpy(body, source, len + 1);

    for (edits = 1 + pick(seed, 3); edits; edits--) {
        at = pick(seed, len);

        switch (pick(seed, 3)) {

        case 0:
            memmove(body + at, body + at + 1, len-- - at);
            break;

        case 1:
            memmove(body + at + 1, body + at, ++len - at);
            /* fall through */

        default:
            body[at] = bytes[pick(seed, sizeof(bytes) - 1)];
        }
    }

    return len;
}


static void
expect_same(const mesh_json_value_t *value, json_t *expected)
{
    json_t    *found;
    mesh_buf_t text = { 0 };

    assert_int_equal(value->type == MESH_JSON_ABSENT, expected == NULL);

    if (expected == NULL) {
        return;
    }

    mesh_json_value_text(value, &text);

    found = value->type == MESH_JSON_STRING
                ? json_stringn(text.len ? text.data : "", text.len)
                : json_loadb(text.data, text.len,
                             JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);

    assert_true(json_equal(found, expected));

    json_decref(found);
    mesh_buf_free(&text);
}


/* jansson refuses some well-formed numbers and escapes. */

static bool
is_beyond_jansson(const json_error_t *error)
{
    return json_error_code(error) == json_error_numeric_overflow
           || json_error_code(error) == json_error_null_byte_in_key
           || strstr(error->text, "invalid Unicode") != NULL;
}


static void
test_against_jansson(void **state)
{
    int                 a, c;
    char                text[256];
    size_t              i, good;
    json_t             *json;
    uint64_t            seed;
    mesh_str_t          body;
    json_error_t        error;
    mesh_arena_t        arena = { 0 };
    mesh_json_scan_t    scan;
    mesh_json_fields_t *fields;

    fields = mesh_json_fields_create(&arena);
    a = mesh_json_fields_add(fields, BODY("a"));
    c = mesh_json_fields_add(fields, BODY("b.c"));

    for (i = 0, good = 0, seed = 1; i < 40000; i++) {
        body = isolate((mesh_str_t){ mutate(&seed, text), text });
        json = json_loadb(body.data, body.len, JSON_DECODE_ANY | JSON_ALLOW_NUL,
                          &error);

        if (is_readable(body) != (json != NULL)
            && (json != NULL || !is_beyond_jansson(&error)))
        {
            fail_msg("the scanner and jansson disagree on %s", text);
        }

        mesh_json_scan_init(&scan, fields, BODY(""), body);

        if (json != NULL && mesh_json_scan_run(&scan, SIZE_MAX) == MESH_JSON_OK)
        {
            expect_same(&scan.values[0], json);
            expect_same(&scan.values[a], json_object_get(json, "a"));
            expect_same(&scan.values[c],
                        json_object_get(json_object_get(json, "b"), "c"));
            good++;
        }

        json_decref(json);
        free((void *) body.data);
    }

    assert_in_range(good, 4000, 36000);

    mesh_arena_free(&arena);
}


static void
test_any_budget(void **state)
{
    char     text[256];
    size_t   i, len;
    uint64_t seed;

    for (i = 0; i < mesh_countof(seeds); i++) {
        for (len = 0; len < strlen(seeds[i]); len++) {
            assert_memory_equal(
                scan_by("a", "", (mesh_str_t){ len, seeds[i] }, 7).text,
                "the body is ", 12);
        }
    }

    for (i = 0, seed = 2; i < 300; i++) {
        len = mutate(&seed, text);
        (void) scan_all_ways(" a b.c c", i % 3 ? "" : "b",
                             (mesh_str_t){ len, text });
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_well_formed),
        cmocka_unit_test(test_malformed),
        cmocka_unit_test(test_depth),
        cmocka_unit_test(test_fields),
        cmocka_unit_test(test_repeated_fields),
        cmocka_unit_test(test_full_set),
        cmocka_unit_test(test_pauses),
        cmocka_unit_test(test_utf8_in_blocks),
        cmocka_unit_test(test_against_jansson),
        cmocka_unit_test(test_any_budget),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
