#include "policy/cond_string.h"
#include "policy/cond_value.h"
#include "wire/json_text.h"
#include "wire/json_value.h"


/* Work is counted in bytes walked.  These cost as much as so many bytes. */
#define MESH_COND_ITEM_WORK  4
#define MESH_COND_REAL_WORK  96
#define MESH_COND_PRINT_WORK 4096

/* Strings are read in bulk, this many bytes to a unit of work. */
#define MESH_COND_BULK 2


/* The keys of an object, hashed.  A cell is 0, or 1 + a key's offset. */
typedef struct {
    mesh_str_t items;
    uint32_t  *cells;
    size_t     nkeys;
} mesh_cond_index_t;


static const char *const mesh_cond_type_names[] = {
    [MESH_COND_NULL] = "null",        [MESH_COND_BOOLEAN] = "a boolean",
    [MESH_COND_NUMBER] = "a number",  [MESH_COND_STRING] = "a string",
    [MESH_COND_ARRAY] = "a list",     [MESH_COND_LIST] = "a list",
    [MESH_COND_OBJECT] = "an object",
};

static const char mesh_cond_key_twice[] =
    "a key occurs twice in an object that the condition reads";


const char *
mesh_cond_value_name(const mesh_cond_value_t *value)
{
    return mesh_cond_type_names[value->type];
}


bool
mesh_cond_value_truth(const mesh_cond_value_t *value)
{
    switch (value->type) {

    case MESH_COND_NULL:
        return false;

    case MESH_COND_BOOLEAN:
    case MESH_COND_NUMBER:
        return !mesh_cond_number_is_zero(&value->number);

    case MESH_COND_LIST:
        return value->list.len != 0;

    default:
        return value->json.len != 0;
    }
}


void
mesh_cond_value_blame(mesh_cond_run_t *run, const char *fmt, ...)
{
    va_list args;

    va_start(args, fmt);
    mesh_buf_vprintf(run->why, fmt, args);
    va_end(args);
}


static bool
mesh_cond_value_spend(mesh_cond_run_t *run, uint64_t work)
{
    if (work > run->work) {
        mesh_cond_value_blame(run, "the values are too large to compare "
                                   "within the work limit");
        return false;
    }

    run->work -= work;

    return true;
}


static bool
mesh_cond_value_load_number(mesh_cond_run_t *run, mesh_str_t raw,
                            mesh_cond_value_t *value)
{
    value->type = MESH_COND_NUMBER;

    if (!mesh_cond_number_parse(raw, &value->number)) {
        mesh_cond_value_blame(run, "a number in the body is too large");
        return false;
    }

    return mesh_cond_value_spend(run, value->number.kind == MESH_COND_REAL
                                          ? raw.len + MESH_COND_REAL_WORK
                                          : raw.len);
}


bool
mesh_cond_value_load(mesh_cond_run_t *run, const mesh_json_value_t *json,
                     mesh_cond_value_t *value)
{
    size_t len;

    switch (json->type) {

    case MESH_JSON_FALSE:
    case MESH_JSON_TRUE:
        *value = mesh_cond_value_boolean(json->type == MESH_JSON_TRUE);
        return true;

    case MESH_JSON_NUMBER:
        return mesh_cond_value_load_number(run, json->raw, value);

    case MESH_JSON_STRING:
        value->type = MESH_COND_STRING;
        value->json = mesh_json_text_of(json->raw);
        return true;

    case MESH_JSON_ARRAY:
    case MESH_JSON_OBJECT:
        value->type =
            json->type == MESH_JSON_ARRAY ? MESH_COND_ARRAY : MESH_COND_OBJECT;

        /* trimmed, so that it is empty exactly when it has no bytes */

        len = json->raw.len;
        value->json = mesh_str_trim(mesh_json_value_items(json->raw));

        return mesh_cond_value_spend(run, len - value->json.len);

    default:
        *value = (mesh_cond_value_t){ .type = MESH_COND_NULL };
        return true;
    }
}


/* Takes an item off "items", which must hold one, and pays for the walk. */

static bool
mesh_cond_value_step(mesh_cond_run_t *run, mesh_str_t *items,
                     mesh_json_value_t *item)
{
    size_t before;

    before = items->len;

    (void) mesh_json_value_next(items, item);

    return mesh_cond_value_spend(run,
                                 before - items->len + MESH_COND_ITEM_WORK);
}


/* Takes the first item off a list that is not empty. */

static bool
mesh_cond_value_shift(mesh_cond_run_t *run, mesh_cond_value_t *list,
                      mesh_cond_value_t *item)
{
    mesh_json_value_t json;

    if (list->type == MESH_COND_LIST) {
        *item = *list->list.items++;
        list->list.len--;

        return mesh_cond_value_spend(run, MESH_COND_ITEM_WORK);
    }

    return mesh_cond_value_step(run, &list->json, &json)
           && mesh_cond_value_load(run, &json, item);
}


/* Takes the first member off an object that is not empty. */

static bool
mesh_cond_value_member(mesh_cond_run_t *run, mesh_str_t *items, mesh_str_t *key,
                       mesh_json_value_t *value)
{
    if (!mesh_cond_value_step(run, items, value)) {
        return false;
    }

    *key = mesh_json_text_of(value->raw);

    return mesh_cond_value_step(run, items, value);
}


static bool
mesh_cond_value_count(mesh_cond_run_t *run, mesh_str_t items, size_t *n)
{
    mesh_json_value_t item;

    for (*n = 0; items.len; ++*n) {
        if (!mesh_cond_value_step(run, &items, &item)) {
            return false;
        }
    }

    return true;
}


/*
 * Finds the cell of a key, in any letter case, or the empty one where it
 * belongs.  "rest" is left at the value of a key that was found.
 */

static uint32_t *
mesh_cond_value_probe(mesh_cond_run_t *run, const mesh_cond_index_t *index,
                      mesh_str_t key, mesh_json_match_t *match,
                      mesh_str_t *rest)
{
    size_t            i, offset, ncells;
    mesh_json_value_t other;

    ncells = 2 * index->nkeys;
    *match = MESH_JSON_DIFFERENT;

    for (i = mesh_json_text_hash(key) % ncells; index->cells[i];
         i = (i + 1) % ncells)
    {
        offset = index->cells[i] - 1;
        rest->data = index->items.data + offset;
        rest->len = index->items.len - offset;

        if (!mesh_cond_value_step(run, rest, &other)) {
            return NULL;
        }

        *match = mesh_json_text_match(key, mesh_json_text_of(other.raw), true);

        if (*match != MESH_JSON_DIFFERENT) {
            break;
        }
    }

    return mesh_cond_value_spend(run, key.len) ? &index->cells[i] : NULL;
}


/*
 * Indexes an object in the run's spare cells.  A repeated key is an error:
 * which of its values an agent would read is anyone's guess.
 */

static bool
mesh_cond_value_index(mesh_cond_run_t *run, mesh_str_t items,
                      mesh_cond_index_t *index)
{
    size_t            n;
    uint32_t         *cell;
    mesh_str_t        key, rest;
    mesh_json_match_t match;
    mesh_json_value_t value;

    if (!mesh_cond_value_count(run, items, &n)) {
        return false;
    }

    *index = (mesh_cond_index_t){ items, run->index + 2 * run->nkeys, n / 2 };

    if (index->nkeys > MESH_COND_MAX_KEYS - run->nkeys
        || items.len >= UINT32_MAX) {
        mesh_cond_value_blame(run,
                              "an object is too large to compare or count: "
                              "the limit is %d keys",
                              MESH_COND_MAX_KEYS);
        return false;
    }

    memset(index->cells, 0, 2 * index->nkeys * sizeof(uint32_t));

    for (n = 0; n < index->nkeys; n++) {
        if (!mesh_cond_value_member(run, &items, &key, &value)) {
            return false;
        }

        cell = mesh_cond_value_probe(run, index, key, &match, &rest);
        if (cell == NULL) {
            return false;
        }

        if (match != MESH_JSON_DIFFERENT) {
            mesh_cond_value_blame(run, "%s", mesh_cond_key_twice);
            return false;
        }

        /* the text starts one byte after its quote */
        *cell = (uint32_t) (key.data - index->items.data);
    }

    return true;
}


bool
mesh_cond_value_len(mesh_cond_run_t *run, const mesh_cond_value_t *value,
                    size_t *len)
{
    mesh_cond_index_t index;

    switch (value->type) {

    case MESH_COND_STRING:
        *len = mesh_cond_string_len(value->json);
        return mesh_cond_value_spend(run, value->json.len / MESH_COND_BULK);

    case MESH_COND_LIST:
        *len = value->list.len;
        return true;

    case MESH_COND_ARRAY:
        return mesh_cond_value_count(run, value->json, len);

    case MESH_COND_OBJECT:
        if (!mesh_cond_value_index(run, value->json, &index)) {
            return false;
        }

        *len = index.nkeys;
        return true;

    default:
        mesh_cond_value_blame(run,
                              "len() needs a string, a list or an object, "
                              "not %s",
                              mesh_cond_value_name(value));
        return false;
    }
}


/* Lists are in the order of their first unequal items. */

static bool
mesh_cond_value_compare_lists(mesh_cond_run_t *run, mesh_cond_value_t a,
                              mesh_cond_value_t b, mesh_cond_order_t *order)
{
    mesh_cond_value_t x, y;

    while (mesh_cond_value_truth(&a) && mesh_cond_value_truth(&b)) {
        if (!mesh_cond_value_shift(run, &a, &x)
            || !mesh_cond_value_shift(run, &b, &y)
            || !mesh_cond_value_compare(run, &x, &y, order))
        {
            return false;
        }

        if (*order != MESH_COND_EQUAL) {
            return true;
        }
    }

    *order = mesh_cond_value_truth(&a) - mesh_cond_value_truth(&b);

    return true;
}


/* Compares the first member of "items" with its namesake in "index". */

static bool
mesh_cond_value_compare_member(mesh_cond_run_t *run, mesh_str_t *items,
                               const mesh_cond_index_t *index,
                               mesh_cond_order_t       *order)
{
    mesh_str_t        key, rest;
    mesh_cond_value_t x, y;
    mesh_json_match_t match;
    mesh_json_value_t json;

    if (!mesh_cond_value_member(run, items, &key, &json)
        || mesh_cond_value_probe(run, index, key, &match, &rest) == NULL)
    {
        return false;
    }

    if (match == MESH_JSON_MISCASED && run->guard) {
        mesh_cond_value_blame(run, "two objects have a key in different "
                                   "letter cases");
        return false;
    }

    if (match != MESH_JSON_SAME) {
        *order = MESH_COND_UNLIKE;
        return true;
    }

    return mesh_cond_value_load(run, &json, &x)
           && mesh_cond_value_step(run, &rest, &json)
           && mesh_cond_value_load(run, &json, &y)
           && mesh_cond_value_compare(run, &x, &y, order);
}


static bool
mesh_cond_value_compare_objects(mesh_cond_run_t *run, mesh_str_t a,
                                mesh_str_t b, mesh_cond_order_t *order)
{
    size_t            n;
    mesh_cond_index_t first, second;

    /* the first is indexed only to be checked: the second takes its cells */

    if (!mesh_cond_value_index(run, a, &first)
        || !mesh_cond_value_index(run, b, &second))
    {
        return false;
    }

    *order = first.nkeys == second.nkeys ? MESH_COND_EQUAL : MESH_COND_UNLIKE;

    run->nkeys += second.nkeys;

    for (n = 0; n < second.nkeys && *order == MESH_COND_EQUAL; n++) {
        if (!mesh_cond_value_compare_member(run, &a, &second, order)) {
            return false;
        }
    }

    run->nkeys -= second.nkeys;

    if (*order != MESH_COND_EQUAL) {
        *order = MESH_COND_UNLIKE;
    }

    return true;
}


/* An agent may well take "1" or true for 1, but it takes null for nothing. */

static void
mesh_cond_value_note_types(mesh_cond_run_t *run, const mesh_cond_value_t *a,
                           const mesh_cond_value_t *b)
{
    if (a->type != b->type && a->type != MESH_COND_NULL
        && b->type != MESH_COND_NULL
        && !(mesh_cond_value_is_list(a) && mesh_cond_value_is_list(b)))
    {
        run->unlike[0] = mesh_cond_value_name(a);
        run->unlike[1] = mesh_cond_value_name(b);
    }
}


/* It recurses no deeper than the scanner and the parser let values nest. */

bool
mesh_cond_value_compare(mesh_cond_run_t *run, const mesh_cond_value_t *a,
                        const mesh_cond_value_t *b, mesh_cond_order_t *order)
{
    size_t read;

    mesh_cond_value_note_types(run, a, b);

    if (mesh_cond_value_is_number(a) && mesh_cond_value_is_number(b)) {
        *order = mesh_cond_number_compare(&a->number, &b->number);

        return !mesh_cond_number_is_slow(&a->number, &b->number)
               || mesh_cond_value_spend(run, MESH_COND_PRINT_WORK);
    }

    if (mesh_cond_value_is_list(a) && mesh_cond_value_is_list(b)) {
        return mesh_cond_value_compare_lists(run, *a, *b, order);
    }

    if (a->type == MESH_COND_STRING && b->type == MESH_COND_STRING) {
        *order = mesh_cond_string_compare(a->json, b->json, &read);
        return mesh_cond_value_spend(run, read / MESH_COND_BULK);
    }

    if (a->type == MESH_COND_OBJECT && b->type == MESH_COND_OBJECT) {
        return mesh_cond_value_compare_objects(run, a->json, b->json, order);
    }

    *order = a->type == b->type ? MESH_COND_EQUAL : MESH_COND_UNLIKE;

    return true;
}


static bool
mesh_cond_value_find_item(mesh_cond_run_t *run, const mesh_cond_value_t *part,
                          mesh_cond_value_t list, bool *found)
{
    const char       *unlike;
    mesh_cond_order_t order;
    mesh_cond_value_t item;

    unlike = NULL;

    while (!*found && mesh_cond_value_truth(&list)) {
        unlike = run->unlike[0] != NULL ? run->unlike[0] : unlike;
        run->unlike[0] = NULL;

        if (!mesh_cond_value_shift(run, &list, &item)
            || !mesh_cond_value_compare(run, part, &item, &order))
        {
            return false;
        }

        *found = order == MESH_COND_EQUAL;
    }

    /* once it is found, the types of the other items leave no doubt */

    if (!*found && run->unlike[0] == NULL) {
        run->unlike[0] = unlike;
    }

    return true;
}


/* Asking for a key reads it, so it is held to the rules for fields. */

static bool
mesh_cond_value_find_key(mesh_cond_run_t *run, mesh_str_t name,
                         mesh_str_t items, bool *found)
{
    mesh_str_t        key;
    mesh_json_match_t match, met;
    mesh_json_value_t value;

    met = MESH_JSON_DIFFERENT;

    while (items.len) {
        if (!mesh_cond_value_member(run, &items, &key, &value)) {
            return false;
        }

        match = mesh_json_text_match(key, name, true);

        if (match == MESH_JSON_DIFFERENT) {
            continue;
        }

        if (met != MESH_JSON_DIFFERENT) {
            mesh_cond_value_blame(run, "%s", mesh_cond_key_twice);
            return false;
        }

        met = match;
    }

    if (met == MESH_JSON_MISCASED) {
        mesh_cond_value_blame(run, "the key that \"in\" looks for is there "
                                   "only in another letter case");
        return false;
    }

    *found = met == MESH_JSON_SAME;

    return true;
}


static bool
mesh_cond_value_find_text(mesh_cond_run_t *run, mesh_str_t part,
                          mesh_str_t whole, bool *found)
{
    if (!mesh_cond_string_find(part, whole, found)) {
        mesh_cond_value_blame(run,
                              "\"in\" cannot look for a string of more than "
                              "%d bytes in another",
                              MESH_COND_MAX_PART);
        return false;
    }

    return mesh_cond_value_spend(run, (part.len + whole.len) / MESH_COND_BULK);
}


bool
mesh_cond_value_find(mesh_cond_run_t *run, const mesh_cond_value_t *part,
                     const mesh_cond_value_t *whole, bool *found)
{
    *found = false;

    if (mesh_cond_value_is_list(whole)) {
        return mesh_cond_value_find_item(run, part, *whole, found);
    }

    if (part->type == MESH_COND_STRING && whole->type == MESH_COND_STRING) {
        return mesh_cond_value_find_text(run, part->json, whole->json, found);
    }

    if (whole->type == MESH_COND_OBJECT && part->type != MESH_COND_OBJECT
        && !mesh_cond_value_is_list(part)
        && (part->type == MESH_COND_STRING || !run->guard))
    {
        /* only strings are keys, but Python lets any scalar ask */
        return part->type != MESH_COND_STRING
               || mesh_cond_value_find_key(run, part->json, whole->json, found);
    }

    mesh_cond_value_blame(run, "\"in\" cannot look for %s in %s",
                          mesh_cond_value_name(part),
                          mesh_cond_value_name(whole));
    return false;
}
