/*
 * The kinds of row in the tables of keys.  To enforce a control, give its draft
 * a field and turn its LATER row into a READ.
 */

#ifndef MESH_POLICY_KEYS_ROW_H
#define MESH_POLICY_KEYS_ROW_H


#include "policy/keys.h"
#include "policy/value.h"


/* clang-format off */

#define AT(draft, field) offsetof(mesh_##draft##_draft_t, field)

/*
 * A setting, read into a field.  CALL's reader gets the whole draft, and
 * OPTION's is spared a value that asks for nothing.
 */
#define READ(key, reader, draft, field)                                        \
    { .name = (key), .read = (reader), .offset = AT(draft, field) }
#define CALL(key, reader)                                                      \
    { .name = (key), .read = (reader) }
#define OPTION(key, reader, draft, field)                                      \
    { .name = (key), .read = (reader), .offset = AT(draft, field),             \
      .flags = MESH_KEY_OFF }
#define LIMIT(key, draft, field)                                               \
    { .name = (key), .read = mesh_value_count, .offset = AT(draft, field),     \
      .flags = MESH_KEY_LIMIT }

/* A nested map, read into the same draft or into a part of it. */
#define BLOCK(key, table)                                                      \
    { .name = (key), .block = &mesh_keys_##table }
#define BLOCK_AT(key, table, draft, field)                                     \
    { .name = (key), .block = &mesh_keys_##table, .offset = AT(draft, field) }
#define OPTION_BLOCK(key, reader, table)                                       \
    { .name = (key), .read = (reader), .block = &mesh_keys_##table,            \
      .flags = MESH_KEY_OFF }

/* Several maps, whose reader applies the table to each. */
#define LIST(key, reader, table)                                               \
    { .name = (key), .read = (reader), .block = &mesh_keys_##table }
#define LIST_AT(key, reader, table, draft, field)                              \
    { .name = (key), .read = (reader), .block = &mesh_keys_##table,            \
      .offset = AT(draft, field), .flags = MESH_KEY_NULL }

/* A map that is kept as a pair, and read once the rest of the file is. */
#define KEPT(key, table, draft, field)                                         \
    { .name = (key), .read = mesh_value_pair, .block = &mesh_keys_##table,     \
      .offset = AT(draft, field), .flags = MESH_KEY_OFF }

/* A control that is named as not enforced, unless it asks for nothing. */
#define LATER(key)                                                             \
    { .name = (key), .flags = MESH_KEY_LATER }
#define LATER_UNLESS(key, value)                                               \
    { .name = (key), .flags = MESH_KEY_LATER, .idle = (value) }

/* A key that means nothing to a gateway. */
#define QUIET(key) { .name = (key) }

#define END { .name = NULL }

/* clang-format on */


#endif /* MESH_POLICY_KEYS_ROW_H */
