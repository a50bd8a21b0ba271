#include "policy/load.h"
#include "policy_test.h"


#define CALLS "entry_points: [a]\nagents:\n  b:\n  c:\n  a:\n    can_call:\n"


static const mesh_route_t *
route(const char *from, const char *to)
{
    return mesh_policy_route(policy, from ? agent(from) : NULL, agent(to));
}


/* The place of the first way that holds for the body; -1 if none does. */

static int
way(const mesh_route_t *r, const char *body)
{
    size_t           i;
    mesh_json_scan_t scan;

    mesh_json_scan_init(&scan, r->fields, mesh_str(""), mesh_str(body));
    mesh_json_scan_run(&scan, SIZE_MAX);

    for (i = 0; i < r->nways; i++) {
        if (!r->ways[i].cond || mesh_cond_holds(r->ways[i].cond, &scan, NULL)) {
            return (int) i;
        }
    }

    return -1;
}


static void
test_named_edges_come_before_any(void **state)
{
    loads_quietly(CALLS
                  "    - {agent: '*', condition: all, max_traversals: 2}\n"
                  "    - {agent: b, condition: n > 5}\n"
                  "    - {agent: b, condition: n > 1}\n");

    assert_int_equal(route("a", "b")->nways, 3);
    assert_int_equal(way(route("a", "b"), "{\"n\":9,\"all\":1}"), 0);
    assert_int_equal(way(route("a", "b"), "{\"n\":2,\"all\":1}"), 1);
    assert_int_equal(way(route("a", "b"), "{\"n\":0,\"all\":1}"), 2);
    assert_int_equal(way(route("a", "b"), "{\"n\":0}"), -1);

    assert_int_equal(route("a", "c")->nways, 1);
    assert_ptr_equal(route("a", "c")->ways[0].edge, &agent("a")->edges[0]);
    assert_ptr_equal(route("a", "a"), route("a", "c"));
    assert_int_equal(agent("a")->edges[0].max_traversals, 2);
    assert_null(route("b", "a"));

    /* a field that occurs twice matters only to a route that reads it */
    assert_int_equal(way(route("a", "c"), "{\"n\":1,\"n\":9,\"all\":1}"), 0);
    assert_int_equal(way(route("a", "b"), "{\"n\":1,\"n\":9,\"all\":1}"), -1);
}


static void
test_forms_of_edges(void **state)
{
    loads_quietly(CALLS "      b\n");
    assert_null(route("a", "b")->fields);
    assert_null(route("a", "c"));

    loads_quietly(CALLS "    - {agent: b, condition: yes}\n"
                        "    - {agent: c, condition: false}\n");
    assert_null(route("a", "b")->ways[0].cond);
    assert_string_equal(agent("a")->edges[0].condition.data, "");
    assert_int_equal(way(route("a", "c"), "{}"), -1);

    warns("agents: {writer: , a: {can_call: [wrtier]}}",
          "1:35: warning: this edge leads to the undeclared agent \"wrtier\"; "
          "did you mean \"writer\"?");
    assert_null(route("a", "writer"));

    refuses(CALLS "    - agent: b\n    - condition: x\n", "8:7: error");
    refuses(CALLS "    -\n", "names no agent");
    refuses(CALLS "    - agent: [b, c]\n", "must be text, not a list");
}


static void
test_ways_that_cannot_matter(void **state)
{
    warns(CALLS "    - {agent: b, condition: x}\n    - b\n"
                "    - {agent: b, max_traversals: 1}\n",
          "7:7: warning: this \"condition\" stops no call to \"b\", as line 8");
    says("9:7: warning: this \"max_traversals\" stops no call");
    assert_int_equal(route("a", "b")->nways, 1);
    assert_ptr_equal(route("a", "b")->ways[0].edge, &agent("a")->edges[1]);
    assert_null(route("a", "b")->fields);

    warns(CALLS
          "    - {agent: b, condition: x, max_traversals: 1}\n    - '*'\n",
          "this \"max_traversals\" stops no call");
    assert_int_equal(route("a", "b")->nways, 2);
    assert_non_null(route("a", "b")->fields);

    loads_quietly(CALLS "    - {agent: b, max_traversals: 1}\n"
                        "    - {agent: b, condition: x}\n");
    assert_int_equal(route("a", "b")->nways, 2);
}


static void
test_entry_points(void **state)
{
    loads_quietly("agents: [a, b, c]\nentry_points:\n"
                  "- {name: big, target_agent: b, condition: n > 1}\n"
                  "- {name: any, target: a, condition: always}\n");

    assert_false(policy->open);
    assert_int_equal(policy->nentry_points, 2);
    assert_string_equal(route(NULL, "b")->ways[0].edge->name.data, "big");
    assert_int_equal(way(route(NULL, "b"), "{\"n\":1}"), -1);
    assert_null(route(NULL, "a")->fields);
    assert_null(route(NULL, "c"));

    warns("agents: [a]", "every agent may be entered");
    assert_true(policy->open);
    assert_int_equal(policy->nentry_points, 0);
    assert_int_equal(route(NULL, "a")->nways, 1);
    assert_null(route(NULL, "a")->ways[0].cond);
    assert_string_equal(route(NULL, "a")->ways[0].edge->name.data, "");

    warns("agents: [a]\nentry_points: []", "no agent may be entered");
    assert_null(route(NULL, "a"));
    warns("agents: [a]\nentry_points:\n# - a", "no agent may be entered");
    assert_null(route(NULL, "a"));

    refuses("agents: [a]\nentry_points: [{name: n, target: z}]",
            "2:34: error: unknown entry target \"z\"");
    refuses("agents: [a]\nentry_points: ['*']", "stands for any agent");
    refuses("agents: [a]\nentry_points: [{name: n}]", "names no agent");
    refuses("agents: [a, b]\nentry_points: [{target: a, target_agent: b}]",
            "different agents");
    refuses("agents: [a]\n"
            "entry_points: [{name: n, target: a}, {name: n, target: a}]",
            "duplicate entry point");
}


static void
test_bad_conditions(void **state)
{
    refuses(CALLS "    - agent: b\n      condition: x == 1 ) y\n",
            "8:25: error: bad condition");
    refuses(CALLS
            "    - agent: nobody\n      condition: \"'\xc3\xa9' == 1 ) y\"\n",
            "8:28: error: bad condition");
    refuses(CALLS "    - agent: b\n      condition: >\n        x == 1 ) y\n",
            "8:18: error: bad condition, at its character 8");
}


static void
test_keys_survive_edits(void **state)
{
    size_t   i, j;
    uint64_t keys[7];

    loads("agents:\n  a: {can_call: [b, {agent: b, condition: x}, c, '*']}\n"
          "  b: {can_call: [c]}\n  c:\nentry_points: [b]");

    for (i = 0; i < 4; i++) {
        keys[i] = agent("a")->edges[i].key;
    }

    keys[4] = agent("b")->edges[0].key;
    keys[5] = policy->entry_points[0].key;
    keys[6] = agent("b")->key;

    for (i = 0; i < mesh_countof(keys); i++) {
        for (j = 0; j < i; j++) {
            assert_int_not_equal(keys[i], keys[j]);
        }
    }

    loads("agents:\n  c:\n  b:\n"
          "  a: {can_call: ['*', c, b, {agent: b, condition: y}]}\n");

    assert_int_equal(agent("a")->edges[0].key, keys[3]);
    assert_int_equal(agent("a")->edges[1].key, keys[2]);
    assert_int_equal(agent("a")->edges[2].key, keys[0]);
    assert_int_equal(agent("a")->edges[3].key, keys[1]);
    assert_int_equal(agent("b")->key, keys[6]);
}


static void
parse_edges(int n, const char *target, int fields_each)
{
    int        i, j;
    mesh_buf_t yaml = { 0 };

    mesh_buf_add_text(&yaml, CALLS);

    for (i = 0; i < n; i++) {
        mesh_buf_printf(&yaml, "    - agent: %s\n      condition: 0", target);

        for (j = 0; j < fields_each; j++) {
            mesh_buf_printf(&yaml, " or f%d_%d", i, j);
        }

        mesh_buf_add_text(&yaml, "\n");
    }

    parse_buf(&yaml);
}


static void
test_route_limits(void **state)
{
    int        i;
    mesh_buf_t yaml = { 0 };

    parse_edges(MESH_ROUTE_MAX_EDGES, "b", 2);
    assert_int_equal(route("a", "b")->nways, MESH_ROUTE_MAX_EDGES);

    parse_edges(MESH_ROUTE_MAX_EDGES + 1, "b", 1);
    says("error: more than 32 edges");

    parse_edges(MESH_ROUTE_MAX_EDGES + 1, "'*'", 1);
    says("error: more than 32 edges");

    parse_edges(3, "b", 22);
    says("more than 64 fields together");

    mesh_buf_add_text(&yaml, "x-all: &all\n");

    for (i = 0; i < 320; i++) {
        mesh_buf_printf(&yaml, "- a%d\n", i);
    }

    mesh_buf_add_text(&yaml, "agents:\n");

    for (i = 0; i < 320; i++) {
        mesh_buf_printf(&yaml, "  a%d: {can_call: *all}\n", i);
    }

    parse_buf(&yaml);
    says("error: the mesh has more than 100000 edges");
}


static void
parse_ring(int n, const char *more)
{
    int        i;
    mesh_buf_t yaml = { 0 };

    mesh_buf_add_text(&yaml, "entry_points: [a0]\nagents:\n");

    for (i = 0; i < n; i++) {
        mesh_buf_printf(&yaml, "  a%d: {can_call: [a%d%s]}\n", i, (i + 1) % n,
                        more);
    }

    parse_buf(&yaml);
}


static void
test_large_meshes(void **state)
{
    parse_ring(MESH_LOAD_MAX_AGENTS, "");
    says("the loop a0 -> a1 -> a2 -> a3 -> a4 -> a5 -> a6 -> a7 -> (9992 more) "
         "-> a0 has no");
    assert_non_null(route("a9999", "a0"));
    assert_null(route("a0", "a9999"));

    parse_ring(MESH_LOAD_MAX_AGENTS, ", '*'");
    assert_int_equal(nsaid, 1);
    assert_non_null(route("a0", "a9999"));

    parse_ring(MESH_LOAD_MAX_AGENTS + 1, "");
    says("error: there are 10001 agents and the limit is 10000");
}


static void
test_loops(void **state)
{
    warns(QUIET_MESH
          "    can_call: [writer]\n"
          "  writer: {can_call: [critic]}\n"
          "  critic: {can_call: [{agent: writer, condition: x}, z]}\n"
          "  z: {can_call: [z]}\n",
          "5:23: warning: the loop writer -> critic -> writer has no");
    says("7:18: warning: the loop z -> z has no");
    assert_int_equal(nsaid, 2);

    /* one limit bounds its own cycle, and no other */

    loads_quietly(QUIET_MESH "    can_call: [{agent: b, max_traversals: 3}]\n"
                             "  b: {can_call: [a, c]}\n  c: {can_call: [a]}\n");

    warns(QUIET_MESH "    can_call: [{agent: b, max_traversals: 3}, c]\n"
                     "  b: {can_call: [a]}\n  c: {can_call: [b]}\n",
          "the loop a -> c -> b -> a has no");

    warns(QUIET_MESH "    can_call: ['*']\n  b:\n", "a -> a (by \"*\")");
    warns(QUIET_MESH "    can_call: ['*']\n  b:\n  c: {can_call: [a]}\n",
          "a -> c -> a (by \"*\")");
    assert_int_equal(nsaid, 1);

    loads_quietly(QUIET_MESH
                  "    can_call: [b, c]\n  b: {can_call: [c]}\n  c:\n");
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_named_edges_come_before_any),
        cmocka_unit_test(test_forms_of_edges),
        cmocka_unit_test(test_ways_that_cannot_matter),
        cmocka_unit_test(test_entry_points),
        cmocka_unit_test(test_bad_conditions),
        cmocka_unit_test(test_keys_survive_edits),
        cmocka_unit_test(test_route_limits),
        cmocka_unit_test(test_large_meshes),
        cmocka_unit_test(test_loops),
    };

    return cmocka_run_group_tests(tests, NULL, unload);
}
