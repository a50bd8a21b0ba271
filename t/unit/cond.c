#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "policy/cond.h"


/* Outcomes.  Any other text is part of the reason for being false. */
#define HOLDS NULL
#define FAILS ""


static const char sample[] =
    "{\"n\": 7, \"x\": 0.5, \"zero\": -0.0, \"yes\": true, \"no\": false,"
    " \"nil\": null, \"s\": \"ready\", \"blank\": \"\", \"digit\": \"7\","
    " \"text\": \"caf\\u00e9 \\ud83d\\ude00\\n\", \"half\": \"\\ud83d\","
    " \"list\": [1, \"two\", [3.0] ], \"none\": [ ], \"bare\": {\n},"
    " \"obj\": {\"k\": 1, \"in\": {\"deep\": [true]}},"
    " \"twin\": {\"\\u0069n\": {\"deep\": [1]}, \"k\": 1.0},"
    " \"other\": {\"k\": 1, \"in\": {\"deep\": [2]}},"
    " \"id\": 9007199254740993, \"uid\": 18446744073709551615, \"inf\": 1e999,"
    " \"größe\": 3, \"金額\": 4, \"len\": 5, \"_tool\": 6, \"index\": 0}";


static void
expect_below(const char *root, const char *text, mesh_str_t body,
             const char *outcome)
{
    bool                holds;
    char               *copy, reason[256] = { 0 };
    mesh_buf_t          why;
    mesh_arena_t        arena = { 0 };
    mesh_json_scan_t    scan;
    mesh_cond_error_t   error;
    const mesh_cond_t  *cond;
    mesh_json_fields_t *fields;

    /* a condition must outlive its text */

    copy = strdup(text);
    assert_non_null(copy);

    fields = mesh_json_fields_create(&arena);
    cond = mesh_cond_compile(&arena, mesh_str(copy), fields, &error);
    free(copy);

    if (cond == NULL) {
        fail_msg("%s: %s", text, error.message);
    }

    mesh_json_scan_init(&scan, fields, mesh_str(root), body);
    (void) mesh_json_scan_run(&scan, SIZE_MAX);

    why = mesh_buf_fixed(reason, sizeof(reason) - 1);
    holds = mesh_cond_holds(cond, &scan, &why);

    if (holds != (outcome == HOLDS)
        || (outcome != HOLDS && outcome[0] ? strstr(reason, outcome) == NULL
                                           : why.len != 0))
    {
        fail_msg("%s is %s: %s", text, holds ? "true" : "false", reason);
    }

    mesh_arena_free(&arena);
}


static void
expect(const char *text, mesh_str_t body, const char *outcome)
{
    expect_below("", text, body, outcome);
}


static void
repeat(mesh_buf_t *out, const char *head, const char *unit, size_t n)
{
    mesh_buf_add_text(out, head);

    while (n--) {
        mesh_buf_add_text(out, unit);
    }

    assert_false(out->failed);
}


/* Each of these holds, and its negation is false by plain logic. */

static void
test_language(void **state)
{
    char       negation[200];
    size_t     i;
    mesh_buf_t out;

    static const char *const truths[] = {
        "n == 7 and n != 8 and n < 8 and n <= 7 and n > 6 and n >= 7",
        "not (n < 7 or n > 7 or n <= 6 or n >= 8)",
        "0.5 <= x <= 0.9 < n != 1",
        "not 1 < n < 5",
        "not 9 < n < 1 / 0",
        "n == 7.0 == 7e0 == 70E-1 == 7. and x == .5 and 1_000 == 1000",
        "yes == true == True == 1 and no == false == False == 0",
        "nil == null == None and nil != false and nil != 0",
        "digit != 7 and s != 'Ready' and none != bare and blank != nil",
        "id == 9007199254740993 and id != 9007199254740992",
        "id > 9007199254740992.0",
        "uid == 18446744073709551615 != 18446744073709551614 and -uid < 0",

        "1 + 2 * 3 == n and (1 + 2) * 3 == 9 and 10 - 2 - 1 == n",
        "n / 2 == 3.5 and 28 / 2 / 2 == n and -n % 3 == 2",
        "yes + yes == 2 and -yes == -1 and +n == --n",

        "n and x and yes and s and list and obj and uid and [0] and '0'",
        "not (zero or no or nil or blank or none or bare or [] or '' or 0)",
        "(blank or s) == 'ready' and (s and n) == 7 and (nil and n) == null",
        "yes or no and no",
        "not n == 8",
        "!n == 8 && !no || no",
        "!!n&&n!=8",
        "yes or 1 / 0",
        "not (no and s < 1)",
        "n == 7\n\tand\r\nyes",

        "s == 'ready' == \"ready\" and 'it\\'s' == \"it's\"",
        "text == 'café 😀\\n' == 'caf\\xe9 \\U0001F600\\12'",
        "'\\ud83d\\ude00' == '😀' != half == '\\ud83d'",
        "'\\d' == '\\\\d' and len('\\\\n') == 2 and len('\\0') == 1",
        "'Z' < 'a' < 'ab' < 'b' < 'é' < half < '\\uffff' < '😀'",
        "'caf' < text < 'cag' and text > 'cafz' and text < 'café 😁'",

        "list == [1, 'two', [3]] == [yes, 'two', [n - 4],] and none == []",
        "list != [1, 'two'] and list != [1, 'two', [3], 4]",
        "[1] < list < [1, 'z'] and list >= [1, 'two', [3]] and none < list",
        "[nil, 1] < [nil, 2] and [obj] <= [twin]",
        "obj == twin and obj != other and obj != bare and bare == bare",

        "s in ['new', 'ready'] and s not in ['Ready'] and s not\n in []",
        "s in ('new', 'ready') and s in ('ready',) and s not in ()",
        "'ead' in (s) and n in [x, 14 / 2] and -1 in [-1]",
        "true in list and [3] in list and 3 not in list and obj in [twin]",
        "'' in blank and 'é 😀' in text and 'u00e9' not in text",
        "half not in text and 'ready!' not in s",
        "'in' in twin and 'deep' not in obj and 1 not in obj",
        "'n' in calling_agent_response and not 'm' in calling_agent_response",

        "obj.in.deep == [true] and calling_agent_response.obj.k == 1",
        "größe + 金額 == 7 and len == 5 and _tool == 6 and not index",

        "len(text) == 7 and len(half) == 1 and len(blank) == 0",
        "len(list) == 3 and len(none) == 0 and len([n, n]) == 2",
        "len(obj) == 2 and len(bare) == 0",
        "get(n, 0) == 7 and get(gone, 1) == 1 and get(nil, 1) == null",
        "get(obj.k, 0) == get(obj.gone, 1) == get(s.k, 1) == get(no.a.b, 1)",
        "get(gone, get(lost, n)) == 7 == get(n, gone)",
        "len(get(calling_agent_response.gone, [])) == 0",
    };

    for (i = 0; i < mesh_countof(truths); i++) {
        out = mesh_buf_fixed(negation, sizeof(negation));
        mesh_buf_printf(&out, "not (%s)", truths[i]);

        expect(truths[i], mesh_str(sample), HOLDS);
        expect(negation, mesh_str(sample), FAILS);
    }
}


/* Each of these is false for a reason, and so is its negation. */

static void
test_errors(void **state)
{
    char       negation[200];
    size_t     i;
    mesh_buf_t out;

    static const char *const cases[][2] = {
        { "gone", "the field \"gone\" is absent" },
        { "yes or gone", "\"gone\" is absent" },
        { "no and gone", "\"gone\" is absent" },
        { "get(gone, 1) or gone", "\"gone\" is absent" },
        { "get(gone, lost)", "\"lost\" is absent" },
        { "obj.gone != 1", "\"obj.gone\" is absent" },
        { "s.k", "\"s.k\" is absent" },
        { "N", "another letter case" },
        { "digit < 8", "\"<\" cannot compare a string with a number" },
        { "nil >= 0 or yes", "\">=\" cannot compare null with a number" },
        { "nil <= nil", "cannot compare null with null" },
        { "obj >= twin", "cannot compare an object with an object" },
        { "list < [1, 2]", "items have no order" },
        { "[obj] < [other]", "items have no order" },
        { "n / zero", "division by zero" },
        { "n % no", "division by zero" },
        { "s + 's'", "\"+\" works on numbers, not on a string" },
        { "2 * list", "\"*\" works on numbers, not on a list" },
        { "-nil", "\"-\" works on numbers, not on null" },
        { "+s", "\"+\" works on numbers" },
        { "id * id", "too large for arithmetic" },
        { "inf > 0", "a number in the body is too large" },
        { "len(n)", "not a number" },
        { "7 in digit", "cannot look for a number in a string" },
        { "s in nil", "cannot look for a string in null" },
        { "list in obj", "cannot look for a list in an object" },
        { "1 in [1, 1 / 0]", "division by zero" },
    };

    for (i = 0; i < mesh_countof(cases); i++) {
        out = mesh_buf_fixed(negation, sizeof(negation));
        mesh_buf_printf(&out, "not (%s)", cases[i][0]);

        expect(cases[i][0], mesh_str(sample), cases[i][1]);
        expect(negation, mesh_str(sample), cases[i][1]);
    }
}


static void
test_bodies(void **state)
{
    size_t i;

    static const char *const cases[][3] = {
        { "amount < 100", "\xef\xbb\xbf{\"amount\":1}\r\n", HOLDS },
        { "amount < 100", "{\"amount\":1,\"note\":\"\\ud83d\"}", HOLDS },
        { "amount < 100", "{\"amount\":1,\"amount\":9999}", "twice" },
        { "amount < 100", "{\"amount\":1,\"Amount\":9999}", "twice" },
        { "amount < 100", "{\"amount\":1,\"\\u0061mount\":9999}", "twice" },
        { "amount < 100", "{\"amount\":1} x", "not JSON" },
        { "get(amount, 0) < 100", "{}", HOLDS },
        { "get(amount, 0) < 100", "", "empty" },
        { "get(amount, 0) < 100", "{\"Amount\":9999}", "letter case" },
        { "1 or get(a.b, 0)", "{\"A\":{\"b\":9999}}", "letter case" },
        { "get(id, 0) or get(ID, 0)", "{\"id\":1}", "letter case" },
        { "1 == 1", "text", "not JSON" },
        { "always", "text", HOLDS },
        { "false", "{}", FAILS },
        { "calling_agent_response == [1]", "[1]", HOLDS },
        { "calling_agent_response", "{}", FAILS },

        { "a == b", "{\"a\":{\"k\":1,\"k\":1},\"b\":{\"k\":1}}", "twice" },
        { "a != b", "{\"a\":{\"k\":1},\"b\":{\"k\":2,\"K\":1}}", "twice" },
        { "a == a", "{\"a\":[{\"x\":{\"k\":1,\"\\u006b\":2}}]}", "twice" },
        { "a != b", "{\"a\":{\"k\":1},\"b\":{\"K\":1}}", HOLDS },
        { "len(a) == 2", "{\"a\":{\"k\":1,\"k\":2}}", "twice" },
        { "'k' in a", "{\"a\":{\"k\":1,\"K\":2}}", "twice" },
        { "'j' in a", "{\"a\":{\"k\":1,\"K\":2,\"j\":3}}", HOLDS },
        { "'admin' not in a", "{\"a\":{\"Admin\":1}}", "letter case" },
    };

    for (i = 0; i < mesh_countof(cases); i++) {
        expect(cases[i][0], mesh_str(cases[i][1]), cases[i][2]);
    }

    expect_below("input", "calling_agent_response.a == a == 2",
                 mesh_str("{\"a\":1,\"input\":{\"a\":2}}"), HOLDS);
    expect_below("input", "get(a, 0) < 5", mesh_str("{\"a\":9}"),
                 "\"input\" (the handoff_root) is absent");
    expect_below("input", "get(a, 0) < 5", mesh_str("{\"Input\":{\"a\":9}}"),
                 "letter case");
}


/* The edges of a route share one set, and each minds only its own fields. */

static void
test_shared_scan(void **state)
{
    char                reason[8];
    mesh_buf_t          why;
    mesh_arena_t        arena = { 0 };
    mesh_json_scan_t    scan;
    mesh_cond_error_t   error;
    const mesh_cond_t  *first, *second;
    mesh_json_fields_t *fields;

    fields = mesh_json_fields_create(&arena);
    first = mesh_cond_compile(&arena, mesh_str("a and b"), fields, &error);
    second = mesh_cond_compile(&arena, mesh_str("b"), fields, &error);

    mesh_json_scan_init(&scan, fields, mesh_str(""),
                        mesh_str("{\"b\":1,\"c\":2}"));

    assert_int_equal(mesh_json_scan_run(&scan, 8), MESH_JSON_AGAIN);
    assert_false(mesh_cond_holds(second, &scan, NULL));

    assert_int_equal(mesh_json_scan_run(&scan, 8), MESH_JSON_OK);
    assert_true(mesh_cond_holds(second, &scan, NULL));

    why = mesh_buf_fixed(reason, sizeof(reason));
    assert_false(mesh_cond_holds(first, &scan, &why));
    assert_true(mesh_str_is(mesh_buf_str(&why), "the fie"));

    mesh_arena_free(&arena);
}


static void
test_long_strings(void **state)
{
    size_t     n;
    mesh_buf_t body = { 0 };

    /* the match slides over the seam between two windows */

    for (n = 2 * MESH_COND_MAX_PART - 12; n < 2 * MESH_COND_MAX_PART + 2; n++) {
        body.len = 0;
        repeat(&body, "{\"a\":\"", "n", n);
        repeat(&body, "n\\u00e9\\nédle\",\"b\":\"", "\\u006e", n);
        repeat(&body, "né\\n\\u00e9dle\"}", "", 0);

        expect("'né\\nédle' in a and 'né\\nédlé' not in a and a == b "
               "and len(a) == len(b) > 16000",
               mesh_buf_str(&body), HOLDS);
    }

    for (n = MESH_COND_MAX_PART; n <= MESH_COND_MAX_PART + 1; n++) {
        body.len = 0;
        repeat(&body, "{\"a\":\"", "\\n", n);
        repeat(&body, "\",\"b\":\"", "b", 3 * n - 100);
        repeat(&body, "", "\\n", n);
        repeat(&body, "\"}", "", 0);

        expect("a in b", mesh_buf_str(&body),
               n == MESH_COND_MAX_PART ? HOLDS : "more than 8192 bytes");
    }

    mesh_buf_free(&body);
}


static void
test_wide_objects(void **state)
{
    size_t     i, n;
    mesh_buf_t body = { 0 };

    for (n = MESH_COND_MAX_KEYS; n <= MESH_COND_MAX_KEYS + 1; n++) {
        body.len = 0;
        mesh_buf_add_text(&body, "{\"a\":");

        for (i = 0; i < n; i++) {
            mesh_buf_printf(&body, "%c\"k%zu\":%zu", i ? ',' : '{', i, i);
        }

        mesh_buf_add_text(&body, "},\"b\":");

        for (i = n; i > 0; i--) {
            mesh_buf_printf(&body, "%c\"k%zu\":%zu", i < n ? ',' : '{', i - 1,
                            i - 1);
        }

        mesh_buf_add_text(&body, "}}");

        expect("'k9' in a", mesh_buf_str(&body), HOLDS);
        expect("a == b and len(a) == 4096", mesh_buf_str(&body),
               n == MESH_COND_MAX_KEYS ? HOLDS : "the limit is 4096 keys");
    }

    mesh_buf_free(&body);
}


static void
test_work_limit(void **state)
{
    mesh_buf_t body = { 0 };

    /* a few passes over a large body are fine */

    repeat(&body, "{\"a\":[", "\"item\",", 400000);
    repeat(&body, "7]}", "", 0);
    expect("len(a) == 400001 and 7 in a and a == a", mesh_buf_str(&body),
           HOLDS);

    /* so is the deepest value there can be */

    body.len = 0;
    repeat(&body, "", "{\"a\":", MESH_JSON_MAX_DEPTH);
    repeat(&body, "1", "}", MESH_JSON_MAX_DEPTH);
    expect("a == a", mesh_buf_str(&body), HOLDS);

    /* each level of nesting walks all that is inside it again */

    body.len = 0;
    repeat(&body, "{\"a\":", "[", 500);
    repeat(&body, "", "0,", 100000);
    repeat(&body, "0", "]", 500);
    repeat(&body, "}", "", 0);
    expect("a == a", mesh_buf_str(&body), "work limit");

    /* and each item of a list has the large object walked again */

    body.len = 0;
    repeat(&body, "{\"a\":{\"k\":\"", "x", 100000);
    repeat(&body, "\"},\"b\":[", "{},", 100000);
    repeat(&body, "0]}", "", 0);
    expect("a not in b", mesh_buf_str(&body), "work limit");

    mesh_buf_free(&body);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_language),
        cmocka_unit_test(test_errors),
        cmocka_unit_test(test_bodies),
        cmocka_unit_test(test_shared_scan),
        cmocka_unit_test(test_long_strings),
        cmocka_unit_test(test_wide_objects),
        cmocka_unit_test(test_work_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
