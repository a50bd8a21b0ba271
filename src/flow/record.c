#include "flow/record.h"


#define MESH_RECORD_ABOUT  0xff /* the tag of the packed event */
#define MESH_RECORD_LONG   0xff /* a length of 32 bits follows */
#define MESH_RECORD_ZEROES 32   /* a longer value is kept even if it is zero */


void
mesh_record_put(mesh_buf_t *out, size_t tag, mesh_str_t value)
{
    uint8_t  head[2];
    uint32_t len;

    len = (uint32_t) value.len;

    head[0] = (uint8_t) tag;
    head[1] = (uint8_t) mesh_min(len, MESH_RECORD_LONG);

    mesh_buf_add(out, head, sizeof(head));

    if (head[1] == MESH_RECORD_LONG) {
        mesh_buf_add(out, &len, sizeof(len));
    }

    mesh_buf_add_str(out, value);
}


/* Empty if it is not set. */

static mesh_str_t
mesh_record_field(const mesh_record_field_t *field, const void *object)
{
    static const char zeroes[MESH_RECORD_ZEROES];

    mesh_str_t value;

    value.len = field->size;
    value.data = (const char *) object + field->offset;

    if (value.len == 0) {
        memcpy(&value, value.data, sizeof(value));
        return mesh_str_clip(value, field->most);
    }

    return value.len <= sizeof(zeroes)
                   && memcmp(value.data, zeroes, value.len) == 0
               ? mesh_str("")
               : value;
}


void
mesh_record_pack(mesh_record_form_t form, const void *object,
                 const mesh_event_t *about, mesh_buf_t *out)
{
    char       packed[MESH_EVENT_MAX];
    size_t     tag;
    mesh_str_t value;

    if (about != NULL) {
        value = (mesh_str_t){ mesh_event_pack(about, packed), packed };
        mesh_record_put(out, MESH_RECORD_ABOUT, value);
    }

    for (tag = 0; tag < form.nfields; tag++) {
        value = mesh_record_field(&form.fields[tag], object);

        if (value.len != 0) {
            mesh_record_put(out, tag, value);
        }
    }
}


static bool
mesh_record_take(mesh_str_t *rest, size_t len, mesh_str_t *taken)
{
    if (len > rest->len) {
        return false;
    }

    *taken = (mesh_str_t){ len, rest->data };
    *rest = (mesh_str_t){ rest->len - len, rest->data + len };

    return true;
}


bool
mesh_record_next(mesh_str_t *rest, uint8_t *tag, mesh_str_t *value)
{
    uint32_t len;

    if (!mesh_record_take(rest, 2, value)) {
        return false;
    }

    *tag = (uint8_t) value->data[0];
    len = (uint8_t) value->data[1];

    if (len == MESH_RECORD_LONG) {
        if (!mesh_record_take(rest, sizeof(len), value)) {
            return false;
        }

        memcpy(&len, value->data, sizeof(len));
    }

    return mesh_record_take(rest, len, value);
}


static bool
mesh_record_set(const mesh_record_field_t *field, mesh_str_t value,
                void *object)
{
    void *place = (char *) object + field->offset;

    if (field->size == 0) {
        memcpy(place, &value, sizeof(value));
        return true;
    }

    if (field->size != value.len
        || (field->kind == MESH_RECORD_FLAG && (uint8_t) value.data[0] > 1))
    {
        return false;
    }

    memcpy(place, value.data, value.len);

    if (field->kind == MESH_RECORD_TIME) {
        mesh_time_bound(place);
    }

    return true;
}


bool
mesh_record_unpack(mesh_record_form_t form, mesh_str_t record, void *object,
                   mesh_event_t *about)
{
    uint8_t    tag;
    mesh_str_t value;

    while (record.len != 0) {
        if (!mesh_record_next(&record, &tag, &value)) {
            return false;
        }

        if (tag < form.nfields
            && !mesh_record_set(&form.fields[tag], value, object)) {
            return false;
        }

        if (tag == MESH_RECORD_ABOUT && about != NULL
            && !mesh_event_unpack(&value, about))
        {
            return false;
        }
    }

    return true;
}
