/*
 * Commands to a Valkey or Redis server, and its replies.
 */

#include <stdlib.h>

#include "unit_test.h"

#include "wire/resp.h"


static int
set_up(void **state)
{
    *state = mesh_resp_reader_create();

    return *state == NULL;
}


static int
tear_down(void **state)
{
    mesh_resp_reader_free(*state);

    return 0;
}


/* Returns the next reply, if these bytes make one whole. */

static const mesh_resp_t *
hear(mesh_resp_reader_t *reader, mesh_str_t bytes)
{
    const mesh_resp_t *reply;

    assert_true(mesh_resp_feed(reader, bytes));
    assert_true(mesh_resp_next(reader, &reply));

    return reply;
}


static void
test_a_command_is_a_list_of_strings(void **state)
{
    static const char expected[] = "*4\r\n$3\r\nSET\r\n$0\r\n\r\n"
                                   "$4\r\n\r\n\0$\r\n$10\r\n0123456789\r\n";

    static const mesh_str_t args[] = {
        MESH_STR("SET"), { 0 }, MESH_STR("\r\n\0$"), MESH_STR("0123456789")
    };

    char      *memory;
    size_t     size;
    mesh_buf_t out;

    /* whatever the room, it writes the same, and nothing past the end */

    for (size = 1; size < 100; size++) {
        memory = malloc(size);
        out = mesh_buf_fixed(memory, size);

        mesh_resp_write(&out,
                        &(mesh_resp_command_t){ .args = args, .nargs = 4 });

        assert_int_equal(out.failed, size < sizeof(expected) - 1);
        assert_int_equal(out.len, mesh_min(size, sizeof(expected) - 1));
        assert_memory_equal(out.data, expected, out.len);

        free(memory);
    }
}


static void
test_a_script_goes_by_its_digest(void **state)
{
    static const mesh_script_t script = { MESH_STR("return 1"),
                                          MESH_STR("e0e1") };
    static const mesh_str_t    args[] = { MESH_STR("key"), MESH_STR("7") };

    mesh_buf_t out = { 0 };

    mesh_resp_write(&out, &(mesh_resp_command_t){ &script, 1, args, 2 });

    reads(mesh_buf_str(&out), "*5\r\n$7\r\nEVALSHA\r\n$4\r\ne0e1\r\n$1\r\n1\r\n"
                              "$3\r\nkey\r\n$1\r\n7\r\n");
    mesh_buf_free(&out);
}


static void
test_a_reply_may_come_a_byte_at_a_time(void **state)
{
    static const char bytes[] = "*7\r\n:-9007199254740993\r\n$4\r\na\r\nb\r\n"
                                "*2\r\n$-1\r\n*0\r\n+OK\r\n-ERR no\r\n"
                                "$0\r\n\r\n*-1\r\n";

    size_t             i;
    const mesh_resp_t *reply, *items;

    for (i = 0; i < sizeof(bytes) - 2; i++) {
        assert_null(hear(*state, (mesh_str_t){ 1, &bytes[i] }));
    }

    reply = hear(*state, mesh_str(&bytes[i]));
    items = reply->items;

    assert_int_equal(reply->type, MESH_RESP_LIST);
    assert_int_equal(reply->nitems, 7);

    assert_int_equal(items[0].type, MESH_RESP_NUMBER);
    assert_int_equal(items[0].number, -9007199254740993);
    assert_int_equal(items[1].type, MESH_RESP_TEXT);
    reads(items[1].text, "a\r\nb");

    assert_int_equal(items[2].nitems, 2);
    assert_int_equal(items[2].items[0].type, MESH_RESP_NIL);
    assert_int_equal(items[2].items[1].type, MESH_RESP_LIST);
    assert_int_equal(items[2].items[1].nitems, 0);

    assert_int_equal(items[3].type, MESH_RESP_TEXT);
    reads(items[3].text, "OK");
    assert_int_equal(items[4].type, MESH_RESP_ERROR);
    reads(items[4].text, "ERR no");
    assert_int_equal(items[5].type, MESH_RESP_TEXT);
    reads(items[5].text, "");
    assert_int_equal(items[6].type, MESH_RESP_NIL);
}


static void
test_replies_may_come_together(void **state)
{
    const mesh_resp_t *reply;

    reply = hear(*state, mesh_str("*1\r\n:1\r\n$-1\r\n*2\r\n+half\r\n"));
    assert_int_equal(reply->items[0].number, 1);

    reply = hear(*state, mesh_str(""));
    assert_int_equal(reply->type, MESH_RESP_NIL);
    assert_int_equal(reply->nitems, 0);

    assert_null(hear(*state, mesh_str("")));

    reply = hear(*state, mesh_str("+whole\r\n"));
    reads(reply->items[0].text, "half");
    reads(reply->items[1].text, "whole");
}


static void
test_a_long_list_is_read_whole(void **state)
{
    size_t             i, round;
    uint64_t           n;
    mesh_buf_t         bytes = { 0 };
    const mesh_resp_t *reply;

    mesh_buf_add_text(&bytes, "*100000\r\n");

    for (i = 0; i < 100000; i++) {
        mesh_buf_printf(&bytes, "+%zu\r\n", i);
    }

    /* the limit on items holds for each reply, and not for them all */

    for (round = 0; round < 12; round++) {
        reply = hear(*state, mesh_buf_str(&bytes));
        assert_int_equal(reply->nitems, 100000);

        for (i = 0; i < reply->nitems; i += 37) {
            assert_true(mesh_str_to_uint(reply->items[i].text, &n));
            assert_int_equal(n, i);
        }
    }

    mesh_buf_free(&bytes);
}


static void
test_a_reply_has_a_largest_size(void **state)
{
    static char zeros[1024 * 1024];

    size_t fed;

    assert_null(hear(*state, mesh_str("$500000000\r\n")));

    for (fed = sizeof(zeros); fed < MESH_RESP_REPLY_MAX; fed += sizeof(zeros)) {
        assert_null(hear(*state, mesh_bytes_of(zeros)));
    }

    assert_false(mesh_resp_feed(*state, mesh_bytes_of(zeros)));
}


static void
test_what_is_not_the_protocol_is_refused(void **state)
{
    static const char *cases[] = {
        "HTTP/1.1 400 Bad Request\r\n",
        ":twelve\r\n",
        "$-2\r\n",
        "*2000000\r\n",
        "*2\r\n*600000\r\n*600000\r\n",
        "*2\r\n+fine\r\n?\r\n",
        "#t\r\n",
        ",1.5\r\n",
        "%1\r\n+a\r\n+b\r\n",
    };

    size_t              i;
    const mesh_resp_t  *reply;
    mesh_resp_reader_t *reader;

    for (i = 0; i < mesh_countof(cases); i++) {
        reader = mesh_resp_reader_create();

        assert_true(mesh_resp_feed(reader, mesh_str(cases[i])));

        if (mesh_resp_next(reader, &reply)) {
            fail_msg("took %s", cases[i]);
        }

        mesh_resp_reader_free(reader);
    }
}


static void
test_info_is_read_by_whole_names(void **state)
{
    static const mesh_str_t info =
        MESH_STR("# Persistence\r\nasync_loading:1\r\nloading:0\r\n\r\n"
                 "executable:c:/redis\r\nrole:master");

    reads(mesh_resp_info(info, "loading"), "0");
    reads(mesh_resp_info(info, "executable"), "c:/redis");
    reads(mesh_resp_info(info, "role"), "master");
    reads(mesh_resp_info(info, "load"), "");
}


#define with_reader(test)                                                      \
    cmocka_unit_test_setup_teardown(test, set_up, tear_down)


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_command_is_a_list_of_strings),
        cmocka_unit_test(test_a_script_goes_by_its_digest),
        with_reader(test_a_reply_may_come_a_byte_at_a_time),
        with_reader(test_replies_may_come_together),
        with_reader(test_a_long_list_is_read_whole),
        with_reader(test_a_reply_has_a_largest_size),
        cmocka_unit_test(test_what_is_not_the_protocol_is_refused),
        cmocka_unit_test(test_info_is_read_by_whole_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
