#include "wire/json_string.h"
#include "wire/json_text.h"
#include "wire/json_value.h"


static bool
mesh_json_value_is_gap(uint8_t c)
{
    return c <= ' ' || c == ',' || c == ':';
}


/* From a string's opening quote to just past its closing one. */

static const uint8_t *
mesh_json_value_skip_string(const uint8_t *p, const uint8_t *end)
{
    p = mesh_json_string_skip_plain(p + 1, end, end);

    return (*p == '"' ? p : mesh_json_string_skip(p, end, end)) + 1;
}


static const uint8_t *
mesh_json_value_skip_nested(const uint8_t *p, const uint8_t *end)
{
    size_t depth;

    depth = 0;

    do {
        if (*p == '"') {
            p = mesh_json_value_skip_string(p, end);
            continue;
        }

        depth += *p == '[' || *p == '{';
        depth -= *p == ']' || *p == '}';
        p++;

    } while (depth);

    return p;
}


bool
mesh_json_value_next(mesh_str_t *items, mesh_json_value_t *item)
{
    const uint8_t *p, *start, *end;

    if (items->len == 0) {
        return false;
    }

    p = (const uint8_t *) items->data;
    end = p + items->len;

    while (p < end && mesh_json_value_is_gap(*p)) {
        p++;
    }

    if (p == end) {
        *items = (mesh_str_t){ 0, (const char *) end };
        *item = (mesh_json_value_t){ MESH_JSON_ABSENT, *items };
        return false;
    }

    start = p;

    if (*p == '"' || *p == '[' || *p == '{') {
        p = mesh_json_value_skip_nested(p, end);

    } else {
        while (p < end && !mesh_json_value_is_gap(*p)) {
            p++;
        }
    }

    item->type = mesh_json_value_type((char) *start);
    item->raw = (mesh_str_t){ (size_t) (p - start), (const char *) start };

    *items = (mesh_str_t){ (size_t) (end - p), (const char *) p };

    return true;
}


void
mesh_json_value_text(const mesh_json_value_t *value, mesh_buf_t *out)
{
    char        bytes[4];
    size_t      n;
    uint32_t    c;
    mesh_str_t  rest;
    const char *escape;

    if (value->type == MESH_JSON_ABSENT) {
        return;
    }

    if (value->type != MESH_JSON_STRING) {
        mesh_buf_add_str(out, value->raw);
        return;
    }

    rest = mesh_json_text_of(value->raw);

    while ((escape = memchr(rest.data, '\\', rest.len)) != NULL) {
        n = (size_t) (escape - rest.data);
        mesh_buf_add(out, rest.data, n);

        rest = (mesh_str_t){ rest.len - n, escape };
        c = mesh_json_text_next(&rest, true);

        n = mesh_json_text_encode(c >= 0xd800 && c < 0xe000 ? 0xfffd : c,
                                  bytes);
        mesh_buf_add(out, bytes, n);

        if (out->failed) {
            return;
        }
    }

    mesh_buf_add_str(out, rest);
}
