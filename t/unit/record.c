/*
 * What damaged bytes become in a record's flags and times.
 */

#include "unit_test.h"

#include "core/session.h"
#include "flow/record.h"


typedef struct {
    bool        flag;
    mesh_msec_t time;
    uint64_t    number;
} sample_t;


static const mesh_record_field_t fields[] = {
    mesh_record_value(sample_t, flag),
    mesh_record_value(sample_t, time),
    mesh_record_value(sample_t, number),
};


static bool
unpack(size_t tag, mesh_str_t value, sample_t *sample)
{
    char       memory[32];
    mesh_buf_t record = mesh_buf_fixed(memory, sizeof(memory));

    mesh_record_put(&record, tag, value);

    return mesh_record_unpack(mesh_record_form(fields), mesh_buf_str(&record),
                              sample, NULL);
}


static void
test_a_flag_is_zero_or_one(void **state)
{
    sample_t sample = { 0 };

    assert_true(unpack(0, mesh_str("\x01"), &sample) && sample.flag);
    assert_false(unpack(0, mesh_str("\x02"), &sample));
}


static void
test_a_time_is_bounded(void **state)
{
    char           packed[MESH_EVENT_MAX];
    int64_t        most = INT64_MAX, least = INT64_MIN;
    sample_t       sample = { 0 };
    mesh_str_t     bytes;
    mesh_event_t   event = { .head.time = most };
    mesh_session_t session = { .head.updated = most }, found;

    assert_true(unpack(1, mesh_bytes_of(least), &sample));
    assert_true(sample.time == -MESH_TIME_BOUND);

    assert_true(unpack(2, mesh_bytes_of(most), &sample));
    assert_true(sample.number == INT64_MAX);

    bytes = (mesh_str_t){ mesh_event_pack(&event, packed), packed };
    assert_true(mesh_event_unpack(&bytes, &event));
    assert_true(event.head.time == MESH_TIME_BOUND);

    assert_true(mesh_session_read(&found, mesh_session_bytes(&session)));
    assert_true(found.head.updated == MESH_TIME_BOUND);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_flag_is_zero_or_one),
        cmocka_unit_test(test_a_time_is_bounded),
    };

    return cmocka_run_group_tests_name("record", tests, NULL, NULL);
}
