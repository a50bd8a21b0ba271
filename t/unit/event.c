#include <stdlib.h>

#include "unit_test.h"

#include "core/event.h"


static const mesh_event_t sample = {
    .head.call = 7,
    .session = MESH_STR("session"),
    .detail = MESH_STR("why"),
    .count = 9,
};


static void
test_a_long_text_is_cut_between_characters(void **state)
{
    char         text[300], memory[MESH_EVENT_MAX];
    size_t       i;
    mesh_str_t   packed = { 0, memory };
    mesh_event_t event = { .detail = { sizeof(text), text } };

    for (i = 0; i < sizeof(text); i++) {
        text[i] = "\xc3\xa9"[i % 2];
    }

    packed.len = mesh_event_pack(&event, memory);
    assert_int_equal(packed.len, mesh_event_size(&event));

    assert_true(mesh_event_unpack(&packed, &event));
    assert_int_equal(event.detail.len, MESH_EVENT_TEXT_MAX - 1);
    assert_int_equal(packed.len, 0);
}


static void
test_unknown_tags_are_skipped(void **state)
{
    char         memory[MESH_EVENT_MAX];
    mesh_str_t   packed = { mesh_event_pack(&sample, memory), memory };
    mesh_event_t event;

    memory[sizeof(mesh_event_head_t)] = 0x7f;

    assert_true(mesh_event_unpack(&packed, &event));
    reads(event.session, "");
    reads(event.detail, "why");
    assert_int_equal(event.count, 9);
}


/* The copy is of the exact size, so that the sanitizer sees any overrun. */

static void
test_damage_stays_in_bounds(void **state)
{
    char        *copy;
    size_t       i, size;
    unsigned     c;
    mesh_str_t   packed;
    mesh_event_t event;

    size = mesh_event_size(&sample);
    copy = malloc(size);
    assert_non_null(copy);

    for (i = 0; i < size; i++) {
        mesh_event_pack(&sample, copy);
        packed = (mesh_str_t){ i, copy };
        assert_false(mesh_event_unpack(&packed, &event));

        for (c = 0; c < 256; c++) {
            copy[i] = (char) c;
            packed = (mesh_str_t){ size, copy };

            if (mesh_event_unpack(&packed, &event) && event.detail.len) {
                assert_true(event.detail.data + event.detail.len
                            <= copy + size);
            }
        }
    }

    free(copy);
}


static void
test_names(void **state)
{
    unsigned code;

    for (code = 0; code < MESH_CODES; code++) {
        assert_int_equal(mesh_code_find(mesh_code_info(code)->name), code);
    }

    reads(mesh_code_info(255)->name, "Unknown");
    reads(mesh_event_type_name(MESH_EVENT_GAP), "store.gap");
    reads(mesh_event_type_name(255), "unknown");
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_long_text_is_cut_between_characters),
        cmocka_unit_test(test_unknown_tags_are_skipped),
        cmocka_unit_test(test_damage_stays_in_bounds),
        cmocka_unit_test(test_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
