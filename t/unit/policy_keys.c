#include "policy_test.h"


static void
test_defaults(void **state)
{
    loads_quietly(QUIET_MESH);

    assert_int_equal(policy->limits.max_chain_events, 50);
    assert_int_equal(policy->limits.max_call_depth, MESH_UNLIMITED);
    assert_int_equal(policy->limits.max_agent_calls, MESH_UNLIMITED);
    assert_int_equal(policy->limits.session_ttl, 2 * MESH_HOUR);
    assert_int_equal(policy->limits.context_ttl, MESH_HOUR);
    assert_false(policy->limits.per_turn);
    assert_true(policy->escalates);
    assert_null(policy->quote_fields);

    assert_string_equal(policy->name.data, "");
    assert_string_equal(agent("a")->type.data, "llm");
    assert_string_equal(agent("a")->handoff_root.data, "");
    assert_string_equal(agent("a")->breaker->name.data, "a");
    assert_int_equal(agent("a")->breaker->key, agent("a")->key);
    assert_int_equal(agent("a")->breaker->failure_threshold, 5);
    assert_int_equal(agent("a")->breaker->cooldown, 30 * MESH_SECOND);
}


static void
test_limits(void **state)
{
    loads_quietly(
        "name: 2026\n"
        "mesh: {max_chain_events: 1_000, chain_scope: Turn,\n"
        "       session_ttl: 90.5, context_ttl: '1h 30m'}\n"
        "manager:\n"
        "  enabled: \"no\"\n"
        "  coordination_rules:\n"
        "    {max_agent_calls: '10', max_call_depth: 5.0}\n" QUIET_MESH);

    assert_string_equal(policy->name.data, "2026");
    assert_int_equal(policy->limits.max_chain_events, 1000);
    assert_int_equal(policy->limits.max_agent_calls, 10);
    assert_int_equal(policy->limits.max_call_depth, 5);
    assert_int_equal(policy->limits.session_ttl, 90500);
    assert_int_equal(policy->limits.context_ttl, 90 * MESH_MINUTE);
    assert_true(policy->limits.per_turn);
    assert_false(policy->escalates);

    warns("mesh: {max_call_depth: 3}\n"
          "manager: {coordination_rules: {max_call_depth: 7}}\n" QUIET_MESH,
          "the lower one applies");
    assert_int_equal(policy->limits.max_call_depth, 3);
}


static void
test_bad_values(void **state)
{
    static const char *const counts[] = {
        "0",   "-1",  "2.5",  "1e3", "many", "true",       "''",
        "[1]", "050", "0x10", "_1",  "1.x",  "4294967296",
    };

    size_t     i;
    mesh_buf_t yaml = { 0 };

    for (i = 0; i < mesh_countof(counts); i++) {
        mesh_buf_printf(&yaml, "mesh: {max_chain_events: %s}", counts[i]);
        parse_buf(&yaml);
        says("1:26: error: \"max_chain_events\" must be");
    }

    refuses("mesh: 5", "\"mesh\" must be a map");
    refuses("mesh: {session_ttl: 0}", "a time above zero");
    refuses("mesh: {context_ttl: soon}", "not \"soon\"");
    refuses("mesh: {chain_scope: chat}", "must be session or turn");
    refuses("manager: {enabled: maybe}", "must be true or false");
    refuses("name: \"a\\0b\"", "without a NUL");
    refuses(QUIET_MESH "    agent_type: robot", "programmatic or external");
    refuses(QUIET_MESH "    handoff_root: a..b", "a field such as");
}


static void
test_agents(void **state)
{
    mesh_buf_t yaml = { 0 };

    loads("agents: [{name: b, agent_type: external}, a]");
    assert_int_equal(policy->nagents, 2);
    assert_ptr_equal(agent("b"), &policy->agents[0]);
    assert_string_equal(agent("b")->type.data, "external");
    assert_null(mesh_policy_agent(policy, mesh_str("B")));

    warns(QUIET_MESH "    name: b", "this agent is \"a\"");
    warns("mesh: {}", "declares no agents");

    refuses("agents: [a, {name: a}]", "1:20: error: duplicate agent");
    refuses("agents: [{model: m}]", "needs a name");
    refuses("agents: a", "a map or a list of agents");
    refuses("agents: {'': }", "is empty");
    refuses("agents: {'*': }", "stands for any agent");
    refuses("agents: {a/b: }", "holds a \"/\"");
    refuses("agents: {a\xc2\xa0: }",
            "\"a\\u00a0\" starts or ends with a blank");
    refuses("agents: {' a': }", "starts or ends with a blank");
    refuses("agents: {\"a\\r\\nX: y\": }", "control character");
    refuses("agents: {\"a\\u0085b\": }", "control character");

    mesh_buf_printf(&yaml, "agents: [a%063d, b%064d]", 0, 0);
    parse_buf(&yaml);
    says("1:76: error");
    assert_null(strstr(said, "1:10:"));

    loads("agents: [writer, critic]");
    assert_string_equal(mesh_policy_suggest(policy, mesh_str("Wirter")).data,
                        "writer");
    assert_int_equal(mesh_policy_suggest(policy, mesh_str("editor")).len, 0);
}


static void
test_unknown_keys(void **state)
{
    refuses("mesh: {max_chain_event: 5}",
            "1:8: error: unknown key \"max_chain_event\"; did you mean "
            "\"max_chain_events\"?");
    refuses("mesh: {maxChainEvents: 5}", "did you mean");
    refuses("mesh: {circuit_breaker: {cooldwon: 5}}", "\"cooldown\"");
    refuses("mesh: {backoff: {bsae: 1}}", "\"base\"");
    refuses("manager: {coordination_rules: {max_retrys: 1}}", "max_retries");
    refuses("manager: {coordination_rules: {agent_rules: {a: {max_item: 1}}}}",
            "\"max_items\"");
    refuses("entry_points: [{name: n, traget: a}]", "\"target\"");
    refuses(QUIET_MESH "    can_call: [{agent: a, conditon: x}]", "condition");
    refuses(QUIET_MESH "    review: [{wehn: x}]", "\"when\"");
    refuses(QUIET_MESH "    fallback: [{agnet: x}]", "\"agent\"");

    warns(QUIET_MESH "    cancall: [a]", "did you mean \"can_call\"?");
    warns("manger: {}\n" QUIET_MESH, "did you mean \"manager\"?");
    warns("mesh: {max_depth: 1}\n" QUIET_MESH, "is \"max_call_depth\"");
    warns("manager: {coordination_rules: {max_refund: 1}}", "unknown key");
    warns(QUIET_MESH "    x-note: 1", "unknown key");

    loads_quietly(
        "redis: {anything: '${UNSET_HERE}'}\nlimits: {other: 1}\n" QUIET_MESH
        "    prompt: Be brief.\n");
}


static void
test_misplaced_keys(void **state)
{
    refuses("max_chain_events: 5", "\"max_chain_events\" belongs under mesh");
    refuses("manager: {max_chain_events: 5}", "belongs under mesh");
    refuses("limits: {max_chain_events: 5}", "belongs under mesh");
    refuses("mesh: {max_agent_calls: 5}", "under manager.coordination_rules");
    refuses("mesh: {max_agent_call: 5}", "under manager.coordination_rules");
    refuses(QUIET_MESH "    max_traversals: 3", "in an item of can_call");

    warns("session_ttl: 5\n" QUIET_MESH, "belongs under mesh");
    warns(QUIET_MESH "    token_budget: 5", "belongs under mesh");
}


static void
test_controls_not_enforced(void **state)
{
    loads("x-late: &late {operator_ids: [late]}\n" QUIET_MESH
          "    operator_ids: [early]\n"
          "  b: *late\n  c: *late\n  d: {operator_ids: []}\n");

    assert_int_equal(policy->nwarnings, 1);
    assert_string_equal(
        policy->warnings[0].data,
        "1:16: \"operator_ids\" is not enforced by this version "
        "(2 more agents set it)");

    warns("manager: {routing: {fallback: none}}",
          "\"routing.fallback\" is not");
    warns("self_healing: {min_quality_score: 0.4}",
          "\"self_healing.min_quality_score\" is not");
    warns("mesh: {retry_backoff: '${UNSET_HERE}'}", "\"retry_backoff\" is not");
    warns("mesh: {child_budget_share: 0.5}", "no \"token_budget\" to share");

    loads_quietly("mesh: {loop_detection: off}\n"
                  "manager: {routing: {mode: static}}\n" QUIET_MESH
                  "    compensate: false\n    review: []\n    notify:\n");
}


static void
test_variables(void **state)
{
    setenv("MESH_T_CAP", "7", 1);
    setenv("MESH_T_TEXT", "s3cret: [${MESH_T_CAP}", 1);
    setenv("MESH_T_BYTES", "\xff", 1);
    setenv("MESH_T_EMPTY", "", 1);

    loads_quietly("name: ${MESH_T_TEXT} ${MESH_T_NO:a:b}${MESH_T_EMPTY:c} $5\n"
                  "mesh:\n  max_chain_events: ${MESH_T_CAP:9}\n"
                  "  max_call_depth: ${MESH_T_NO:9}\n" QUIET_MESH);

    assert_string_equal(policy->name.data, "s3cret: [${MESH_T_CAP} a:b $5");
    assert_int_equal(policy->limits.max_chain_events, 7);
    assert_int_equal(policy->limits.max_call_depth, 9);

    warns("name: ${vault:a.b}", "stays as written");
    assert_string_equal(policy->name.data, "${vault:a.b}");
    warns("name: ${MESH_T_NO:-5}", "unlike in a shell");

    refuses("name: ${MESH_T_NO}", "\"MESH_T_NO\" is not set");
    refuses("name: ${MESH_T_BYTES}", "not UTF-8");
    refuses("name: ${A:${B}}", "starts no variable");
    refuses("name: ${A", "starts no variable");
    refuses("mesh:\n  max_call_depth: ${MESH_T_EMPTY}", "a whole number");

    refuses("mesh: {max_chain_events: '${MESH_T_TEXT}'}\n"
            "entry_points: ['${MESH_T_TEXT}x']\n"
            "agents:\n"
            "- name: ${MESH_T_TEXT}\n"
            "  free: ${MESH_T_TEXT}\n"
            "  can_call:\n"
            "  - {agent: '*', condition: 'x ${MESH_T_TEXT}'}\n",
            "the loop ${MESH_T_TEXT} -> ");
    assert_int_equal(nsaid, 5);
    assert_null(strstr(said, "s3cret"));
}


static void
test_breakers(void **state)
{
    loads_quietly("mesh: {circuit_breaker: {failure_threshold: 9, cooldown: "
                  "2}}\n" QUIET_MESH "    circuit_breaker: {cooldown: 200ms}\n"
                  "  b: {circuit_breaker: {name: a}}\n"
                  "  c: {circuit_breaker: {name: a, failure_threshold: 3}}\n"
                  "  d: {circuit_breaker: {name: a, failure_threshold: 3}}\n");

    assert_int_equal(agent("a")->breaker->failure_threshold, 9);
    assert_int_equal(agent("a")->breaker->cooldown, 200);

    assert_ptr_equal(agent("b")->breaker, agent("d")->breaker);
    assert_int_equal(agent("b")->breaker->failure_threshold, 3);
    assert_int_equal(agent("b")->breaker->cooldown, 2000);
    assert_int_not_equal(agent("b")->breaker->key, agent("a")->breaker->key);

    loads("mesh: {circuit_breaker: {name: all}}\nagents: [a, b]");
    assert_ptr_equal(agent("a")->breaker, agent("b")->breaker);

    refuses(
        "agents:\n"
        "  a: {circuit_breaker: {name: x, cooldown: 1, failure_threshold: 1}}\n"
        "  b: {circuit_breaker: {name: x, cooldown: 2, failure_threshold: "
        "2}}\n",
        "line 2 gives it another \"cooldown\"");
    says("line 2 gives it another \"failure_threshold\"");
}


static bool
is_free(const char *method, const char *path)
{
    return mesh_policy_is_free(agent("a"), mesh_str(method), mesh_str(path));
}


static void
test_free_requests(void **state)
{
    loads_quietly(QUIET_MESH
                  "    free: [get  /health, POST /logs/*, /any, '* /all']");

    assert_string_equal(agent("a")->free[1].data, "POST /logs/*");

    assert_true(is_free("GET", "/health"));
    assert_true(is_free("HEAD", "/health"));
    assert_true(is_free("POST", "/logs/"));
    assert_true(is_free("POST", "/logs/a/b"));
    assert_true(is_free("PUT", "/any"));
    assert_true(is_free("DELETE", "/all"));

    assert_false(is_free("POST", "/health"));
    assert_false(is_free("GET", "/health/x"));
    assert_false(is_free("HEAD", "/logs/a"));
    assert_false(is_free("POST", "/logs"));

    refuses(QUIET_MESH "    free: [GTE /a]", "an HTTP method and a path");
    refuses(QUIET_MESH "    free: [GET]", "an HTTP method and a path");
    refuses(QUIET_MESH "    free: ['']", "an HTTP method and a path");
    refuses(QUIET_MESH "    free: [GET /a/*/b]", "only at its end");
    refuses(QUIET_MESH "    free: ['GET /a?b']", "no query");
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_defaults),
        cmocka_unit_test(test_limits),
        cmocka_unit_test(test_bad_values),
        cmocka_unit_test(test_agents),
        cmocka_unit_test(test_unknown_keys),
        cmocka_unit_test(test_misplaced_keys),
        cmocka_unit_test(test_controls_not_enforced),
        cmocka_unit_test(test_variables),
        cmocka_unit_test(test_breakers),
        cmocka_unit_test(test_free_requests),
    };

    return cmocka_run_group_tests(tests, NULL, unload);
}
