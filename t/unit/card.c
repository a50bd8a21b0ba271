#include "unit_test.h"
#include "wire/card.h"


static const mesh_card_map_t writer = {
    .origin = MESH_STR("https://gw"),
    .outer = MESH_STR("/agents/w"),
    .inner = MESH_STR("/v2"),
    .slash = true,
};


static void
assert_text(mesh_buf_t *buf, const char *text)
{
    mesh_buf_add(buf, "", 1);
    assert_string_equal(buf->data, text);
    mesh_buf_free(buf);
}


/* Cards are written with ' for ", and "wanted" is the card or the fault. */

static void
check(const char *card, bool wrapped, mesh_card_rc_t rc, const char *wanted)
{
    size_t      i;
    mesh_buf_t  in = { 0 }, out = { 0 };
    const char *fault;

    for (i = 0; card[i]; i++) {
        mesh_buf_add(&in, card[i] == '\'' ? "\"" : &card[i], 1);
    }

    assert_int_equal(
        mesh_card_rewrite(&writer, mesh_buf_str(&in), wrapped, &out, &fault),
        rc);

    for (i = 0; i < out.len; i++) {
        out.data[i] = (char) (out.data[i] == '"' ? '\'' : out.data[i]);
    }

    if (rc == MESH_CARD_REWRITTEN) {
        assert_text(&out, wanted);

    } else if (rc == MESH_CARD_UNFIT) {
        assert_non_null(strstr(fault, wanted));
    }

    mesh_buf_free(&in);
    mesh_buf_free(&out);
}


static void
rewrites(const char *card, const char *wanted)
{
    check(card, false, MESH_CARD_REWRITTEN, wanted);
}


static void
refuses(const char *card, const char *fault)
{
    check(card, false, MESH_CARD_UNFIT, fault);
}


static void
test_roots(void **state)
{
    /* asked, sent, location; outer, inner */
    static const char *const rows[][5] = {
        { "/w/.well-known/agent.json", "/.well-known/agent.json", "/w/", "/w",
          "" },
        { "/w/.well-known/agent-card.json", "/a/w/.well-known/agent-card.json",
          "", "/w", "/a/w" },
        { "/w/.well-known/agent.json", "/cards/w.json", "", "/w", "" },
        { "/.well-known/agent.json", "/.well-known/agent.json", "/", "", "" },
        { "/w/rest/v1/card", "/x/rest/v1/card", "/w/", "/w", "/x" },
        { "/w/rpc", "/w/rpc", "/w/", "/w", "/w" },
        { "/w/", "/", "/w/", "/w", "" },
        { "/a/w/rpc", "/rpc", "", "/a/w", "" },
        { "/w/rpc", "/jsonrpc", "/w/rpc", "/w/rpc", "/jsonrpc" },
    };

    size_t          i;
    mesh_card_map_t map;

    for (i = 0; i < mesh_countof(rows); i++) {
        mesh_card_map_paths(&map, mesh_str(rows[i][0]), mesh_str(rows[i][1]),
                            mesh_str(rows[i][2]));

        assert_true(mesh_str_is(map.outer, rows[i][3]));
        assert_true(mesh_str_is(map.inner, rows[i][4]));
        assert_int_equal(map.slash, i != mesh_countof(rows) - 1);
    }
}


static void
test_urls(void **state)
{
    static const char *const rows[][2] = {
        { "http://a:9/v2/rpc?x=1", "https://gw/agents/w/rpc?x=1" },
        { "HTTP://u:p@other/v2", "https://gw/agents/w/" },
        { "/v2/rpc", "https://gw/agents/w/rpc" },
        { "https://gw/v2/rpc", "https://gw/agents/w/rpc" },
        { "https://GW:443/agents/w/rpc", "https://GW:443/agents/w/rpc" },
        { "http://gw/agents/w/rpc", "https://gw/agents/w/rpc" },
        { "https://gw:9/agents/w/rpc", NULL },
        { "https://gw@a/agents/w/rpc", NULL },
        { "https://gw/agents/w/../b", NULL },
        { "http://a/v2/%2E./b", NULL },
        { "http://a/v2/.\t./b", NULL },
        { "http://a/v2/..\\b", NULL },
        { "http://a/v22", NULL },
        { "http://a", NULL },
        { "//a/v2", NULL },
        { "ws://a/v2", NULL },
        { "a:50051", NULL },
        { "", NULL },
    };

    size_t     i;
    mesh_buf_t out = { 0 };

    for (i = 0; i < mesh_countof(rows); i++) {
        assert_int_equal(mesh_card_map_url(&writer, mesh_str(rows[i][0]), &out),
                         rows[i][1] != NULL);
        assert_text(&out, rows[i][1] ? rows[i][1] : "");
    }
}


static void
test_public_urls(void **state)
{
    static const char *const bad[] = {
        "gw",          "/a",          "http://",
        "http:///a",   "ftp://gw",    "http://u@gw",
        "http://g\"w", "http://gw?a", "http://gw/a b",
    };

    size_t     i;
    mesh_str_t origin, path;

    for (i = 0; i < mesh_countof(bad); i++) {
        assert_false(mesh_card_map_split(mesh_str(bad[i]), &origin, &path));
    }

    assert_true(
        mesh_card_map_split(mesh_str("http://[::1]:80/a/"), &origin, &path));
    assert_true(mesh_str_is(origin, "http://[::1]:80"));
    assert_true(mesh_str_is(path, "/a/"));
}


static void
test_other_bytes_stay(void **state)
{
    rewrites(
        "\xef\xbb\xbf {\n 'n' : 1.50, '\\u0075rl' : 'http:\\/\\/a/v2/r',\n"
        " 'provider': {'url': 'http://a/v2'}\n}\n",
        "\xef\xbb\xbf {\n 'n' : 1.50, '\\u0075rl' : "
        "'https://gw/agents/w/r',\n 'provider': {'url': 'http://a/v2'}\n}\n");

    rewrites("{'url':'','supported_interfaces':[{'URL':'/v2/r','tenant':'t'}],"
             "'additionalInterfaces':null}",
             "{'url':'','supported_interfaces':[{'URL':'https://gw/agents/w/r',"
             "'tenant':'t'}],'additionalInterfaces':null}");
}


static void
test_dropped_interfaces(void **state)
{
    rewrites("{'supportedInterfaces': [ {'url':'/v2','protocolBinding':'GRPC'},"
             " {'url':'/v2/a'}, 7, {'url':'/v2/b'}, {'url':'http://b/c'} ]}",
             "{'supportedInterfaces': [ {'url':'https://gw/agents/w/a'},"
             " {'url':'https://gw/agents/w/b'} ]}");
}


static void
test_promotion(void **state)
{
    rewrites("{'preferredTransport':'GRPC','url':'http://a/v2',"
             "'additionalInterfaces':[{'url':'http://a/v2','transport':'grpc'},"
             "{'url':'/v2/r','transport':'HTTP+JSON'}]}",
             "{'preferredTransport':'HTTP+JSON','url':'https://gw/agents/w/r',"
             "'additionalInterfaces':["
             "{'url':'https://gw/agents/w/r','transport':'HTTP+JSON'}]}");

    rewrites("{'url':'http://a/x','supportedInterfaces':["
             "{'url':'/v2/r','protocol_binding':'HTTP+JSON'}]}",
             "{'url':'https://gw/agents/w/r','supportedInterfaces':["
             "{'url':'https://gw/agents/w/r','protocol_binding':'HTTP+JSON'}],"
             "'preferredTransport':'HTTP+JSON'}");
}


static void
test_signatures(void **state)
{
    check("{'signatures':[{}],'url':'https:\\/\\/gw/agents/w/'}", false,
          MESH_CARD_SAME, NULL);

    rewrites("{ 'signatures':[{}], 'url':'/v2/r' }",
             "{ 'url':'https://gw/agents/w/r' }");

    rewrites("{'url':'https://gw/agents/w/','additionalInterfaces':["
             "{'url':'a:1','transport':'GRPC'}],'signatures':[{}]}",
             "{'url':'https://gw/agents/w/','additionalInterfaces':[]}");
}


static void
test_wrapped(void **state)
{
    check("{'id':1,'result':{'url':'/v2/r'},'url':'x'}", true,
          MESH_CARD_REWRITTEN,
          "{'id':1,'result':{'url':'https://gw/agents/w/r'},'url':'x'}");
    check("{'id':1,'error':{}}", true, MESH_CARD_SAME, NULL);
    check("{'url':'/v2'}", true, MESH_CARD_UNFIT, "not a JSON object");
    check("{'result':{'url':'/v2'},'result':{'url':'/v2'}}", true,
          MESH_CARD_UNFIT, "twice");
}


static void
test_unfit(void **state)
{
    size_t     i;
    mesh_buf_t many = { 0 };

    refuses("", "not a JSON object");
    refuses("[]", "not a JSON object");
    refuses("{'url':'/v2'", "not a JSON object");
    refuses("{}", "no HTTP interface");
    refuses("{'supportedInterfaces':[{'url':'/x'}]}", "no HTTP interface");
    refuses("{'url':['http://a']}", "can take its place");
    refuses("{'url':'/v2','preferredTransport':'GRPC'}", "can take its place");
    refuses("{'url':'http://a','Url':'/v2'}", "twice");
    refuses("{'supportedInterfaces':[{'url':'http://a','url':'/v2'}]}",
            "twice");
    refuses("{'url':'/v2','supportedInterfaces':{'url':'a'}}", "not a list");

    mesh_buf_add_text(&many, "{'supportedInterfaces':[");

    for (i = 0; i < MESH_CARD_INTERFACES; i++) {
        mesh_buf_add_text(&many, "{'url':'/v2'},");
    }

    mesh_buf_add(&many, "{}]}", sizeof("{}]}"));
    refuses(many.data, "more than 64");
    mesh_buf_free(&many);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_roots),
        cmocka_unit_test(test_urls),
        cmocka_unit_test(test_public_urls),
        cmocka_unit_test(test_other_bytes_stay),
        cmocka_unit_test(test_dropped_interfaces),
        cmocka_unit_test(test_promotion),
        cmocka_unit_test(test_signatures),
        cmocka_unit_test(test_wrapped),
        cmocka_unit_test(test_unfit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
