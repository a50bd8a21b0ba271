#include "policy_test.h"


#define TARGETS QUIET_MESH "manager:\n escalation:\n  targets:\n"
#define WEBHOOK "  - type: webhook\n    connection: c\n"
#define PAYLOAD WEBHOOK "    payload_template: "


static mesh_str_t
lookup(void *data, mesh_str_t name)
{
    if (mesh_str_is(name, "message")) {
        return mesh_str("\"},\n{{id}}\\\xff");
    }

    return mesh_str_is(name, "absent") ? (mesh_str_t){ 0 } : name;
}


static void
renders(const char *json)
{
    mesh_buf_t out = { 0 };

    mesh_template_render(policy->targets[0].payload, lookup, NULL, &out);
    mesh_buf_add(&out, "", 1);

    assert_string_equal(out.data, json);
    mesh_buf_free(&out);
}


static void
test_targets(void **state)
{
    loads_quietly(TARGETS WEBHOOK
                  "  - {type: webhook, connection: d, method: put}\n");

    assert_int_equal(policy->ntargets, 2);
    assert_string_equal(policy->targets[0].connection.data, "c");
    assert_string_equal(policy->targets[0].method.data, "POST");
    assert_int_equal(policy->targets[0].mark.line, 8);
    assert_null(policy->targets[0].payload);
    assert_string_equal(policy->targets[1].method.data, "PUT");

    refuses(TARGETS "  - {connection: c}", "needs a \"type\"");
    refuses(TARGETS "  - {type: email}", "webhook, human_agent or channel");
    refuses(TARGETS "  - {type: webhook}", "needs \"connection: NAME\"");
    refuses(TARGETS WEBHOOK "    method: GET", "POST, PUT or PATCH");
    refuses(TARGETS WEBHOOK "    payload_templat: x", "did you mean");
}


static void
test_filters(void **state)
{
    const mesh_target_filter_t *filter;

    loads_quietly(TARGETS WEBHOOK "    priorities: [P1, p3]\n"
                                  "    skills: finance\n"
                                  "    tiers: [2, 3]\n");

    filter = &policy->targets[0].filter;

    assert_int_equal(filter->priorities, 1 << 1 | 1 << 3);
    assert_int_equal(filter->tiers, 1 << 2 | 1 << 3);
    assert_int_equal(filter->nskills, 1);
    assert_string_equal(filter->skills[0].data, "finance");

    refuses(TARGETS WEBHOOK "    priorities: [high]", "P1, P2 or P3");
    refuses(TARGETS WEBHOOK "    tiers: 9", "from 1 to 8");
    refuses(TARGETS WEBHOOK "    skills: [[a]]", "skills");
}


static void
test_channels(void **state)
{
    loads_quietly(TARGETS
                  "  - {type: channel, provider: Slack, channel_id: C1}\n"
                  "  - {type: channel, provider: teams, connection: ops}\n");

    assert_string_equal(policy->targets[0].connection.data, "slack");
    assert_true(policy->targets[0].implied);
    assert_string_equal(policy->targets[1].connection.data, "ops");
    assert_false(policy->targets[1].implied);

    refuses(TARGETS
            "  - {type: channel, provider: teams, message_template: [a]}",
            "must be text");
}


static void
test_targets_that_cannot_work_still_load(void **state)
{
    warns(TARGETS "  - {type: channel, provider: whatsapp, channel_id: 1}\n"
                  "  - {type: channel, provider: telegram}\n"
                  "  - {type: human_agent}\n"
                  "  - {type: human_agent, agent: nobody}\n",
          "must be slack, discord, teams or telegram");
    says("it has no \"channel_id\"");
    says("it names nobody");
    says("not declared with \"agent_type: human\"");

    assert_int_equal(policy->ntargets, 1);
}


static void
test_secrets_stay_out_of_messages(void **state)
{
    refuses(TARGETS
            "  - type: webhook\n"
            "    url: https://pager.example/s3cret\n"
            "    headers: {Authorization: s3cret}\n"
            "  - {type: webhook, connection: 'https://a.example/s3cret'}\n"
            "  - {type: 'https://pager.example/s3cret'}\n",
            "8:5: error: an escalation target takes no inline \"url\"");
    says("9:5: error: an escalation target takes no inline \"headers\"");
    says("a name belongs here, not a URL");

    assert_int_equal(nsaid, 4);
    assert_null(strstr(said, "s3cret"));
}


static void
test_values_keep_their_types(void **state)
{
    loads_quietly(TARGETS PAYLOAD
                  "{a: [1, -2.5e3, 1_000, yes, ~, {}], 2: ['1', 'no', 007, 1., "
                  "1e, -, 1.2.3, !!str 4, '${MESH_T_NO:5}'], 'q\"': \"\\t\"}");

    renders(
        "{\"a\":[1,-2.5e3,1000,true,null,{}],\"2\":[\"1\",\"no\",\"007\","
        "\"1.\",\"1e\",\"-\",\"1.2.3\",\"4\",\"5\"],\"q\\\"\":\"\\u0009\"}");
}


static void
test_placeholders(void **state)
{
    loads_quietly(TARGETS PAYLOAD
                  "['{{ a.b }}{{absent}}{{{id}}}', '<{{message}}>']");
    renders("[\"a.b{id}\",\"<\\\"},\\u000a{{id}}\\\\\\ufffd>\"]");

    warns(TARGETS PAYLOAD "'{{a | upper}} {{}} {{a.}} {{'", "no placeholder");
    renders("\"{{a | upper}} {{}} {{a.}} {{\"");

    warns(TARGETS PAYLOAD "{'{{id}}': 1}", "only in values");
    renders("{\"{{id}}\":1}");
}


static void
test_quotes(void **state)
{
    mesh_json_scan_t scan;

    loads_quietly(TARGETS PAYLOAD "'{{user.id}} {{count}} {{n}}'\n" PAYLOAD
                                  "'{{n}} {{session_id}}'\n");

    assert_int_equal(policy->nquotes, 2);
    assert_string_equal(policy->quotes[0].path.data, "user.id");
    assert_string_equal(policy->quotes[1].path.data, "n");

    mesh_json_scan_init(&scan, policy->quote_fields, mesh_str(""),
                        mesh_str("{\"n\":1,\"user\":{\"id\":42}}"));
    assert_int_equal(mesh_json_scan_run(&scan, SIZE_MAX), MESH_JSON_OK);
    assert_true(mesh_str_is(scan.values[policy->quotes[0].slot].raw, "42"));

    loads_quietly(TARGETS PAYLOAD "'{{reason}}'");
    assert_null(policy->quote_fields);
}


static void
parse_repeated(const char *head, const char *before, const char *after, int n)
{
    int        i;
    mesh_buf_t yaml = { 0 };

    mesh_buf_add_text(&yaml, head);

    for (i = 0; i < n; i++) {
        mesh_buf_printf(&yaml, "%s%d%s", before, i, after);
    }

    parse_buf(&yaml);
}


static void
test_limits(void **state)
{
    mesh_buf_t yaml = { 0 };

    parse_repeated(TARGETS PAYLOAD, "x{{f", "}}", 32);
    assert_int_equal(policy->nquotes, 32);

    parse_repeated(TARGETS PAYLOAD, "x{{f", "}}", 33);
    says("error: the templates name more than 32 fields");

    parse_repeated(TARGETS PAYLOAD, "x{{f", ".a.b}}", 22);
    says("or 64 with the objects that hold them");

    parse_repeated(TARGETS PAYLOAD, "x", "{{id}}", 257);
    says("error: this template has more than 256 placeholders");

    parse_repeated(TARGETS PAYLOAD, "x", "y", 20000);
    says("error: this template is larger than 64 KiB");

    parse_repeated(TARGETS, "  - {type: webhook, connection: c", "}\n", 17);
    says("error: there are 17 escalation targets");

    mesh_buf_printf(&yaml, TARGETS PAYLOAD "x{{%0129d}}", 0);
    parse_buf(&yaml);
    says("longer than 128 bytes");
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_targets),
        cmocka_unit_test(test_filters),
        cmocka_unit_test(test_channels),
        cmocka_unit_test(test_targets_that_cannot_work_still_load),
        cmocka_unit_test(test_secrets_stay_out_of_messages),
        cmocka_unit_test(test_values_keep_their_types),
        cmocka_unit_test(test_placeholders),
        cmocka_unit_test(test_quotes),
        cmocka_unit_test(test_limits),
    };

    return cmocka_run_group_tests(tests, NULL, unload);
}
