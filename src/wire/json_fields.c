#include "wire/json_fields.h"
#include "wire/json_text.h"


mesh_json_fields_t *
mesh_json_fields_create(mesh_arena_t *arena)
{
    mesh_json_fields_t *fields;

    fields = mesh_arena_alloc(arena, sizeof(mesh_json_fields_t));
    if (fields == NULL) {
        return NULL;
    }

    fields->arena = arena;
    fields->slots[0].parent = -1;

    return fields;
}


/* Finds or adds the child whose name is the last "len" bytes of "path". */

static int
mesh_json_fields_child(mesh_json_fields_t *fields, int parent, mesh_str_t path,
                       size_t len)
{
    int                slot;
    mesh_json_field_t *field, *above;

    above = &fields->slots[parent];

    for (slot = above->child; slot; slot = fields->slots[slot].sibling) {
        if (mesh_str_eq(fields->slots[slot].path, path)) {
            return slot;
        }
    }

    if (fields->last == MESH_JSON_MAX_FIELDS) {
        return -1;
    }

    path = mesh_arena_copy(fields->arena, path);
    if (path.data == NULL) {
        return -1;
    }

    field = &fields->slots[++fields->last];
    field->path = path;
    field->name = (mesh_str_t){ len, path.data + path.len - len };
    field->initial = mesh_json_text_initial(field->name, false);
    field->parent = parent;
    field->sibling = above->child;

    above->child = fields->last;
    above->lengths |= (uint64_t) 1 << len % 64;

    return fields->last;
}


int
mesh_json_fields_add(mesh_json_fields_t *fields, mesh_str_t path)
{
    int    slot;
    size_t i, start;

    slot = 0;
    start = 0;

    for (i = 0; path.len && i <= path.len && slot >= 0; i++) {
        if (i == path.len || path.data[i] == '.') {
            slot = mesh_json_fields_child(
                fields, slot, (mesh_str_t){ i, path.data }, i - start);
            start = i + 1;
        }
    }

    return slot;
}


mesh_str_t
mesh_json_fields_path(const mesh_json_fields_t *fields, int slot)
{
    return fields->slots[slot].path;
}


void
mesh_json_fields_begin(mesh_json_scan_t *scan)
{
    int    top;
    size_t i;

    top = scan->root.len ? -1 : 0;

    for (i = 0; i < scan->root.len; i++) {
        top -= scan->root.data[i] == '.';
    }

    scan->node = top - 1;
    scan->node_depth = 0;
    scan->pending = top;
    scan->root_seen = top;
    scan->root_miscased = false;
    scan->seen = 0;
}


/* The part of "root" that leads to a node at or above the handoff. */

static mesh_str_t
mesh_json_fields_root_path(mesh_str_t root, int node)
{
    while (node < 0 && root.len) {
        node += root.data[--root.len] == '.';
    }

    return root;
}


static bool
mesh_json_fields_meet_root(mesh_json_scan_t *scan, mesh_str_t key)
{
    int               node;
    size_t            start;
    mesh_str_t        path, name;
    mesh_json_match_t match;

    node = scan->node + 1;
    path = mesh_json_fields_root_path(scan->root, node);
    start = path.len;

    while (start && path.data[start - 1] != '.') {
        start--;
    }

    name = (mesh_str_t){ path.len - start, path.data + start };
    match = mesh_json_text_match(key, name, false);

    if (match == MESH_JSON_DIFFERENT) {
        return true;
    }

    if (scan->root_seen >= node) {
        scan->pending = node;
        return false;
    }

    scan->root_seen = node;

    if (match == MESH_JSON_SAME) {
        scan->pending = node;

    } else {
        scan->root_miscased = true;
    }

    return true;
}


bool
mesh_json_fields_meet(mesh_json_scan_t *scan, mesh_str_t key, bool plain)
{
    int                      slot;
    uint32_t                 initial;
    uint64_t                 bit;
    mesh_json_match_t        match;
    const mesh_json_field_t *slots;

    if (scan->node < 0) {
        return mesh_json_fields_meet_root(scan, key);
    }

    slots = scan->fields->slots;
    initial = mesh_json_text_initial(key, true);

    /* to the end: rules may read both "id" and "ID", and a key meets both */

    for (slot = slots[scan->node].child; slot; slot = slots[slot].sibling) {
        if (slots[slot].initial != initial) {
            continue;
        }

        match = plain && mesh_str_eq(key, slots[slot].name)
                    ? MESH_JSON_SAME
                    : mesh_json_text_match(key, slots[slot].name, false);

        if (match == MESH_JSON_DIFFERENT) {
            continue;
        }

        bit = (uint64_t) 1 << (slot - 1);

        if (scan->seen & bit) {
            scan->pending = slot;
            return false;
        }

        scan->seen |= bit;

        if (match == MESH_JSON_SAME) {
            scan->pending = slot;
        }
    }

    return true;
}


void
mesh_json_fields_name(const mesh_json_scan_t *scan, int node, mesh_buf_t *out)
{
    mesh_buf_add_str(out, mesh_json_fields_root_path(scan->root, node));

    if (node > 0) {
        mesh_buf_add_text(out, scan->root.len ? "." : "");
        mesh_buf_add_str(out, scan->fields->slots[node].path);
    }
}


bool
mesh_json_scan_miscased(const mesh_json_scan_t *scan, int slot)
{
    if (scan->rc != MESH_JSON_OK) {
        return false;
    }

    while (slot > 0 && scan->values[slot].type == MESH_JSON_ABSENT) {
        if (scan->seen >> (slot - 1) & 1) {
            return true;
        }

        slot = scan->fields->slots[slot].parent;
    }

    return scan->root_miscased;
}
