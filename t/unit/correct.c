#include "unit_test.h"
#include "wire/correct.h"


#define MCP(method, params)                                                    \
    "{'id':1.0,'method':'" method "','params':{" params "}}"

#define TOOL(rest)  MCP("tools/call", "'name':'pay'" rest)
#define SEND(parts) MCP("message/send", "'message':{'parts':[" parts "]}")
#define DATA(json)  "{'kind':'data','data':" json "}"
#define TEXT(text)  "{'kind':'text','text':'" text "'}"


/* "expected" is NULL if the body has no place for the handoff. */

static void
corrects(const char *name, const char *root, const char *text,
         const char *handoff, const char *expected)
{
    char                   in[256], json[256], wanted[256];
    mesh_buf_t             out = { 0 };
    mesh_str_t             body;
    mesh_arena_t           arena = { 0 };
    mesh_envelope_t        envelope = { 0 };
    mesh_json_scan_t       scan;
    const mesh_protocol_t *protocol;

    const mesh_request_t request = { MESH_STR("POST"), MESH_STR("/"),
                                     MESH_STR("/"), MESH_STR("") };

    body = requote(text, in, sizeof(in));
    protocol = mesh_protocol_find(mesh_str(name));

    if (protocol != NULL) {
        mesh_json_scan_init(&scan, protocol->fields(&arena), mesh_str(""),
                            body);
        (void) mesh_json_scan_run(&scan, SIZE_MAX);
        protocol->open(&request, &scan, &envelope);
        assert_int_equal(envelope.op, MESH_OP_CALL);
    }

    assert_int_equal(
        mesh_correct_body(protocol, &envelope, mesh_str(root), body,
                          requote(handoff, json, sizeof(json)), &out),
        expected != NULL);

    reads(mesh_buf_str(&out),
          requote(expected ? expected : "", wanted, sizeof(wanted)).data);

    mesh_buf_free(&out);
    mesh_arena_free(&arena);
}


static void
test_http(void **state)
{
    corrects("http", "", "{'a':1}", " {'a':2.50}\n", "{'a':2.50}");
    corrects("http", "", "no JSON", "[1]", "[1]");
    corrects("http", "p.in", "{'p': {'in': {'a':1}, 'z': 1.10}}", "{'b':2}",
             "{'p': {'in': {'b':2}, 'z': 1.10}}");

    corrects("http", "in", "{}", "{}", NULL);
    corrects("http", "in", "{'in':1,'In':2}", "{}", NULL);
    corrects("http", "in", "{'in':1}", "1,'x':2", NULL);
}


static void
test_a2a_data(void **state)
{
    corrects("a2a", "", SEND(TEXT("hi") "," DATA("{'a':1}") "," DATA("{}")),
             "{'a':2}", SEND(TEXT("hi") "," DATA("{'a':2}") "," DATA("{}")));
    corrects("a2a", "in", SEND(DATA("{'in':1,'z':0}")), "[2]",
             SEND(DATA("{'in':[2],'z':0}")));
    corrects("a2a", "", SEND(""), "{'a':2}", SEND(DATA("{'a':2}")));
    corrects("a2a", "", "{'message':{'content':[{'data':{'data':{'a':1}}}]}}",
             "{'a':2}", "{'message':{'content':[{'data':{'data':{'a':2}}}]}}");

    corrects("a2a", "", SEND(DATA("{}")), "[]", NULL);
    corrects("a2a", "", MCP("message/send", ""), "{}", NULL);
}


static void
test_a2a_text(void **state)
{
    corrects("a2a", "", SEND(TEXT("hi")), "{ 'text': 'bye' }",
             SEND(TEXT("bye")));
    corrects("a2a", "text", SEND(TEXT("hi")), "'bye'", SEND(TEXT("bye")));

    corrects("a2a", "", SEND(TEXT("hi")), "{'text':'a','n':1}",
             SEND(TEXT("{\\'text\\':\\'a\\',\\'n\\':1}")));
    corrects("a2a", "", SEND(TEXT("hi")), "{'text':'{}'}",
             SEND(TEXT("{\\'text\\':\\'{}\\'}")));
    corrects("a2a", "", SEND(TEXT("{}")), "{'text':'a'}",
             SEND(TEXT("{\\'text\\':\\'a\\'}")));
}


static void
test_mcp(void **state)
{
    corrects("mcp", "", TOOL(",'arguments':{'a':1},'_meta':{}"),
             "{'_tool':'p\\u0061y','a':2,'b':3}",
             TOOL(",'arguments':{'a':2,'b':3},'_meta':{}"));
    corrects("mcp", "", TOOL(""), "{'a':2}", TOOL(",'arguments':{'a':2}"));
    corrects("mcp", "", TOOL(",'arguments':null"), "{}",
             TOOL(",'arguments':{}"));
    corrects("mcp", "in", TOOL(",'arguments':{'in':1,'z':0}"), "2",
             TOOL(",'arguments':{'in':2,'z':0}"));
    corrects("mcp", "", MCP("resources/read", "'uri':'a'"), "{'uri':'b'}",
             MCP("resources/read", "'uri':'b'"));

    corrects("mcp", "", TOOL(""), "{'_tool':'refund'}", NULL);
    corrects("mcp", "", TOOL(""), "{'_Tool':'pay'}", NULL);
    corrects("mcp", "", MCP("prompts/get", "'name':'a'"), "{'_tool':'a'}",
             NULL);
    corrects("mcp", "", MCP("other", ""), "{}", NULL);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_http),
        cmocka_unit_test(test_a2a_data),
        cmocka_unit_test(test_a2a_text),
        cmocka_unit_test(test_mcp),
    };

    return cmocka_run_group_tests_name("correct", tests, NULL, NULL);
}
