#include "unit_test.h"
#include "wire/credential.h"


typedef void (*scrub_pt)(char *text, size_t len, mesh_str_t value);


static void
test_names(void **state)
{
    static const char *const secret[] = {
        "Authorization", "Proxy-Authorization",     "Cookie",
        "X-API-Key",     "x-goog-api-key",          "X-Amz-Security-Token",
        "password",      "client_secret",           "X-Amz-Signature",
        "SIG",           "Cf-Access-Jwt-Assertion",
    };

    static const char *const plain[] = {
        "",       "Content-Type", "Idempotency-Key", "author",
        "design", "keywords",     "max_tokens",      "traceparent",
    };

    size_t i;

    for (i = 0; i < mesh_countof(secret); i++) {
        assert_true(mesh_credential_is(mesh_str(secret[i])));
    }

    for (i = 0; i < mesh_countof(plain); i++) {
        assert_false(mesh_credential_is(mesh_str(plain[i])));
    }
}


static void
strips(const char *query, const char *expected)
{
    mesh_buf_t out = { 0 };

    mesh_buf_add_text(&out, "?");
    mesh_credential_strip_query(mesh_str(query), &out);

    reads(mesh_buf_str(&out), expected);
    mesh_buf_free(&out);
}


static void
test_queries(void **state)
{
    strips("", "?");
    strips("key=1", "?");
    strips("key=1&a=2&Access_Token=3&b&sig", "?a=2&b");
    strips("q=token&r=a=key", "?q=token&r=a=key");
}


static void
scrubs(scrub_pt scrub, const char *value, const char *text,
       const char *expected)
{
    mesh_buf_t copy = { 0 };

    mesh_buf_add_text(&copy, text);
    scrub(copy.data, copy.len, mesh_str(value));

    reads(mesh_buf_str(&copy), expected);
    mesh_buf_free(&copy);
}


static void
test_scrubbing(void **state)
{
    scrubs(mesh_credential_scrub, "Bearer sk-12345",
           "sk-12345 is bad: Bearer sk-12345",
           "******** is bad: Bearer ********");
    scrubs(mesh_credential_scrub, "a=\"11111111\"; b=22222222",
           "22222222,11111111", "********,********");
    scrubs(mesh_credential_scrub,
           "Basic dXNlcjpwdw==", "got dXNlcjpwdw==", "got **********==");
    scrubs(mesh_credential_scrub, "Bearer s3cret", "got Bearer s3cret",
           "got *************");
    scrubs(mesh_credential_scrub, "Basic ab/cd/ef", "ab\\/cd\\/ef, ab/cd/ef",
           "**********, ********");

    scrubs(mesh_credential_scrub, "invalid", "invalid key", "invalid key");
    scrubs(mesh_credential_scrub, "", "text", "text");
    scrubs(mesh_credential_scrub, "sk-12345", "", "");

    scrubs(mesh_credential_scrub_query, "model=large-one&key=sk-12345",
           "large-one, sk-12345", "large-one, ********");
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_names),
        cmocka_unit_test(test_queries),
        cmocka_unit_test(test_scrubbing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
