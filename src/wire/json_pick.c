#include "wire/json_pick.h"
#include "wire/json_text.h"
#include "wire/json_value.h"


mesh_json_value_t
mesh_json_pick_root(mesh_str_t text)
{
    mesh_json_scan_t scan;

    mesh_json_scan_init(&scan, NULL, mesh_str(""), text);
    mesh_json_scan_run(&scan, SIZE_MAX);

    return scan.values[0];
}


/* The index of the name that a key matches in any letter case, or "n". */

static size_t
mesh_json_pick_find(mesh_str_t key, const mesh_str_t *names, size_t n,
                    bool *exact)
{
    size_t            i;
    mesh_json_match_t match;

    for (i = 0; i < n; i++) {
        if (mesh_str_eq(key, names[i])) {
            *exact = true;
            return i;
        }
    }

    for (i = 0; i < n; i++) {
        /* escapes and wide letters only make a key longer */

        match = key.len < names[i].len
                    ? MESH_JSON_DIFFERENT
                    : mesh_json_text_match(key, names[i], false);

        if (match != MESH_JSON_DIFFERENT) {
            *exact = match == MESH_JSON_SAME;
            break;
        }
    }

    return i;
}


bool
mesh_json_pick_members(mesh_json_value_t object, const mesh_str_t *names,
                       size_t n, mesh_json_value_t *values)
{
    bool              exact;
    size_t            i;
    uint32_t          seen;
    mesh_str_t        members;
    mesh_json_value_t key, value;

    memset(values, 0, n * sizeof(mesh_json_value_t));

    if (object.type != MESH_JSON_OBJECT) {
        return true;
    }

    members = mesh_json_value_items(object.raw);
    seen = 0;
    exact = false;

    while (mesh_json_value_next(&members, &key)
           && mesh_json_value_next(&members, &value))
    {
        i = mesh_json_pick_find(mesh_json_text_of(key.raw), names, n, &exact);
        if (i == n) {
            continue;
        }

        if (!exact || (seen >> i & 1)) {
            return false;
        }

        seen |= 1U << i;

        if (value.type != MESH_JSON_NULL) {
            values[i] = value;
        }
    }

    return true;
}


mesh_json_value_t
mesh_json_pick_member(mesh_json_value_t object, const char *name)
{
    mesh_str_t        key;
    mesh_json_value_t value;

    key = mesh_str(name);

    if (!mesh_json_pick_members(object, &key, 1, &value)) {
        return (mesh_json_value_t){ 0 };
    }

    return value;
}


mesh_str_t
mesh_json_pick_items(mesh_json_value_t array)
{
    return array.type == MESH_JSON_ARRAY ? mesh_json_value_items(array.raw)
                                         : mesh_str("");
}


bool
mesh_json_pick_is(mesh_json_value_t value, const char *text)
{
    return value.type == MESH_JSON_STRING
           && mesh_json_text_match(mesh_json_text_of(value.raw), mesh_str(text),
                                   false)
                  == MESH_JSON_SAME;
}


void
mesh_json_pick_object(mesh_json_value_t string, mesh_buf_t *out)
{
    size_t     start;
    mesh_str_t text;

    start = out->len;

    mesh_json_value_text(&string, out);

    if (out->failed) {
        return;
    }

    if (out->len > start) {
        text = (mesh_str_t){ out->len - start, out->data + start };

        if (mesh_json_pick_root(text).type == MESH_JSON_OBJECT) {
            return;
        }
    }

    out->len = start;

    mesh_buf_add_text(out, "{\"text\":");
    mesh_buf_add_str(out, string.raw);
    mesh_buf_add_text(out, "}");
}
