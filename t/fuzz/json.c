/*
 * The JSON scanner, against jansson, and against itself without vectors and in
 * slices.  The input is a body or, after a space, an item far into one.
 */

#define MESH_JSON_PORTABLE

#define mesh_json_scan_init   portable_scan_init
#define mesh_json_scan_run    portable_scan_run
#define mesh_json_scan_fault  portable_scan_fault
#define mesh_json_string_skip portable_string_skip
#define mesh_json_value_next  portable_value_next
#define mesh_json_value_text  portable_value_text

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "wire/json.c"
#include "wire/json_string.c"
#include "wire/json_value.c"
/* NOLINTEND(bugprone-suspicious-include) */

#undef mesh_json_scan_run
#undef mesh_json_value_next

#include <jansson.h>

#include "fuzz.h"


#define INDENT 1024
#define TAIL   128

#define FLAGS (JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL)


mesh_json_rc_t mesh_json_scan_run(mesh_json_scan_t *scan, size_t budget);
bool           mesh_json_value_next(mesh_str_t *items, mesh_json_value_t *item);

typedef mesh_json_rc_t (*run_pt)(mesh_json_scan_t *scan, size_t budget);


static const char *const paths[] = { "a", "b", "b.c", "b.d.e", "key", "é" };


static const mesh_json_fields_t *
fields(void)
{
    size_t                     i;
    static mesh_arena_t        arena;
    static mesh_json_fields_t *set;

    if (set == NULL) {
        set = mesh_json_fields_create(&arena);

        for (i = 0; i < mesh_countof(paths); i++) {
            check(mesh_json_fields_add(set, mesh_str(paths[i])) > 0);
        }
    }

    return set;
}


static void
scan_with(mesh_json_scan_t *scan, run_pt run, mesh_str_t root, mesh_str_t body,
          size_t budget)
{
    size_t runs;

    mesh_json_scan_init(scan, fields(), root, body);

    for (runs = 0; run(scan, budget) == MESH_JSON_AGAIN; runs++) {
        check(runs < body.len);
    }
}


static mesh_str_t
fault_of(const mesh_json_scan_t *scan)
{
    mesh_buf_t out = { 0 };

    mesh_json_scan_fault(scan, &out);

    return fuzz_take(&out);
}


static void
scan_again(const mesh_json_scan_t *first, run_pt run, size_t budget)
{
    int              i;
    mesh_json_scan_t scan;

    scan_with(&scan, run, first->root, first->body, budget);

    check(scan.rc == first->rc);
    check(mesh_str_eq(fault_of(&scan), fault_of(first)));

    for (i = 0; i <= fields()->last; i++) {
        check(scan.values[i].type == first->values[i].type);
        check(mesh_str_eq(scan.values[i].raw, first->values[i].raw));
        check(mesh_json_scan_miscased(&scan, i)
              == mesh_json_scan_miscased(first, i));
    }
}


static json_t *
load(mesh_str_t text, size_t flags, json_error_t *error)
{
    return json_loadb(text.len ? text.data : "", text.len, FLAGS | flags,
                      error);
}


static json_t *
follow(json_t *value, mesh_str_t path)
{
    mesh_str_t name;

    while (path.len) {
        name = mesh_str_cut(&path, '.');
        value = json_object_getn(value, name.data, name.len);
    }

    return value;
}


/* Both kinds of walk give the items that jansson found. */

static void
compare_items(mesh_str_t raw, json_t *theirs)
{
    size_t            n;
    mesh_str_t        items, again;
    mesh_json_value_t item, same;

    items = mesh_json_value_items(raw);
    again = items;

    for (n = 0; mesh_json_value_next(&items, &item); n++) {
        check(portable_value_next(&again, &same));
        check(mesh_str_eq(item.raw, same.raw) && fuzz_is_json(item.raw));
    }

    check(json_is_array(theirs) ? n == json_array_size(theirs)
                                : n >= 2 * json_object_size(theirs));
}


static void
compare(const mesh_json_value_t *value, json_t *theirs)
{
    json_t    *ours;
    mesh_buf_t text = { 0 };

    if (value->type == MESH_JSON_ABSENT) {
        check(theirs == NULL);
        return;
    }

    ours = load(value->raw, 0, NULL);
    check(json_equal(ours, theirs));
    json_decref(ours);

    if (value->type == MESH_JSON_STRING) {
        mesh_json_value_text(value, &text);
        check(mesh_str_eq(fuzz_take(&text),
                          (mesh_str_t){ json_string_length(theirs),
                                        json_string_value(theirs) }));

    } else if (value->type >= MESH_JSON_ARRAY) {
        compare_items(value->raw, theirs);
    }
}


/* JSON that jansson declines: huge numbers, lone surrogates, a NUL in a key. */

static bool
is_beyond_jansson(const json_error_t *error)
{
    return json_error_code(error) == json_error_numeric_overflow
           || json_error_code(error) == json_error_null_byte_in_key
           || strstr(error->text, "invalid Unicode '") != NULL;
}


static void
ask_jansson(const mesh_json_scan_t *scan)
{
    int          i;
    json_t      *top;
    mesh_str_t   fault;
    json_error_t error;

    top = load(mesh_str_skip_bom(scan->body), 0, &error);

    if (top == NULL) {
        check(scan->rc != MESH_JSON_OK || is_beyond_jansson(&error));
        return;
    }

    if (scan->rc == MESH_JSON_OK) {
        for (i = 0; i <= fields()->last; i++) {
            compare(&scan->values[i],
                    follow(follow(top, scan->root),
                           mesh_json_fields_path(fields(), i)));
        }

    } else {
        fault = fault_of(scan);

        /* jansson lets a NUL follow a number or a word */
        check(fuzz_has(fault, "twice") || fuzz_has(fault, "deep")
              || memchr(scan->body.data, '\0', scan->body.len) != NULL);
    }

    json_decref(top);
}


/* Any bytes can be written as a string, and UTF-8 comes back as it was. */

static void
quote(mesh_str_t bytes)
{
    mesh_buf_t        out = { 0 };
    mesh_json_value_t value;

    mesh_buf_add_json(&out, bytes);
    value = mesh_json_pick_root(fuzz_take(&out));
    check(value.type == MESH_JSON_STRING);

    mesh_json_value_text(&value, &out);
    check(mesh_str_eq(fuzz_take(&out), bytes) == fuzz_is_utf8(bytes));
}


static void
scan_all_ways(mesh_str_t body)
{
    size_t           budget;
    mesh_str_t       root;
    mesh_json_scan_t scan;

    root = mesh_str(fuzz_choose(body, 4) ? "" : "b.d");
    budget = fuzz_choose(body, body.len < INDENT ? 41 : 2 * INDENT);

    scan_with(&scan, mesh_json_scan_run, root, body, SIZE_MAX);

    scan_again(&scan, mesh_json_scan_run, budget);
    scan_again(&scan, portable_scan_run, SIZE_MAX);
    scan_again(&scan, portable_scan_run, budget);

    ask_jansson(&scan);
}


/* The widest vectors are used only well into a large body. */

static mesh_str_t
enlarge(mesh_str_t value)
{
    mesh_buf_t body = { 0 };

    mesh_buf_printf(&body, "{\"x\":[\"%*s\",", INDENT, "");
    mesh_buf_add_str(&body, value);
    mesh_buf_printf(&body, ",0%*s],\"a\":1}", TAIL, "");

    return fuzz_take(&body);
}


static void
fuzz(mesh_str_t input)
{
    scan_all_ways(mesh_str_starts(input, mesh_str(" ")) ? enlarge(input)
                                                        : input);
    quote(input);
}
