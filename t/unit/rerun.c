#include <jansson.h>

#include "unit_test.h"
#include "wire/rerun.h"


#define OURS "'_rerun_context':{'n':2}"


/* "expected" is NULL if the body cannot be amended. */

static void
amends(const char *root, const char *body, const char *expected)
{
    char             in[256], text[256];
    mesh_buf_t       out = { 0 };
    mesh_json_scan_t scan;

    mesh_json_scan_init(&scan, NULL, mesh_str(root),
                        requote(body, in, sizeof(in)));
    (void) mesh_json_scan_run(&scan, SIZE_MAX);

    assert_int_equal(mesh_rerun_amend(mesh_str(in), &scan.values[0],
                                      mesh_str("{\"n\":2}"), &out),
                     expected != NULL);

    reads(mesh_buf_str(&out),
          requote(expected ? expected : "", text, sizeof(text)).data);
    mesh_buf_free(&out);
}


static void
test_amending(void **state)
{
    amends("", "", "{" OURS "}");
    amends("", "\xef\xbb\xbf\r\n", "{" OURS "}");
    amends("", "{ \n}", "{" OURS "}");
    amends("", "\xef\xbb\xbf {'a': 1.10, 'b' : [ '}' ] }\n",
           "\xef\xbb\xbf {'a': 1.10,'b' : [ '}' ]," OURS "}\n");
    amends("p.in", "{'p': {'in': {'a': 1}, 'z': 0}}",
           "{'p': {'in': {'a': 1," OURS "}, 'z': 0}}");
}


static void
test_earlier_contexts_go(void **state)
{
    amends("", "{'_rerun_context': {}}", "{" OURS "}");
    amends("", "{'_rerun_context': 1, 'a': 1, '\\u005frerun_context': 2}",
           "{'a': 1," OURS "}");
    amends("", "{'a': {'_rerun_context': 1}, 'b': '_rerun_context'}",
           "{'a': {'_rerun_context': 1},'b': '_rerun_context'," OURS "}");
}


static void
test_what_is_no_object(void **state)
{
    amends("", "[{}]", NULL);
    amends("", "plain text", NULL);
    amends("", "{'a': 1", NULL);
    amends("in", "{'in': 'text'}", NULL);
    amends("in", "{}", NULL);
}


/* Compares "previous_output" by another parser, and releases "expected". */

static void
tells(mesh_str_t output, json_t *expected)
{
    json_t      *context, *whole;
    mesh_buf_t   out = { 0 };
    mesh_rerun_t rerun = { MESH_STR("\"x\" is missing"), output,
                           MESH_STR("{\"x\":\"int\"}"), 2 };

    mesh_rerun_describe(&rerun, &out);

    context = json_loadb(out.data, out.len, JSON_ALLOW_NUL, NULL);
    whole = json_pack("{ss so s{ss} si}", "error", rerun.error.data,
                      "previous_output", expected, "expected_shape", "x", "int",
                      "attempt", 2);

    assert_true(json_equal(context, whole));

    json_decref(context);
    json_decref(whole);
    mesh_buf_free(&out);
}


static void
test_describing(void **state)
{
    tells(mesh_str("\xef\xbb\xbf {\"y\": 1}\n"), json_pack("{si}", "y", 1));
    tells(mesh_str("7"), json_integer(7));
    tells(mesh_str("{\"y\": 1"), json_string("{\"y\": 1"));
    tells(mesh_str("1, \"attempt\": 9"), json_string("1, \"attempt\": 9"));
    tells((mesh_str_t){ 0 }, json_string(""));
    tells((mesh_str_t){ 2, "\xff\0" }, json_stringn("\xef\xbf\xbd\0", 4));
}


static void
test_a_long_output_is_cut(void **state)
{
    static char text[MESH_RERUN_OUTPUT_MAX + 2];

    const size_t max = MESH_RERUN_OUTPUT_MAX;

    memset(text, 'a', sizeof(text));
    text[0] = text[max - 1] = '"';
    tells((mesh_str_t){ max, text }, json_stringn(text + 1, max - 2));

    /* the limit falls inside a character */

    text[max - 1] = '\xc3';
    text[max] = '\xa9';
    text[max + 1] = '"';
    tells((mesh_str_t){ max + 2, text }, json_stringn(text, max - 1));
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_amending),
        cmocka_unit_test(test_earlier_contexts_go),
        cmocka_unit_test(test_what_is_no_object),
        cmocka_unit_test(test_describing),
        cmocka_unit_test(test_a_long_output_is_cut),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
