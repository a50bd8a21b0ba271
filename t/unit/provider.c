#include <stdlib.h>

#include "unit_test.h"
#include "wire/provider.h"


#define ANTHROPIC(error) "{'type': 'error', 'error': {" error "}}"
#define GOOGLE           "'@type': 'type.googleapis.com/google.rpc."

#define QUOTA(id)                                                              \
    "{'error': {'code': 429, 'status': 'RESOURCE_EXHAUSTED', 'details': ["     \
    "{" GOOGLE "QuotaFailure', 'violations': [{}, {'quotaId': '" id "'}]},"    \
    "{" GOOGLE "RetryInfo', 'retryDelay': '38.5s'}]}}"

/* 1994-11-06 08:49:37 UTC */
#define THEN (784111777 * MESH_SECOND)


static mesh_provider_error_t
error_of(unsigned status, const char *body)
{
    char json[512];

    return mesh_provider_read(status, requote(body, json, sizeof(json)));
}


static void
test_persistent_errors(void **state)
{
    static const char *const cases[][2] = {
        { "invalid_api_key",
          "{'error': {'type': 'invalid_request_error', 'param': null,"
          " 'code': 'invalid_api_key'}}" },
        { "missing_api_key",
          "{'error': {'type': 'invalid_request_error', 'code': null,"
          " 'message': 'You didn\\u0027t provide an API key.'}}" },
        { "insufficient_quota",
          "{'error': {'type': 'insufficient_quota', 'code': null}}" },
        { "model_not_found",
          "\xef\xbb\xbf {'error': {'code': 'model_not_found'}}\n" },
        { "authentication_error", ANTHROPIC("'type': 'authentication_error'") },
        { "billing_error", ANTHROPIC("'type': 'billing_error'") },
        { "billing_error",
          ANTHROPIC("'type': 'invalid_request_error',"
                    "'message': 'Your credit balance is too low to go on'") },
        { "not_found_error",
          ANTHROPIC("'type': 'not_found_error', 'message': 'model: x'") },
        { "enforced_spend_limit_reached",
          ANTHROPIC("'type': 'rate_limit_error', 'details':"
                    "{'error_code': 'enforced_spend_limit_reached'}") },
        { "daily_quota_exhausted", QUOTA("RequestsPerDayPerProject") },
        { "daily_quota_exhausted", "[" QUOTA("RequestsPerDay") "]" },
        { "API_KEY_INVALID",
          "{'error': {'status': 'INVALID_ARGUMENT', 'details': [1,"
          "{" GOOGLE "ErrorInfo', 'reason': 'API_KEY_INVALID'}]}}" },
        { "model_not_found", "{'error': {'status': 'NOT_FOUND', 'message': "
                             "'models\\/x is not'}}" },
        { "payment_required",
          "{'error': {'code': 402, 'status': 'RESOURCE_EXHAUSTED'}}" },
    };

    size_t i;

    for (i = 0; i < mesh_countof(cases); i++) {
        reads(error_of(400, cases[i][1]).persistent, cases[i][0]);
        reads(error_of(502, cases[i][1]).persistent, cases[i][0]);
        reads(error_of(200, cases[i][1]).persistent, "");
    }
}


static void
test_ordinary_errors(void **state)
{
    static const char *const bodies[] = {
        "",
        "[]",
        "null",
        "invalid_api_key",
        "{'error': {'code': 'invalid_api_key'}",
        "{'error': 'invalid_api_key'}",
        "{'code': 'model_not_found'}",
        "{'input': {'error': {'code': 'invalid_api_key'}}}",
        "{'error': {'message': 'insufficient_quota'}}",
        "{'error': {'code': 'rate_limit_exceeded', 'type': 'requests'}}",
        "{'error': {'type': 'invalid_request_error', 'message': 'Too long'}}",
        "{'error': {'type': 'authentication_error'}}",
        "{'error': {'type': 'not_found_error', 'message': 'model: x'}}",
        "{'error': {'code': 402, 'status': 'CARD_DECLINED'}}",
        "{'error': {'code': 404, 'status': 'NOT_FOUND', 'message': 'No "
        "order'}}",
        "{'error': {'code': 429, 'status': 'RESOURCE_EXHAUSTED'}}",
        "{'error': {'details': [{'reason': 'API_KEY_INVALID'}]}}",
        "{'error': {'details': 7, 'message': [], 'type': {}, 'code': []}}",
        ANTHROPIC("'type': 'not_found_error', 'message': 'No file model.pdf'"),
        ANTHROPIC("'type': 'not_found_error'"),
        ANTHROPIC("'type': 'invalid_request_error', 'message': 'model: bad'"),
        ANTHROPIC("'type': 'rate_limit_error'"),
        ANTHROPIC("'type': 'overloaded_error'"),
    };

    size_t i;

    for (i = 0; i < mesh_countof(bodies); i++) {
        reads(error_of(404, bodies[i]).persistent, "");
        assert_int_equal(error_of(429, bodies[i]).delay, -1);
    }
}


static void
test_a_long_error_is_not_read(void **state)
{
    static const char error[] = "{\"error\":{\"code\":\"invalid_api_key\"}}";
    static char       text[MESH_PROVIDER_BODY_MAX + 1];

    mesh_str_t body = { sizeof(text), text };

    memset(text, ' ', sizeof(text));
    memcpy(text, error, sizeof(error) - 1);
    reads(mesh_provider_read(401, body).persistent, "");

    body.len--;
    reads(mesh_provider_read(401, body).persistent, "invalid_api_key");
}


static void
test_a_delay_in_the_body(void **state)
{
    mesh_provider_error_t error;

    error = error_of(429, "[" QUOTA("RequestsPerMinute") "]");

    reads(error.persistent, "");
    assert_int_equal(error.delay, 38500);
}


static void
test_a_delay_in_the_headers(void **state)
{
    static const struct {
        const char *seconds;
        const char *msec;
        mesh_msec_t delay;
    } cases[] = {
        { "", "", -1 },
        { "0", "", 0 },
        { " 120 ", "", 120000 },
        { "1.5", "", 1500 },
        { ".0001", "", 1 },
        { "9", "250", 250 },
        { "", "0.5", 1 },
        { "9", "soon", 9000 },
        { "-1", "-1", -1 },
        { "1e3", ".", -1 },
        { "1.2.3", "", -1 },
        { "5s", "", -1 },
        { "99999999999999999999999999", "", 36500 * MESH_DAY },
        { "Sun, 06 Nov 1994 08:49:40 GMT", "", 3000 },
        { "Sunday, 06-Nov-94 08:50:37 GMT", "", 60000 },
        { "Sun Nov  6 09:49:37 1994", "", MESH_HOUR },
        { "Sat, 05 Nov 1994 08:49:37 GMT", "", 0 },
        { "Sun, 06 Nov 1994 08:49:40 PST", "", -1 },
        { "Sun, 06 Nov 1994 08:49:40 GMT or so", "", -1 },
    };

    size_t i;

    setenv("TZ", "EST5", 1);

    for (i = 0; i < mesh_countof(cases); i++) {
        assert_int_equal(mesh_provider_retry_after(mesh_str(cases[i].seconds),
                                                   mesh_str(cases[i].msec),
                                                   THEN),
                         cases[i].delay);
    }

    assert_int_equal(
        mesh_provider_retry_after((mesh_str_t){ 0 }, (mesh_str_t){ 0 }, 0), -1);
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_persistent_errors),
        cmocka_unit_test(test_ordinary_errors),
        cmocka_unit_test(test_a_long_error_is_not_read),
        cmocka_unit_test(test_a_delay_in_the_body),
        cmocka_unit_test(test_a_delay_in_the_headers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
