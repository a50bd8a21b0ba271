#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "policy/cond.h"


/* The message is empty if the text compiles. */

static mesh_cond_error_t
compile(mesh_str_t text, bool *always)
{
    mesh_arena_t       arena = { 0 };
    mesh_cond_error_t  error = { 0 };
    const mesh_cond_t *cond;

    cond = mesh_cond_compile(&arena, text, mesh_json_fields_create(&arena),
                             &error);

    assert_int_equal(cond == NULL, error.message[0] != '\0');
    assert_true(strlen(error.message) < sizeof(error.message) - 1);

    *always = cond != NULL && mesh_cond_always(cond);

    mesh_arena_free(&arena);

    return error;
}


static void
test_always(void **state)
{
    bool   always;
    size_t i;

    static const struct {
        mesh_str_t text;
        bool       always;
    } cases[] = {
        { { 0, NULL }, true },           { MESH_STR(" \n"), true },
        { MESH_STR("always"), true },    { MESH_STR(" always\r\n"), true },
        { MESH_STR("true"), true },      { MESH_STR("True"), true },
        { MESH_STR("false"), false },    { MESH_STR("true or x"), false },
        { MESH_STR("'always'"), false }, { MESH_STR("always == 1"), false },
    };

    for (i = 0; i < mesh_countof(cases); i++) {
        assert_int_equal(compile(cases[i].text, &always).message[0], '\0');
        assert_int_equal(always, cases[i].always);
    }
}


static void
test_errors(void **state)
{
    bool              always;
    size_t            i;
    mesh_cond_error_t error;

    static const struct {
        const char *text;
        size_t      offset;
        const char *says;
    } cases[] = {
        { "status = 'ok'", 7, "write == to compare" },
        { "a === 1", 2, "write == to compare" },
        { "a !== 1", 2, "write !=" },
        { "a <> 1", 2, "write !=" },
        { "a => 1", 2, "write >=" },
        { "a≤1", 1, "write <=" },
        { "a & b", 2, "\"and\"" },
        { "a | b", 2, "\"or\"" },
        { "a is None", 2, "write == for \"is\"" },
        { "a AND b", 2, "lower case" },
        { "(a OR b)", 3, "lower case" },
        { "NOT a", 0, "lower case" },
        { "a == TRUE", 5, "lower case" },
        { "a == !b", 5, "parentheses" },
        { "a not b", 2, "not in" },
        { "not\nin a", 0, "unexpected \"not in\"" },
        { "a ** 2", 2, "no powers" },
        { "a // 2", 2, "no floor division" },
        { "a if b else c", 2, "no conditional" },
        { "[x for x in a]", 3, "no loops" },
        { "a contains 'x'", 2, "'part' in field" },
        { "items[0] == 1", 5, "no subscripts" },
        { "items.0 == 1", 6, "no index" },
        { "a. b", 1, "a dot joins" },
        { "a == {}", 5, "len(x) == 0" },
        { "$a", 0, "name a field bare" },
        { "a # why", 2, "comment" },
        { "abs(a) > 1", 0, "unknown function \"abs\"" },
        { "a.lower() == 'x'", 2, "no methods" },
        { "calling_agent_response.get('a')", 23, "get(x, default)" },
        { "len()", 4, "expected a field or a value" },
        { "len(a, b)", 5, "\")\" to end the call" },
        { "get(a)", 5, "a comma and a default" },
        { "get('a', 0)", 4, "without quotes" },
        { "a == 'open", 5, "add the closing '" },
        { "a == \"open\\\"", 5, "add the closing \"" },
        { "a == 'two\nlines'", 5, "never closed" },
        { "a == “x”", 5, "straight quotes" },
        { "a == ‘x’", 5, "straight quotes" },
        { "a\xc2\xa0== 1", 1, "U+00A0: write a plain space" },
        { "a > −1", 4, "plain minus" },
        { "a \x1b[0m", 2, "character U+001B" },
        { "a == '\\x4'", 6, "malformed escape" },
        { "a == '\\U00110000'", 6, "malformed escape" },
        { "a == '\\N{DASH}'", 6, "malformed escape" },
        { "a == 'caf\xe9'", 9, "UTF-8" },
        { "a in ['x' 'y']", 10, "unexpected string: expected a comma" },
        { "a == (1, 2)", 5, "square brackets" },
        { "()", 0, "square brackets" },
        { "[,]", 1, "expected a field or a value" },
        { "a == 007", 5, "malformed number" },
        { "a == 0x1f", 5, "malformed number" },
        { "a > 10k", 4, "malformed number" },
        { "a > 1e", 4, "malformed number" },
        { "a > 1__0", 4, "malformed number" },
        { "a == 1.2.3", 5, "malformed number" },
        { "a < 1e999", 4, "too large" },
        { "a b", 2, "expected an operator" },
        { "a ==", 4, "ends too soon" },
        { "(a", 2, "\")\"" },
        { "a)", 1, "unexpected \")\"" },
        { "[a", 2, "\"]\"" },
        { "and a", 0, "expected a field or a value" },
    };

    for (i = 0; i < mesh_countof(cases); i++) {
        error = compile(mesh_str(cases[i].text), &always);

        if (error.offset != cases[i].offset
            || strstr(error.message, cases[i].says) == NULL)
        {
            fail_msg("%s: %zu: %s", cases[i].text, error.offset, error.message);
        }
    }
}


static void
test_limits(void **state)
{
    bool              always;
    size_t            i, k, n;
    mesh_buf_t        text;
    mesh_cond_error_t error;

    /* "before" and "after" are repeated; a "#" counts the repeats */
    static const struct {
        const char *head, *before, *middle, *after;
        size_t      most;
        const char *says;
    } cases[] = {
        { "", "(", "a", ")", MESH_COND_MAX_DEPTH, "nested" },
        { "", "[", "a", "]", MESH_COND_MAX_DEPTH, "nested" },
        { "", "not ", "a", "", MESH_COND_MAX_DEPTH, "nested" },
        { "", "-", "a", "", MESH_COND_MAX_DEPTH, "nested" },
        { "", "get(a,", "1", ")", MESH_COND_MAX_DEPTH, "nested" },
        { "", "len(", "a", ")", MESH_COND_MAX_DEPTH, "nested" },
        { "", "a+", "11", "", MESH_COND_MAX_TEXT / 2 - 1, "longer" },
        { "[", "-1,", "]", "", (MESH_COND_MAX_TEXT - 2) / 3, "longer" },
        { "[", "a,", "]", "", MESH_COND_MAX_ITEMS, "items in all" },
        { "", "[a,1]<", "1", "", MESH_COND_MAX_ITEMS / 2, "items in all" },
        { "1", "+f#", "", "", MESH_JSON_MAX_FIELDS, "too many fields" },
        { "a", ".b", "", "", MESH_JSON_MAX_FIELDS - 1, "too many fields" },
    };

    for (i = 0; i < 2 * mesh_countof(cases); i++) {
        n = cases[i / 2].most + i % 2;

        text = (mesh_buf_t){ 0 };
        mesh_buf_add_text(&text, cases[i / 2].head);

        for (k = 0; k < n; k++) {
            mesh_buf_add_text(&text, cases[i / 2].before);

            if (text.data[text.len - 1] == '#') {
                text.len--;
                mesh_buf_add_uint(&text, k);
            }
        }

        mesh_buf_add_text(&text, cases[i / 2].middle);

        for (k = 0; k < n; k++) {
            mesh_buf_add_text(&text, cases[i / 2].after);
        }

        error = compile(mesh_buf_str(&text), &always);

        if (i % 2) {
            assert_non_null(strstr(error.message, cases[i / 2].says));

        } else {
            assert_string_equal(error.message, "");
        }

        mesh_buf_free(&text);
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_always),
        cmocka_unit_test(test_errors),
        cmocka_unit_test(test_limits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
