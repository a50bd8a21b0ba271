/*
 * Sealing, and the parcels that rest on it.
 */

#include "unit_test.h"

#include "wire/parcel.h"


#define HEADERS                                                                \
    "content-type: application/json\r\n"                                       \
    "Authorization: Bearer hunter2\r\n"                                        \
    "X-Odd: hunter3\r\n"

#define STORED                                                                 \
    "070000000000000003000000020000000d000000010000000100000000000000"         \
    "2b0000000200000001000000000000005055542f70413a205b7365616c65645d"         \
    "0d0a736b01090909090909090909090909f7cd0983d8e46251563c74d45656dc"         \
    "5e5cc2bfe70ca98305887a8b6e37c07b7d"


static mesh_mac_key_t keys[2];
static mesh_buf_t     packed, opened;

static const mesh_keyring_t first = { keys, 1 };
static const mesh_keyring_t second = { keys + 1, 1 };
static const mesh_keyring_t both = { keys, 2 };

static const mesh_parcel_t request = {
    .method = MESH_STR("POST"),
    .target = MESH_STR("/a/run?code=hunter4"),
    .headers = MESH_STR(HEADERS),
    .body = MESH_STR("{}"),
    .server = MESH_STR("s"),
    .key = MESH_STR("k"),
    .creator = 7,
    .whole = true,
};


static int
make_keys(void **state)
{
    mesh_mac_init(&keys[0], mesh_str("one"));
    mesh_mac_init(&keys[1], mesh_str("two"));

    return 0;
}


static int
free_buffers(void **state)
{
    mesh_buf_free(&packed);
    mesh_buf_free(&opened);

    return 0;
}


static void
test_any_key_opens(void **state)
{
    mesh_str_t parts[] = { MESH_STR("se"), MESH_STR(""), MESH_STR("cret") };

    assert_true(mesh_seal_close(&second, parts, 3, &packed));
    assert_null(memmem(packed.data, packed.len, "cret", 4));

    mesh_buf_add_text(&opened, "a ");

    assert_false(mesh_seal_open(&first, mesh_buf_str(&packed), &opened));
    assert_true(mesh_seal_open(&both, mesh_buf_str(&packed), &opened));
    reads(mesh_buf_str(&opened), "a secret");

    /* the same text never looks the same */

    assert_true(mesh_seal_close(&second, parts, 3, &packed));
    assert_memory_not_equal(packed.data, packed.data + packed.len / 2,
                            packed.len / 2);
}


static void
test_damage_is_noticed(void **state)
{
    size_t i;

    assert_true(mesh_seal_close(&first, NULL, 0, &packed));
    assert_true(mesh_seal_open(&first, mesh_buf_str(&packed), &opened));

    packed.len = 0;
    assert_true(mesh_seal_close(&first, &request.method, 1, &packed));

    for (i = 0; i < packed.len; i++) {
        assert_false(
            mesh_seal_open(&both, (mesh_str_t){ i, packed.data }, &opened));

        packed.data[i] ^= 1;
        assert_false(mesh_seal_open(&both, mesh_buf_str(&packed), &opened));
        packed.data[i] ^= 1;
    }

    assert_int_equal(opened.len, 0);
}


static void
test_no_room_leaves_no_plain_text(void **state)
{
    char       memory[40] = { 0 };
    mesh_buf_t out;

    out = mesh_buf_fixed(memory, sizeof(memory));

    assert_false(mesh_seal_close(&first, &request.target, 1, &out));
    assert_int_equal(out.len, 0);
    assert_null(memmem(memory, sizeof(memory), "hunter", 6));
}


static void
test_a_parcel_hides_its_secrets(void **state)
{
    size_t        i;
    mesh_parcel_t parcel;

    assert_true(mesh_parcel_pack(&request, &first, &packed));
    assert_null(memmem(packed.data, packed.len, "hunter", 6));

    for (i = 0; i < packed.len; i++) {
        assert_false(mesh_parcel_read(&parcel, (mesh_str_t){ i, packed.data }));
    }

    assert_true(mesh_parcel_read(&parcel, mesh_buf_str(&packed)));
    assert_false(mesh_parcel_unseal(&parcel, &second, &opened));

    reads(parcel.target, "/a/run");
    reads(parcel.headers, "content-type: application/json\r\n"
                          "Authorization: [sealed]\r\n"
                          "X-Odd: [sealed]\r\n");

    assert_true(mesh_parcel_unseal(&parcel, &both, &opened));

    reads(parcel.target, "/a/run?code=hunter4");
    reads(parcel.headers, HEADERS);
}


/* Existing stores hold such bytes. */

static void
test_format(void **state)
{
    char          bytes[sizeof(STORED) / 2];
    mesh_parcel_t parcel;

    assert_true(mesh_encode_read_hex(mesh_str(STORED), bytes, sizeof(bytes)));
    assert_true(mesh_parcel_read(&parcel, mesh_bytes_of(bytes)));

    reads(parcel.method, "PUT");
    reads(parcel.target, "/p");
    reads(parcel.headers, "A: [sealed]\r\n");
    reads(parcel.server, "s");
    reads(parcel.key, "k");
    reads(parcel.body, "{}");
    assert_int_equal(parcel.creator, 7);
    assert_true(parcel.whole);

    assert_true(mesh_parcel_unseal(&parcel, &first, &opened));

    reads(parcel.target, "/p?q");
    reads(parcel.headers, "A: b\r\n");
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_any_key_opens, free_buffers),
        cmocka_unit_test_teardown(test_damage_is_noticed, free_buffers),
        cmocka_unit_test(test_no_room_leaves_no_plain_text),
        cmocka_unit_test_teardown(test_a_parcel_hides_its_secrets,
                                  free_buffers),
        cmocka_unit_test_teardown(test_format, free_buffers),
    };

    return cmocka_run_group_tests(tests, make_keys, NULL);
}
