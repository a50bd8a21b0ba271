#include "unit_test.h"
#include "wire/ticket.h"


static mesh_mac_key_t keys[2];
static char           text[MESH_TICKET_MAX];

static const mesh_keyring_t both = { keys, 2 }, new = { keys, 1 },
                            old = { keys + 1, 1 };
static const mesh_str_t ticket = { MESH_TICKET_LEN, text };


static int
make_keys(void **state)
{
    mesh_mac_init(&keys[0], mesh_str("new"));
    mesh_mac_init(&keys[1], mesh_str("old"));

    return 0;
}


static void
test_it_names_one_item_and_call(void **state)
{
    mesh_ticket_write(&both, mesh_str(""), 0xfffefdfc, 77, text);

    assert_int_equal(mesh_ticket_item(ticket), 0xfffefdfc);
    assert_true(mesh_ticket_is_genuine(&both, ticket, 77));
    assert_false(mesh_ticket_is_genuine(&both, ticket, 78));

    assert_null(memchr(text, '/', MESH_TICKET_LEN));
    assert_null(memchr(text, '+', MESH_TICKET_LEN));
}


static void
test_the_first_key_signs_and_all_verify(void **state)
{
    mesh_ticket_write(&old, mesh_str(""), 1, 77, text);
    assert_true(mesh_ticket_is_genuine(&both, ticket, 77));
    assert_false(mesh_ticket_is_genuine(&new, ticket, 77));

    mesh_ticket_write(&both, mesh_str(""), 1, 77, text);
    assert_true(mesh_ticket_is_genuine(&new, ticket, 77));
    assert_false(mesh_ticket_is_genuine(&old, ticket, 77));
}


static void
test_every_character_counts(void **state)
{
    size_t i;

    for (i = 0; i < MESH_TICKET_LEN; i++) {
        mesh_ticket_write(&both, mesh_str(""), 5, 77, text);
        text[i] = text[i] == 'B' ? 'C' : 'B';

        assert_false(mesh_ticket_is_genuine(&both, ticket, 77));
    }
}


static void
test_malformed(void **state)
{
    char           scratch[MESH_TICKET_LEN];
    mesh_context_t context;

    mesh_ticket_write(&both, mesh_str(""), 5, 77, text);

    assert_false(mesh_context_open(ticket, &both, scratch, &context));
    assert_int_equal(mesh_ticket_item(mesh_str("")), 0);
    assert_int_equal(mesh_ticket_item((mesh_str_t){ 36, text }), 0);
    assert_false(mesh_ticket_is_genuine(&both, (mesh_str_t){ 36, text }, 77));

    text[20] = '=';
    assert_int_equal(mesh_ticket_item(ticket), 0);
}


static void
test_a_run_and_an_item_never_share_one(void **state)
{
    char       memory[2 * MESH_TICKET_MAX];
    char      *rest = memory + sizeof(MESH_TICKET_RUN) - 1;
    mesh_str_t run;
    mesh_str_t stripped = { MESH_TICKET_LEN, rest };

    run = mesh_ticket_write_run(&both, mesh_str(""), 5, 77, memory);

    assert_int_equal(mesh_ticket_run(run), 5);
    assert_true(mesh_ticket_opens_run(&both, run, 77));
    assert_false(mesh_ticket_opens_run(&both, run, 78));
    assert_int_equal(mesh_ticket_item(run), 0);
    assert_false(mesh_ticket_is_genuine(&both, stripped, 77));

    mesh_ticket_write(&both, mesh_str(""), 5, 77, rest);

    assert_int_equal(mesh_ticket_run(stripped), 0);
    assert_false(mesh_ticket_opens_run(&both, run, 77));
}


static void
test_it_may_name_its_gateway(void **state)
{
    char       longer[MESH_TICKET_MAX + 1];
    mesh_str_t named, name;

    named = mesh_ticket_write(&both, mesh_str("eu-1"), 5, 77, text);

    assert_true(mesh_str_is(mesh_ticket_gateway(&both, named), "eu-1"));
    assert_true(mesh_ticket_is_genuine(&both, named, 77));
    assert_true(mesh_ticket_resembles(named));
    assert_int_equal(mesh_ticket_gateway(&both, ticket).len, 0);

    assert_int_equal(
        mesh_ticket_item((mesh_str_t){ MESH_TICKET_LEN + 1, text }), 0);

    text[named.len - 1] = ':';
    assert_int_equal(mesh_ticket_item(named), 0);

    name = mesh_str("a123456789b123456789c123456789d123456789");
    named = mesh_ticket_write_run(&both, name, 5, 77, longer);

    assert_int_equal(named.len, MESH_TICKET_MAX);
    assert_true(mesh_str_eq(mesh_ticket_gateway(&both, named), name));
    assert_true(mesh_ticket_opens_run(&both, named, 77));
    assert_true(mesh_ticket_resembles(named));

    longer[named.len++] = 'e';
    assert_int_equal(mesh_ticket_run(named), 0);
}


static void
test_a_forged_one_names_no_gateway(void **state)
{
    size_t     i;
    mesh_str_t named;

    named = mesh_ticket_write(&old, mesh_str("a"), 5, 77, text);

    assert_true(mesh_str_is(mesh_ticket_gateway(&both, named), "a"));
    assert_int_equal(mesh_ticket_gateway(&new, named).len, 0);
    assert_true(mesh_ticket_is_genuine(&both, ticket, 77));
    assert_false(mesh_ticket_is_genuine(&both, named, 78));

    for (i = 0; i < MESH_TICKET_LEN; i++) {
        mesh_ticket_write(&both, mesh_str("a"), 5, 77, text);
        text[i] = text[i] == 'B' ? 'C' : 'B';

        assert_int_equal(mesh_ticket_gateway(&both, named).len, 0);
        assert_false(mesh_ticket_is_genuine(&both, named, 77));
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_it_names_one_item_and_call),
        cmocka_unit_test(test_the_first_key_signs_and_all_verify),
        cmocka_unit_test(test_every_character_counts),
        cmocka_unit_test(test_malformed),
        cmocka_unit_test(test_a_run_and_an_item_never_share_one),
        cmocka_unit_test(test_it_may_name_its_gateway),
        cmocka_unit_test(test_a_forged_one_names_no_gateway),
    };

    return cmocka_run_group_tests_name("ticket", tests, make_keys, NULL);
}
