#include "unit_test.h"
#include "wire/ticket.h"


static mesh_mac_key_t keys[2];
static char           text[MESH_TICKET_LEN];

static const mesh_keyring_t both = { keys, 2 }, new = { keys, 1 },
                            old = { keys + 1, 1 };
static const mesh_str_t ticket = { sizeof(text), text };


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
    mesh_ticket_write(&both, 0xfffefdfc, 77, text);

    assert_int_equal(mesh_ticket_item(ticket), 0xfffefdfc);
    assert_true(mesh_ticket_is_genuine(&both, ticket, 77));
    assert_false(mesh_ticket_is_genuine(&both, ticket, 78));

    assert_null(memchr(text, '/', sizeof(text)));
    assert_null(memchr(text, '+', sizeof(text)));
}


static void
test_the_first_key_signs_and_all_verify(void **state)
{
    mesh_ticket_write(&old, 1, 77, text);
    assert_true(mesh_ticket_is_genuine(&both, ticket, 77));
    assert_false(mesh_ticket_is_genuine(&new, ticket, 77));

    mesh_ticket_write(&both, 1, 77, text);
    assert_true(mesh_ticket_is_genuine(&new, ticket, 77));
    assert_false(mesh_ticket_is_genuine(&old, ticket, 77));
}


static void
test_every_character_counts(void **state)
{
    size_t i;

    for (i = 0; i < sizeof(text); i++) {
        mesh_ticket_write(&both, 5, 77, text);
        text[i] = text[i] == 'B' ? 'C' : 'B';

        assert_false(mesh_ticket_is_genuine(&both, ticket, 77));
    }
}


static void
test_malformed(void **state)
{
    char           scratch[MESH_TICKET_LEN];
    mesh_context_t context;

    mesh_ticket_write(&both, 5, 77, text);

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
    char       run[MESH_TICKET_RUN_LEN];
    char      *rest = run + sizeof(run) - MESH_TICKET_LEN;
    mesh_str_t stripped = { MESH_TICKET_LEN, rest };

    mesh_ticket_write_run(&both, 5, 77, run);

    assert_int_equal(mesh_ticket_run(mesh_bytes_of(run)), 5);
    assert_true(mesh_ticket_opens_run(&both, mesh_bytes_of(run), 77));
    assert_false(mesh_ticket_opens_run(&both, mesh_bytes_of(run), 78));
    assert_int_equal(mesh_ticket_item(mesh_bytes_of(run)), 0);
    assert_false(mesh_ticket_is_genuine(&both, stripped, 77));

    mesh_ticket_write(&both, 5, 77, rest);

    assert_int_equal(mesh_ticket_run(stripped), 0);
    assert_false(mesh_ticket_opens_run(&both, mesh_bytes_of(run), 77));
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
    };

    return cmocka_run_group_tests_name("ticket", tests, make_keys, NULL);
}
