#include "wire/json_pick.h"
#include "wire/json_value.h"
#include "wire/splice.h"


static void
mesh_splice_copy(const char *start, const char *end, mesh_buf_t *out)
{
    mesh_buf_add(out, start, (size_t) (end - start));
}


void
mesh_splice_before(mesh_str_t body, mesh_str_t place, mesh_buf_t *out)
{
    mesh_splice_copy(body.data, place.data, out);
}


void
mesh_splice_after(mesh_str_t body, mesh_str_t place, mesh_buf_t *out)
{
    mesh_splice_copy(place.data + place.len, body.data + body.len, out);
}


void
mesh_splice_replace(mesh_str_t body, mesh_str_t place, mesh_str_t text,
                    mesh_buf_t *out)
{
    mesh_splice_before(body, place, out);
    mesh_buf_add_str(out, text);
    mesh_splice_after(body, place, out);
}


bool
mesh_splice_others(mesh_str_t members, const char *name, mesh_buf_t *out)
{
    bool              any;
    mesh_json_value_t key, value;

    any = false;

    while (mesh_json_value_next(&members, &key)
           && mesh_json_value_next(&members, &value))
    {
        if (!mesh_json_pick_is(key, name)) {
            mesh_buf_add_text(out, any ? "," : "");
            mesh_splice_copy(key.raw.data, value.raw.data + value.raw.len, out);
            any = true;
        }
    }

    return any;
}
