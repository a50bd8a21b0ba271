/*
 * Contexts, trace headers, webhook signatures and problem JSON.
 */

#include <jansson.h>

#include "unit_test.h"

#include "wire/context.h"
#include "wire/problem.h"
#include "wire/webhook.h"


#define TOKEN_MAX mesh_encode_base64_len(MESH_CONTEXT_MAX)
#define TRACE_ID  "000102030405060708090a0b0c0d0eff"
#define SPAN_ID   "00000000000000a1"


static const mesh_context_t sample = {
    .generation = UINT64_MAX - 1,
    .call = 0x0102030405060708,
    .slot = 3,
    .turn = 4,
    .depth = 5,
    .issued = 1767225600000,
    .trace = { { 6, 7 }, 1 },
    .agent = MESH_STR("writer"),
    .session = MESH_STR("session"),
    .correlation = MESH_STR("order-1234"),
};

static mesh_mac_key_t keys[2];
static mesh_keyring_t first = { keys, 1 }, second = { keys + 1, 1 };
static mesh_context_t opened;
static char           token[TOKEN_MAX + 8];


static int
make_keys(void **state)
{
    mesh_mac_init(&keys[0], mesh_str("first"));
    mesh_mac_init(&keys[1], mesh_str("second"));

    return 0;
}


static size_t
seal(const mesh_context_t *context, const mesh_keyring_t *keyring)
{
    memset(token, 'A', sizeof(token));
    assert_true(mesh_context_seal(context, keyring, token));

    return mesh_context_len(context);
}


static bool
opens(size_t len, const mesh_keyring_t *keyring)
{
    static char scratch[sizeof(token)];

    /* with no more room than it is promised */

    return mesh_context_open((mesh_str_t){ len, token }, keyring,
                             scratch + sizeof(scratch) - len, &opened);
}


static void
test_a_context_comes_back(void **state)
{
    char           text[MESH_CONTEXT_ID_MAX + 1] = { 0 };
    mesh_context_t longest = sample;

    assert_true(opens(seal(&sample, &first), &first));

    assert_int_equal(opened.generation, sample.generation);
    assert_int_equal(opened.call, sample.call);
    assert_int_equal(opened.slot, 3);
    assert_int_equal(opened.turn, 4);
    assert_int_equal(opened.depth, 5);
    assert_int_equal(opened.issued, sample.issued);
    assert_memory_equal(&opened.trace, &sample.trace, sizeof(mesh_trace_t));
    reads(opened.agent, "writer");
    reads(opened.session, "session");
    reads(opened.correlation, "order-1234");

    longest.agent = (mesh_str_t){ MESH_CONTEXT_ID_MAX, text };
    longest.session = longest.correlation = longest.agent;
    assert_true(opens(seal(&longest, &first), &first));

    longest.session.len++;
    assert_false(mesh_context_seal(&longest, &first, token));
}


static void
test_keys_rotate(void **state)
{
    mesh_keyring_t both = { keys, 2 };

    assert_true(opens(seal(&sample, &second), &both));
    assert_false(opens(seal(&sample, &second), &first));
    assert_true(opens(seal(&sample, &both), &first));
}


/* In each of the three ways that base64 can end. */

static void
test_any_change_is_refused(void **state)
{
    char           original;
    size_t         i, len;
    unsigned       c;
    mesh_context_t context = sample;

    for (context.agent.len = 4; context.agent.len <= 6; context.agent.len++) {
        len = seal(&context, &first);

        for (i = 0; i < len; i++) {
            original = token[i];

            for (c = 0; c < 256; c++) {
                token[i] = (char) c;
                assert_int_equal(opens(len, &first), token[i] == original);
            }

            token[i] = original;
        }

        for (i = 0; i <= sizeof(token); i++) {
            assert_int_equal(opens(i, &first), i == len);
        }
    }
}


static void
test_traceparent(void **state)
{
    static const char *const bad[] = {
        "",
        "00-" TRACE_ID "-" SPAN_ID,
        "00-" TRACE_ID "-" SPAN_ID "-01-",
        "00-" TRACE_ID "-" SPAN_ID "-0A",
        "ff-" TRACE_ID "-" SPAN_ID "-01",
        "01-" TRACE_ID "-" SPAN_ID "-01x",
        "00-" TRACE_ID "-0000000000000000-01",
        "00-00000000000000000000000000000000-" SPAN_ID "-01",
    };

    char         header[MESH_TRACE_PARENT_LEN];
    size_t       i;
    mesh_trace_t trace;

    assert_true(mesh_trace_read_parent(
        mesh_str("01-" TRACE_ID "-" SPAN_ID "-03-later"), &trace));

    mesh_trace_write_parent(&trace, 0xb2, header);
    reads(mesh_bytes_of(header), "00-" TRACE_ID "-00000000000000b2-03");
    assert_true(mesh_trace_read_parent(mesh_bytes_of(header), &trace));

    for (i = 0; i < mesh_countof(bad); i++) {
        assert_false(mesh_trace_read_parent(mesh_str(bad[i]), &trace));
    }
}


static void
test_baggage(void **state)
{
    mesh_buf_t rest = { 0 };
    mesh_str_t baggage =
        MESH_STR("mesh.context=old, a=mesh.context;p=1,,"
                 "\tMesh.Context = new ;ttl=1,mesh.contexts=x");

    reads(mesh_trace_find_context(baggage), "new");
    reads(mesh_trace_find_context(mesh_str("a=1;mesh.context=x")), "");

    mesh_trace_strip_context(baggage, &rest);
    reads(mesh_buf_str(&rest), "a=mesh.context;p=1,mesh.contexts=x");
    mesh_buf_free(&rest);
}


/* The signature is what Python's hmac and base64 modules give. */

static void
test_webhook_signature(void **state)
{
    static const char *const secrets[] = {
        "whsec_+//+AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxw=",
        "-__-AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxw",
    };

    char           signature[MESH_WEBHOOK_SIGNATURE_LEN + 1], huge[90];
    size_t         i;
    mesh_mac_key_t key;

    for (i = 0; i < mesh_countof(secrets); i++) {
        assert_true(mesh_webhook_read_key(mesh_str(secrets[i]), &key));

        mesh_webhook_sign(&key, mesh_str("esc_1"), mesh_str("1767225600"),
                          mesh_str("{\"a\":1}"), signature);
        assert_string_equal(signature,
                            "v1,QLw9JuCz43yeDG9MiLl7c1DVwe6zyudD+ERXrOXZqLI=");
    }

    /* 23, 24, 64 and 65 bytes */

    memset(huge, 'A', sizeof(huge));
    assert_false(mesh_webhook_read_key((mesh_str_t){ 31, huge }, &key));
    assert_true(mesh_webhook_read_key((mesh_str_t){ 32, huge }, &key));
    assert_true(mesh_webhook_read_key((mesh_str_t){ 86, huge }, &key));
    assert_false(mesh_webhook_read_key((mesh_str_t){ 87, huge }, &key));

    huge[5] = '!';
    assert_false(mesh_webhook_read_key((mesh_str_t){ 44, huge }, &key));
}


static void
test_a_problem_fits_its_size(void **state)
{
    char       detail[300], memory[4096];
    json_t    *body;
    mesh_buf_t out;

    mesh_problem_t problem = {
        .code = MESH_STR("SessionHalted"),
        .title = MESH_STR("Halted"),
        .detail = { sizeof(detail), memset(detail, 1, sizeof(detail)) },
        .status = 403,
        .call = MESH_STR("c"),
        .cause = MESH_STR("Operator"),
        .limited = true,
        .limit = UINT32_MAX,
    };

    assert_true(mesh_problem_size(&problem) <= sizeof(memory));

    out = mesh_buf_fixed(memory, mesh_problem_size(&problem));
    mesh_problem_write(&problem, &out);
    assert_false(out.failed);

    body = json_loadb(out.data, out.len, JSON_REJECT_DUPLICATES, NULL);
    assert_non_null(body);

    assert_int_equal(json_string_length(json_object_get(body, "detail")), 300);
    assert_int_equal(json_integer_value(json_object_get(body, "limit")),
                     UINT32_MAX);
    assert_true(json_is_false(json_object_get(body, "retryable")));
    assert_true(json_is_null(json_object_get(body, "session")));

    json_decref(body);
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_context_comes_back),
        cmocka_unit_test(test_keys_rotate),
        cmocka_unit_test(test_any_change_is_refused),
        cmocka_unit_test(test_traceparent),
        cmocka_unit_test(test_baggage),
        cmocka_unit_test(test_webhook_signature),
        cmocka_unit_test(test_a_problem_fits_its_size),
    };

    return cmocka_run_group_tests(tests, make_keys, NULL);
}
