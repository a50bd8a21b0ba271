#include <math.h>
#include <stdlib.h>

#include "policy/shape.h"
#include "wire/json_text.h"
#include "wire/json_value.h"


/* An agent that is told of several faults can mend them in one attempt. */
#define MESH_YIELDS_MAX_FAULTS 5

#define MESH_YIELDS_NUMBER_SIZE 64


typedef struct mesh_yields_place_s mesh_yields_place_t;

/* A field or an item in the reply; NULL stands for the reply itself. */
struct mesh_yields_place_s {
    const mesh_yields_place_t *parent;
    const mesh_shape_t        *field; /* NULL for an item */
    size_t                     index;
};

typedef struct {
    mesh_buf_t *why;
    unsigned    faults;
} mesh_yields_verdict_t;


static void mesh_yields_check_value(mesh_yields_verdict_t     *verdict,
                                    const mesh_yields_place_t *place,
                                    const mesh_shape_t        *shape,
                                    const mesh_json_value_t   *value);


static void
mesh_yields_name(const mesh_yields_place_t *place, mesh_buf_t *out)
{
    if (place->parent != NULL) {
        mesh_yields_name(place->parent, out);
    }

    if (place->field == NULL) {
        mesh_buf_printf(out, "[%zu]", place->index);
        return;
    }

    mesh_buf_add_text(out, place->parent != NULL ? "." : "");
    mesh_buf_add_str(out, place->field->name);
}


static bool
mesh_yields_has_room(const mesh_yields_verdict_t *verdict)
{
    return verdict->faults < MESH_YIELDS_MAX_FAULTS;
}


static void
mesh_yields_blame(mesh_yields_verdict_t     *verdict,
                  const mesh_yields_place_t *place, const char *fault)
{
    mesh_buf_add_text(verdict->why, verdict->faults++ ? "; " : "");

    if (place == NULL) {
        mesh_buf_add_text(verdict->why, "the reply ");

    } else {
        mesh_buf_add_text(verdict->why, "\"");
        mesh_yields_name(place, verdict->why);
        mesh_buf_add_text(verdict->why, "\" ");
    }

    mesh_buf_add_text(verdict->why, fault);
}


/* JSON has one kind of number, so 3.0 and 1e3 are integers. */

static bool
mesh_yields_is_whole(mesh_str_t number)
{
    char   text[MESH_YIELDS_NUMBER_SIZE] = "";
    size_t i;
    double n;

    i = 0;

    while (i < number.len && strchr(".eE", number.data[i]) == NULL) {
        i++;
    }

    if (i == number.len || number.len >= sizeof(text)) {
        return i == number.len;
    }

    memcpy(text, number.data, number.len);
    n = strtod(text, NULL);

    return isfinite(n) && n == trunc(n);
}


static const mesh_shape_t *
mesh_yields_find_field(const mesh_shape_t *object, const mesh_json_value_t *key)
{
    char       text[MESH_SHAPE_MAX_NAME + 4];
    size_t     len;
    mesh_str_t rest;

    rest = mesh_json_text_of(key->raw);
    len = mesh_json_text_read(&rest, text, sizeof(text));

    if (rest.len != 0) {
        return NULL;
    }

    return mesh_index_get(&object->names, (mesh_str_t){ len, text });
}


static void
mesh_yields_check_fields(mesh_yields_verdict_t     *verdict,
                         const mesh_yields_place_t *parent,
                         const mesh_shape_t *shape, mesh_str_t items)
{
    bool                seen[MESH_SHAPE_MAX_FIELDS];
    size_t              i;
    mesh_json_value_t   key, value;
    mesh_yields_place_t place = { .parent = parent };

    memset(seen, 0, shape->nfields * sizeof(bool));

    while (mesh_yields_has_room(verdict) && mesh_json_value_next(&items, &key)
           && mesh_json_value_next(&items, &value))
    {
        place.field = mesh_yields_find_field(shape, &key);
        if (place.field == NULL) {
            continue;
        }

        /* parsers differ on which of the two they keep */

        if (seen[place.field - shape->fields]) {
            mesh_yields_blame(verdict, &place, "occurs twice");
            continue;
        }

        seen[place.field - shape->fields] = true;
        mesh_yields_check_value(verdict, &place, place.field, &value);
    }

    for (i = 0; i < shape->nfields && mesh_yields_has_room(verdict); i++) {
        if (!seen[i]) {
            place.field = &shape->fields[i];
            mesh_yields_blame(verdict, &place, "is missing");
        }
    }
}


static void
mesh_yields_check_items(mesh_yields_verdict_t     *verdict,
                        const mesh_yields_place_t *parent,
                        const mesh_shape_t *shape, mesh_str_t items)
{
    mesh_json_value_t   item;
    mesh_yields_place_t place = { .parent = parent };

    while (mesh_yields_has_room(verdict) && mesh_json_value_next(&items, &item))
    {
        mesh_yields_check_value(verdict, &place, shape->items, &item);
        place.index++;
    }
}


static void
mesh_yields_check_value(mesh_yields_verdict_t     *verdict,
                        const mesh_yields_place_t *place,
                        const mesh_shape_t        *shape,
                        const mesh_json_value_t   *value)
{
    static const char *const nouns[] = {
        [MESH_JSON_ABSENT] = "empty",    [MESH_JSON_NULL] = "null",
        [MESH_JSON_FALSE] = "a boolean", [MESH_JSON_TRUE] = "a boolean",
        [MESH_JSON_NUMBER] = "a number", [MESH_JSON_STRING] = "a string",
        [MESH_JSON_ARRAY] = "an array",  [MESH_JSON_OBJECT] = "an object",
    };

    if (value->type == MESH_JSON_NULL && shape->nullable) {
        return;
    }

    if (!(shape->type->bits & (1U << value->type))) {
        mesh_yields_blame(verdict, place, "must be ");
        mesh_buf_printf(verdict->why, "%s%s, not %s", shape->type->noun,
                        shape->nullable ? " or null" : "", nouns[value->type]);

    } else if (shape->type->whole && !mesh_yields_is_whole(value->raw)) {
        mesh_yields_blame(verdict, place, "must be an integer, not a fraction");

    } else if (shape->nfields != 0) {
        mesh_yields_check_fields(verdict, place, shape,
                                 mesh_json_value_items(value->raw));

    } else if (shape->items != NULL) {
        mesh_yields_check_items(verdict, place, shape,
                                mesh_json_value_items(value->raw));
    }
}


bool
mesh_yields_check(const mesh_yields_t *yields, const mesh_json_value_t *reply,
                  mesh_buf_t *why)
{
    mesh_yields_verdict_t verdict = { why, 0 };

    mesh_yields_check_value(&verdict, NULL, &yields->reply, reply);

    return verdict.faults == 0;
}


mesh_str_t
mesh_yields_shape(const mesh_yields_t *yields)
{
    return yields->json;
}
