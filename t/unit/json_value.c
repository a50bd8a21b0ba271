#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "wire/json_value.h"


static void
test_text(void **state)
{
    size_t            i;
    mesh_buf_t        out;
    mesh_json_value_t value;

    static const struct {
        const char *raw;
        mesh_str_t  text;
    } cases[] = {
        { "\"\"", MESH_STR("") },
        { "\"a\\n\\\"b\\\\\"", MESH_STR("a\n\"b\\") },
        { "\"\\u0000\\u00e9\\u65e5\\ud83d\\ude00é\"", MESH_STR("\0é日😀é") },
        { "\"\\ud83d\"", MESH_STR("\xef\xbf\xbd") },
        { "\"\\ude00\\ud83d\\u0041\"",
          MESH_STR("\xef\xbf\xbd\xef\xbf\xbd\x41") },
        { "1.50", MESH_STR("1.50") },
        { "[ \"\\n\" ]", MESH_STR("[ \"\\n\" ]") },
    };

    for (i = 0; i < mesh_countof(cases); i++) {
        out = (mesh_buf_t){ 0 };
        value.type = mesh_json_value_type(cases[i].raw[0]);
        value.raw = mesh_str(cases[i].raw);

        mesh_json_value_text(&value, &out);
        assert_true(mesh_str_eq(mesh_buf_str(&out), cases[i].text));
        mesh_buf_free(&out);
    }

    value.type = MESH_JSON_ABSENT;
    mesh_json_value_text(&value, &out);
    assert_int_equal(out.len, 0);
}


static void
test_items(void **state)
{
    mesh_buf_t        out = { 0 };
    mesh_str_t        items;
    mesh_json_value_t item;

    items = mesh_json_value_items(
        mesh_str("{ \"a\\\\\" : [\"]\\\"\", {}],\"é\":-1.5 ,\"\":null\n}"));

    while (mesh_json_value_next(&items, &item)) {
        mesh_buf_printf(&out, "<%.*s>", MESH_FMT(item.raw));
    }

    assert_true(
        mesh_str_is(mesh_buf_str(&out),
                    "<\"a\\\\\"><[\"]\\\"\", {}]><\"é\"><-1.5><\"\"><null>"));

    mesh_buf_free(&out);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_text),
        cmocka_unit_test(test_items),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
