/*
 * Spans as OTLP's JSON.
 */

#include <jansson.h>

#include "unit_test.h"

#include "wire/otlp.h"


/* Closes a request, and returns it parsed, with its first span in "span". */

static json_t *
finish(mesh_buf_t *out, const char *service, json_t **span)
{
    json_t     *request;
    const char *key, *name;

    mesh_buf_add_text(out, MESH_OTLP_TAIL);

    request = json_loadb(out->data, out->len, JSON_REJECT_DUPLICATES, NULL);
    mesh_buf_free(out);

    assert_int_equal(
        json_unpack(request, "{s:[{s:{s:[{s:s,s:{s:s}}]},s:[{s:[o]}]}]}",
                    "resourceSpans", "resource", "attributes", "key", &key,
                    "value", "stringValue", &name, "scopeSpans", "spans", span),
        0);
    assert_string_equal(key, "service.name");
    assert_string_equal(name, service);

    return request;
}


static void
assert_json(const json_t *got, const char *text)
{
    json_t *wanted;

    wanted = json_loads(text, 0, NULL);

    assert_true(json_equal(got, wanted));
    json_decref(wanted);
}


static void
test_a_whole_span(void **state)
{
    json_t            *request, *json;
    mesh_buf_t         out = { 0 };
    mesh_otlp_writer_t w;

    mesh_otlp_span_t span = {
        .id = 0xab,
        .operation = MESH_STR("invoke_agent"),
        .subject = MESH_STR("writer"),
        .start = 1700000000001,
        .end = 1700000000002,
        .error = "It failed",
        .link_trace = { { 0xff }, 0 },
        .link = UINT64_MAX,
    };

    span.parent = mesh_trace_read_span(
        mesh_str("00-0123456789abcdef0123456789abcdef-8877665544332211-01"),
        &span.trace);

    mesh_otlp_head(&out, mesh_str("shop"));
    mesh_otlp_begin(&w, &out, &span);
    mesh_otlp_text(&w, "none", mesh_str(""));
    mesh_otlp_text(&w, "t", mesh_str("x"));
    mesh_otlp_flag(&w, "f", false);
    mesh_otlp_event(&w, "one", 1);
    mesh_otlp_event(&w, "two", 2);
    mesh_otlp_number(&w, "n", 0);
    mesh_otlp_end(&w);

    request = finish(&out, "shop", &json);

    assert_json(
        json,
        "{\"traceId\":\"0123456789abcdef0123456789abcdef\",\"flags\":1,"
        "\"spanId\":\"00000000000000ab\",\"parentSpanId\":\"8877665544332211\","
        "\"name\":\"invoke_agent writer\",\"kind\":3,"
        "\"startTimeUnixNano\":\"1700000000001000000\","
        "\"endTimeUnixNano\":\"1700000000002000000\","
        "\"status\":{\"code\":2,\"message\":\"It failed\"},"
        "\"links\":[{\"traceId\":\"ff000000000000000000000000000000\","
        "\"spanId\":\"ffffffffffffffff\",\"flags\":0}],"
        "\"attributes\":[{\"key\":\"t\",\"value\":{\"stringValue\":\"x\"}},"
        "{\"key\":\"f\",\"value\":{\"boolValue\":false}}],"
        "\"events\":["
        "{\"timeUnixNano\":\"1000000\",\"name\":\"one\",\"attributes\":[]},"
        "{\"timeUnixNano\":\"2000000\",\"name\":\"two\",\"attributes\":["
        "{\"key\":\"n\",\"value\":{\"intValue\":\"0\"}}]}]}");

    json_decref(request);
}


static void
test_any_text_stays_text(void **state)
{
    char               text[1000];
    json_t            *request, *json;
    const char        *name, *end, *value;
    mesh_buf_t         out = { 0 };
    mesh_otlp_writer_t w;

    mesh_otlp_span_t span = {
        .operation = MESH_STR("op"),
        .subject = MESH_STR("\"}\n\xff"),
        .start = 2,
        .end = 1,
    };

    memset(text, '\\', sizeof(text));

    mesh_otlp_head(&out, mesh_str(""));
    mesh_otlp_begin(&w, &out, &span);
    mesh_otlp_text(&w, "long", mesh_bytes_of(text));
    mesh_otlp_end(&w);

    request = finish(&out, "ngx_mesh_module", &json);

    assert_int_equal(json_unpack(json, "{s:s,s:s,s:[{s:{s:s}}]}", "name", &name,
                                 "endTimeUnixNano", &end, "attributes", "value",
                                 "stringValue", &value),
                     0);
    assert_string_equal(name, "op \"}\n\xef\xbf\xbd");
    assert_string_equal(end, "2000000");
    assert_int_equal(strlen(value), MESH_OTLP_TEXT_MAX);
    assert_null(json_object_get(json, "parentSpanId"));
    assert_null(json_object_get(json, "status"));

    json_decref(request);
}


static void
test_unquoting(void **state)
{
    static const char *const cases[][2] = {
        { "\"a\\u0062\\n\"", "ab\n" }, { "\"\"", "" }, { "17", "17" },
        { "\"null\"", "null" },        { "null", "" }, { "", "" },
    };

    char   out[MESH_OTLP_UNQUOTED], text[1000];
    size_t i;

    for (i = 0; i < mesh_countof(cases); i++) {
        assert_true(mesh_str_is(mesh_otlp_unquote(mesh_str(cases[i][0]), out),
                                cases[i][1]));
    }

    memset(text, 'x', sizeof(text));
    text[0] = text[sizeof(text) - 1] = '"';

    assert_int_equal(mesh_otlp_unquote(mesh_bytes_of(text), out).len,
                     MESH_OTLP_TEXT_MAX);
}


static void
test_what_is_retried(void **state)
{
    unsigned   status;
    mesh_buf_t out = { 0 };

    for (status = 0; status < 600; status++) {
        if (mesh_otlp_is_retryable(status)) {
            mesh_buf_printf(&out, " %u", status);
        }
    }

    assert_true(mesh_str_is(mesh_buf_str(&out), " 0 429 502 503 504"));
    mesh_buf_free(&out);
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_whole_span),
        cmocka_unit_test(test_any_text_stays_text),
        cmocka_unit_test(test_unquoting),
        cmocka_unit_test(test_what_is_retried),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
