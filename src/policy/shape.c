#include "policy/shape.h"
#include "policy/value.h"


#define MESH_SHAPE_MAX_WORDS 5


typedef enum {
    MESH_SHAPE_ANY = 0,
    MESH_SHAPE_ARRAY,
    MESH_SHAPE_OBJECT
} mesh_shape_row_t;


static void mesh_shape_read(mesh_load_t *ld, const mesh_node_t *node,
                            unsigned depth, mesh_shape_t *shape);
static void mesh_shape_write(const mesh_shape_t *shape, mesh_buf_t *out);


/* clang-format off */

static const struct {
    mesh_shape_type_t type;
    const char       *words[MESH_SHAPE_MAX_WORDS];
} mesh_shape_types[] = {
    [MESH_SHAPE_ANY] =
    { { "anything", ~0U, false }, { "any", "json" } },

    [MESH_SHAPE_ARRAY] =
    { { "an array", MESH_SHAPE_BIT(ARRAY), false }, { "array", "list" } },

    [MESH_SHAPE_OBJECT] =
    { { "an object", MESH_SHAPE_BIT(OBJECT), false },
      { "object", "dict", "dictionary", "map" } },

    { { "a string", MESH_SHAPE_BIT(STRING), false },
      { "string", "str", "text" } },

    { { "a number", MESH_SHAPE_BIT(NUMBER), false },
      { "number", "float", "double", "decimal" } },

    { { "an integer", MESH_SHAPE_BIT(NUMBER), true }, { "integer", "int" } },

    { { "a boolean", MESH_SHAPE_BIT(TRUE) | MESH_SHAPE_BIT(FALSE), false },
      { "boolean", "bool" } },

    { { "null", MESH_SHAPE_BIT(NULL), false }, { "null", "none" } },
};

/* clang-format on */


static void
mesh_shape_set(mesh_shape_t *shape, mesh_shape_row_t row)
{
    shape->type = &mesh_shape_types[row].type;
    shape->word = mesh_shape_types[row].words[0];
}


static bool
mesh_shape_is(const mesh_shape_t *shape, mesh_shape_row_t row)
{
    return shape->type == &mesh_shape_types[row].type;
}


static bool
mesh_shape_find_type(mesh_str_t name, mesh_shape_t *shape)
{
    size_t             i;
    const char *const *word;

    for (i = 0; i < mesh_countof(mesh_shape_types); i++) {
        for (word = mesh_shape_types[i].words; *word != NULL; word++) {
            if (mesh_str_caseeq(name, mesh_str(*word))) {
                shape->type = &mesh_shape_types[i].type;
                shape->word = *word;
                return true;
            }
        }
    }

    return false;
}


static void
mesh_shape_read_type(mesh_load_t *ld, const mesh_node_t *node,
                     mesh_shape_t *shape)
{
    static const mesh_node_t key = { .text = MESH_STR("type") };

    mesh_text_t name = { 0 };

    if (node->type != MESH_NODE_SCALAR) {
        mesh_notes_warn(&ld->notes, node->mark,
                        "this is not one type, so any value passes; name one, "
                        "with \"nullable: true\" if it may be null");
        return;
    }

    mesh_value_text(ld, &(mesh_pair_t){ &key, node }, &name);

    if (name.node && !mesh_shape_find_type(mesh_str_trim(name.text), shape)) {
        mesh_notes_warn(&ld->notes, node->mark,
                        "unknown type %s, so any value passes; write string, "
                        "number, integer, boolean, array, object or any",
                        MESH_SHOW(node->text));
    }
}


static bool
mesh_shape_may_nest(mesh_load_t *ld, const mesh_node_t *node, unsigned depth)
{
    if (depth >= MESH_SHAPE_MAX_DEPTH) {
        mesh_notes_error(&ld->notes, node->mark,
                         "\"yields\" nests more than %d levels deep; end it "
                         "with a plain \"object\" or \"array\"",
                         MESH_SHAPE_MAX_DEPTH);
    }

    return depth < MESH_SHAPE_MAX_DEPTH;
}


static void
mesh_shape_read_items(mesh_load_t *ld, const mesh_node_t *node, unsigned depth,
                      mesh_shape_t *shape)
{
    mesh_shape_t *items;

    items = mesh_load_alloc(ld, 1, sizeof(mesh_shape_t));

    if (items != NULL && mesh_shape_may_nest(ld, node, depth)) {
        mesh_shape_read(ld, node, depth + 1, items);
        shape->items = items;
    }
}


/* An item of a list is a name, which may be of any type, or "name: type". */

static mesh_pair_t
mesh_shape_field(const mesh_pair_t *list, size_t i)
{
    static const mesh_node_t any = { .type = MESH_NODE_NULL };

    const mesh_node_t *item;

    if (list->value->type == MESH_NODE_MAP) {
        return list->value->pairs[i];
    }

    item = mesh_value_item(list, i).value;

    return item->type == MESH_NODE_MAP && item->npairs == 1
               ? item->pairs[0]
               : (mesh_pair_t){ item, &any };
}


static bool
mesh_shape_add_field(mesh_load_t *ld, const mesh_node_t *name,
                     mesh_shape_t *object, mesh_shape_t *field)
{
    if (name->text.len == 0 || name->text.len > MESH_SHAPE_MAX_NAME
        || mesh_value_has_control(name->text))
    {
        mesh_notes_error(&ld->notes, name->mark,
                         "a field needs a plain name of 1 to %d bytes; write "
                         "\"NAME: TYPE\", one to a line",
                         MESH_SHAPE_MAX_NAME);
        return false;
    }

    if (mesh_index_get(&object->names, name->text) != NULL) {
        mesh_notes_error(&ld->notes, name->mark,
                         "duplicate field %s; keep only one",
                         MESH_SHOW(name->text));
        return false;
    }

    field->name = mesh_load_copy(ld, name->text);

    if (!mesh_index_put(&object->names, &ld->policy->arena, field->name, field))
    {
        ld->notes.no_memory = true;
        return false;
    }

    object->nfields++;

    return true;
}


static void
mesh_shape_read_fields(mesh_load_t *ld, const mesh_node_t *node, unsigned depth,
                       mesh_shape_t *shape)
{
    size_t        i, n;
    mesh_pair_t   field, list = { NULL, node };
    mesh_shape_t *fields, *next;

    n = node->type == MESH_NODE_MAP ? node->npairs : mesh_value_items(&list);

    if (n > MESH_SHAPE_MAX_FIELDS) {
        mesh_notes_error(&ld->notes, node->mark,
                         "this object has %zu fields and the limit is %d; "
                         "declare only those that matter",
                         n, MESH_SHAPE_MAX_FIELDS);
        return;
    }

    fields = mesh_load_alloc(ld, n, sizeof(mesh_shape_t));

    if (fields == NULL || !mesh_shape_may_nest(ld, node, depth)) {
        return;
    }

    shape->fields = fields;

    for (i = 0; i < n; i++) {
        field = mesh_shape_field(&list, i);
        next = &fields[shape->nfields];

        if (mesh_shape_add_field(ld, field.key, shape, next)) {
            mesh_shape_read(ld, field.value, depth + 1, next);
        }
    }
}


static bool
mesh_shape_is_keyword(mesh_str_t key)
{
    return mesh_str_is(key, "type") || mesh_str_is(key, "fields")
           || mesh_str_is(key, "items") || mesh_str_is(key, "nullable");
}


/* Whether a map describes a value, rather than listing an object's fields. */

static bool
mesh_shape_is_declaration(const mesh_node_t *map)
{
    size_t             i;
    const mesh_node_t *type;

    type = mesh_node_get(map, "type");

    if (type != NULL && type->type != MESH_NODE_MAP) {
        return true;
    }

    for (i = 0; i < map->npairs; i++) {
        if (!mesh_shape_is_keyword(map->pairs[i].key->text)) {
            return false;
        }
    }

    return type == NULL && map->npairs != 0;
}


/* Reads one key of a declaration whose type is known. */

static void
mesh_shape_refine(mesh_load_t *ld, const mesh_pair_t *pair, unsigned depth,
                  mesh_shape_t *shape)
{
    mesh_str_t key;

    key = pair->key->text;

    if (pair->value->type == MESH_NODE_NULL || mesh_str_is(key, "type")
        || mesh_str_is(key, "description"))
    {
        return;
    }

    if (mesh_str_is(key, "nullable")) {
        mesh_value_flag(ld, pair, &shape->nullable);

    } else if (mesh_str_is(key, "fields")
               && mesh_shape_is(shape, MESH_SHAPE_OBJECT))
    {
        mesh_shape_read_fields(ld, pair->value, depth, shape);

    } else if (mesh_str_is(key, "items")
               && mesh_shape_is(shape, MESH_SHAPE_ARRAY)) {
        mesh_shape_read_items(ld, pair->value, depth, shape);

    } else {
        mesh_notes_warn(&ld->notes, pair->key->mark,
                        "%s is ignored beside this \"type\"; a type takes "
                        "\"nullable\", an object \"fields\", and an array "
                        "\"items\"",
                        MESH_SHOW(key));
    }
}


static void
mesh_shape_read_declaration(mesh_load_t *ld, const mesh_node_t *map,
                            unsigned depth, mesh_shape_t *shape)
{
    size_t             i;
    const mesh_node_t *type;

    type = mesh_node_get(map, "type");

    if (type != NULL && type->type != MESH_NODE_NULL) {
        mesh_shape_read_type(ld, type, shape);

    } else if (mesh_node_get(map, "fields") != NULL) {
        mesh_shape_set(shape, MESH_SHAPE_OBJECT);

    } else if (mesh_node_get(map, "items") != NULL) {
        mesh_shape_set(shape, MESH_SHAPE_ARRAY);
    }

    for (i = 0; i < map->npairs; i++) {
        mesh_shape_refine(ld, &map->pairs[i], depth, shape);
    }
}


/* "depth" counts the objects and arrays around the value. */

static void
mesh_shape_read(mesh_load_t *ld, const mesh_node_t *node, unsigned depth,
                mesh_shape_t *shape)
{
    mesh_shape_set(shape, MESH_SHAPE_ANY);

    if (node->type == MESH_NODE_MAP && mesh_shape_is_declaration(node)) {
        mesh_shape_read_declaration(ld, node, depth, shape);

    } else if (node->type == MESH_NODE_MAP) {
        mesh_shape_set(shape, MESH_SHAPE_OBJECT);
        mesh_shape_read_fields(ld, node, depth, shape);

    } else if (node->type == MESH_NODE_LIST && node->npairs <= 1) {
        mesh_shape_set(shape, MESH_SHAPE_ARRAY);

        if (node->npairs != 0) {
            mesh_shape_read_items(ld, node->pairs[0].value, depth, shape);
        }

    } else if (node->type != MESH_NODE_NULL) {
        mesh_shape_read_type(ld, node, shape);
    }
}


static void
mesh_shape_write_fields(const mesh_shape_t *shape, mesh_buf_t *out)
{
    size_t i;

    mesh_buf_add_text(out, "{");

    for (i = 0; i < shape->nfields; i++) {
        mesh_buf_add_text(out, i ? "," : "");
        mesh_buf_add_json(out, shape->fields[i].name);
        mesh_buf_add_text(out, ":");
        mesh_shape_write(&shape->fields[i], out);
    }

    mesh_buf_add_text(out, "}");
}


static void
mesh_shape_write(const mesh_shape_t *shape, mesh_buf_t *out)
{
    if (shape->nfields == 0 && shape->items == NULL && !shape->nullable) {
        mesh_buf_add_json(out, mesh_str(shape->word));
        return;
    }

    mesh_buf_printf(out, "{\"type\":\"%s\"", shape->word);

    if (shape->nfields != 0) {
        mesh_buf_add_text(out, ",\"fields\":");
        mesh_shape_write_fields(shape, out);
    }

    if (shape->items != NULL) {
        mesh_buf_add_text(out, ",\"items\":");
        mesh_shape_write(shape->items, out);
    }

    mesh_buf_add_text(out, shape->nullable ? ",\"nullable\":true}" : "}");
}


const mesh_yields_t *
mesh_shape_compile(mesh_load_t *ld, const mesh_pair_t *yields)
{
    size_t         faults;
    mesh_buf_t     json = { 0 };
    mesh_yields_t *contract;

    if (yields->value->type == MESH_NODE_SCALAR) {
        mesh_value_refuse(ld, yields, "a map of \"field: type\" lines");
        return NULL;
    }

    contract = mesh_load_alloc(ld, 1, sizeof(mesh_yields_t));
    if (contract == NULL) {
        return NULL;
    }

    faults = ld->notes.faults;

    mesh_shape_set(&contract->reply, MESH_SHAPE_OBJECT);
    mesh_shape_read_fields(ld, yields->value, 0, &contract->reply);
    mesh_shape_write_fields(&contract->reply, &json);

    contract->json = mesh_load_copy(ld, mesh_buf_str(&json));
    ld->notes.no_memory |= json.failed;
    mesh_buf_free(&json);

    return ld->notes.faults == faults ? contract : NULL;
}
