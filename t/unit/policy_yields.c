#include "policy_test.h"
#include "unit_test.h"


#define ENFORCED QUIET_MESH "    enforce_yields: true\n    yields: "


static void
breaks(const char *reply, const char *faults)
{
    bool             kept;
    char             json[1024], expected[512];
    mesh_buf_t       why = { 0 };
    mesh_json_scan_t scan;

    mesh_json_scan_init(&scan, NULL, mesh_str(""),
                        requote(reply, json, sizeof(json)));
    assert_int_equal(mesh_json_scan_run(&scan, SIZE_MAX), MESH_JSON_OK);

    kept =
        mesh_yields_check(agent("a")->recovery.contract, &scan.values[0], &why);

    assert_int_equal(kept, faults[0] == '\0');
    reads(mesh_buf_str(&why), requote(faults, expected, sizeof(expected)).data);
    mesh_buf_free(&why);
}


static void
keeps(const char *reply)
{
    breaks(reply, "");
}


static void
shape_is(const char *shape)
{
    char expected[512];

    reads(mesh_yields_shape(agent("a")->recovery.contract),
          requote(shape, expected, sizeof(expected)).data);
}


static void
test_types(void **state)
{
    static const char *const values[] = { "\"1\"", "1",  "1.5", "true",
                                          "false", "[]", "{}",  "null" };

    static const struct {
        const char *names;
        const char *passes; /* by value */
    } types[] = {
        { "string str text String", "x-------" },
        { "number float double decimal", "-xx-----" },
        { "integer int", "-x------" },
        { "boolean bool", "---xx---" },
        { "array list LIST", "-----x--" },
        { "object dict dictionary map", "------x-" },
        { "null none", "-------x" },
        { "any json", "xxxxxxxx" },
    };

    size_t           i, k;
    mesh_buf_t       text = { 0 }, why = { 0 };
    mesh_str_t       names, name;
    mesh_json_scan_t scan;

    for (i = 0; i < mesh_countof(types); i++) {
        for (names = mesh_str(types[i].names); names.len; /* void */) {
            name = mesh_str_cut(&names, ' ');
            mesh_buf_printf(&text, ENFORCED "{x: '%.*s'}", MESH_FMT(name));
            parse_buf(&text);
            assert_string_equal(said, "");

            for (k = 0; k < mesh_countof(values); k++) {
                mesh_buf_printf(&text, "{\"x\":%s}", values[k]);
                mesh_json_scan_init(&scan, NULL, mesh_str(""),
                                    mesh_buf_str(&text));
                assert_int_equal(mesh_json_scan_run(&scan, SIZE_MAX),
                                 MESH_JSON_OK);
                assert_int_equal(
                    mesh_yields_check(agent("a")->recovery.contract,
                                      &scan.values[0], &why),
                    types[i].passes[k] == 'x');
                mesh_buf_free(&text);
            }
        }
    }

    mesh_buf_free(&why);
}


static void
test_integers(void **state)
{
    loads_quietly(ENFORCED "{n: [integer]}");

    keeps("{'n': [0, -7, 3.0, 1e3, 250E-1, 123456789012345678901234567890]}");
    breaks("{'n': [1, 1e-1]}", "'n[1]' must be an integer, not a fraction");
}


static void
test_fields(void **state)
{
    loads_quietly(ENFORCED "{ok: boolean, caf\xc3\xa9: any, a.b: list}");
    shape_is("{'ok':'boolean','caf\xc3\xa9':'any','a.b':'list'}");

    keeps("{'a.b': [], 'x': 1, 'x': 2, 'caf\\u00e9': null, '\\u006fk': true}");

    breaks("{'OK': true, 'a': {'b': []}}",
           "'ok' is missing; 'caf\xc3\xa9' is missing; 'a.b' is missing");
    breaks("{'ok': 's3cret', 'caf\xc3\xa9': 1, 'a.b': []}",
           "'ok' must be a boolean, not a string");
    breaks("{'ok': true, 'caf\xc3\xa9': 1, 'a.b': [], '\\u006fk': true}",
           "'ok' occurs twice");
    breaks("[{'ok': true}]", "the reply must be an object, not an array");
    breaks("null", "the reply must be an object, not null");
}


static void
test_nesting(void **state)
{
    loads_quietly(ENFORCED
                  "\n"
                  "      rows:\n"
                  "        type: list\n"
                  "        description: What was found.\n"
                  "        items:\n"
                  "          type: object\n"
                  "          fields:\n"
                  "            id: {type: int}\n"
                  "            note: {type: string, nullable: true}\n");
    shape_is("{'rows':{'type':'list','items':{'type':'object','fields':{"
             "'id':'int','note':{'type':'string','nullable':true}}}}}");

    keeps("{'rows': []}");
    keeps("{'rows': [{'id': 1, 'note': null}, {'note': '', 'id': 2, 'z': 0}]}");

    breaks("{'rows': null}", "'rows' must be an array, not null");
    breaks("{'rows': [{'id': 1}, {'id': null, 'note': 1}]}",
           "'rows[0].note' is missing; "
           "'rows[1].id' must be an integer, not null; "
           "'rows[1].note' must be a string or null, not a number");

    loads_quietly(ENFORCED "{n: [bool], z: any}");
    breaks("{'n': [0, 0, 0, 0, 0, 0, 0]}",
           "'n[0]' must be a boolean, not a number; "
           "'n[1]' must be a boolean, not a number; "
           "'n[2]' must be a boolean, not a number; "
           "'n[3]' must be a boolean, not a number; "
           "'n[4]' must be a boolean, not a number");
}


static void
test_short_forms(void **state)
{
    loads_quietly(ENFORCED "[title, {score: number}]");
    shape_is("{'title':'any','score':'number'}");
    breaks("{'score': 1}", "'title' is missing");

    loads_quietly(ENFORCED "{a: [], b: [str], c: , d: {}, e: {items: int}}");
    shape_is("{'a':'array','b':{'type':'array','items':'str'},'c':'any',"
             "'d':'object','e':{'type':'array','items':'int'}}");

    loads_quietly(ENFORCED "{order: {items: list, total: number}}");
    breaks("{'order': {'items': []}}", "'order.total' is missing");

    /* fields may be named like the keys of a declaration */

    loads_quietly(ENFORCED "{type: string, x: {fields: {type: int}}}");
    keeps("{'type': 'a', 'x': {'type': 1}}");
    breaks("{'x': {}}", "'x.type' is missing; 'type' is missing");
}


static void
test_doubtful_contracts(void **state)
{
    warns(ENFORCED "{x: strnig}", "5:17: warning: unknown type \"strnig\"");
    keeps("{'x': 1}");
    breaks("{}", "'x' is missing");

    warns(ENFORCED "{x: [low, high]}", "not one type");
    keeps("{'x': 'low'}");

    warns(ENFORCED "{x: {type: string, enum: [a]}}", "\"enum\" is ignored");
    breaks("{'x': 1}", "'x' must be a string, not a number");

    warns(ENFORCED "{x: {type: any, items: int}}", "\"items\" is ignored");
    keeps("{'x': 1}");

    warns(ENFORCED "{}", "nothing to check");
    assert_null(agent("a")->recovery.contract);

    warns(QUIET_MESH "    yields: {x: int}\n    enforce_yields_retry: 2",
          "no reply is checked");
    assert_int_equal(agent("a")->recovery.reasks, 0);

    loads_quietly(QUIET_MESH "    yields: {x: '${UNSET_HERE}', '': [a, b]}");
    assert_null(agent("a")->recovery.contract);

    refuses(ENFORCED "string", "a map of \"field: type\" lines");
    refuses(ENFORCED "[a, a]", "duplicate field");
    refuses(ENFORCED "[[a]]", "a plain name");
    refuses(ENFORCED "{\"a\\nb\": int}", "a plain name");
    refuses(ENFORCED "{x: {type: int, nullable: maybe}}", "true or false");
}


static void
test_limits(void **state)
{
    size_t     i;
    char       reply[512];
    mesh_buf_t text = { 0 };

    loads_quietly(ENFORCED "{x: [[[[[[[[[[[[[[[int]]]]]]]]]]]]]]]}");
    keeps("{'x': [[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]}");
    refuses(ENFORCED "{x: [[[[[[[[[[[[[[[[int]]]]]]]]]]]]]]]]}",
            "more than 16 levels");

    mesh_buf_add_text(&text, ENFORCED "\n");

    for (i = 0; i < 1025; i++) {
        mesh_buf_printf(&text, "      f%zu: int\n", i);
    }

    parse_buf(&text);
    says("1025 fields and the limit is 1024");

    mesh_buf_printf(&text, ENFORCED "{a%0128d: int}", 0);
    parse_buf(&text);
    says("1 to 128 bytes");

    /* a longer key that starts with the longest name is another key */

    mesh_buf_printf(&text, ENFORCED "{a%0127d: int}", 0);
    parse_buf(&text);

    text = mesh_buf_fixed(reply, sizeof(reply));
    mesh_buf_printf(&text, "{'a%0200d': 'x', 'a%0126d\\u0030': 1}", 0, 0);
    keeps(reply);
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_types),
        cmocka_unit_test(test_integers),
        cmocka_unit_test(test_fields),
        cmocka_unit_test(test_nesting),
        cmocka_unit_test(test_short_forms),
        cmocka_unit_test(test_doubtful_contracts),
        cmocka_unit_test(test_limits),
    };

    return cmocka_run_group_tests(tests, NULL, unload);
}
