/*
 * The attempts that a scribe's round hands out, and their reports.
 */

#ifndef MESH_T_OUTBOX_TEST_H
#define MESH_T_OUTBOX_TEST_H


#include <jansson.h>

#include "scribe_test.h"


static inline unsigned
length(const mesh_delivery_t *list)
{
    unsigned n;

    for (n = 0; list != NULL; list = list->next) {
        n++;
    }

    return n;
}


static inline mesh_delivery_t *
one_attempt(void)
{
    mesh_delivery_t *list;

    list = write_all();
    assert_int_equal(length(list), 1);

    return list;
}


/* The next round takes the report. */

static inline void
answer(mesh_delivery_t *delivery, unsigned status)
{
    delivery->status = status;
    delivery->next = turn.reports;
    turn.reports = delivery;
}


static inline void
answer_all(mesh_delivery_t *list, unsigned status)
{
    mesh_delivery_t *next;

    for (/* void */; list != NULL; list = next) {
        next = list->next;
        answer(list, status);
    }
}


static inline void
field_is(const mesh_delivery_t *delivery, const char *key, const char *json)
{
    char   *text;
    json_t *body;

    body = json_loadb(delivery->message.body.data, delivery->message.body.len,
                      JSON_REJECT_DUPLICATES, NULL);
    assert_non_null(body);

    text =
        json_dumps(json_object_get(body, key), JSON_ENCODE_ANY | JSON_COMPACT);
    assert_string_equal(text ? text : "absent", json);

    free(text);
    json_decref(body);
}


#endif /* MESH_T_OUTBOX_TEST_H */
