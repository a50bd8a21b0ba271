/*
 * The JSON scanner: one validating, allocation-free pass over a body, which
 * picks out the fields that were named beforehand.  Values are views into the
 * body, so the body must outlive them.
 */

#ifndef MESH_WIRE_JSON_H
#define MESH_WIRE_JSON_H


#include "base/arena.h"
#include "base/buf.h"


#define MESH_JSON_MAX_DEPTH  512 /* of arrays and objects */
#define MESH_JSON_MAX_FIELDS 64  /* in a set; "a.b" is two, with "a" */


typedef enum {
    MESH_JSON_ABSENT = 0,
    MESH_JSON_NULL,
    MESH_JSON_FALSE,
    MESH_JSON_TRUE,
    MESH_JSON_NUMBER,
    MESH_JSON_STRING,
    MESH_JSON_ARRAY,
    MESH_JSON_OBJECT
} mesh_json_type_t;

typedef struct {
    mesh_json_type_t type;
    mesh_str_t       raw; /* as written, with its quotes or brackets */
} mesh_json_value_t;

typedef enum {
    MESH_JSON_OK = 0,
    MESH_JSON_AGAIN,     /* the budget is spent: run the scan again */
    MESH_JSON_UNREADABLE /* malformed, too deep, or a field occurs twice */
} mesh_json_rc_t;

/* A set of field paths, compiled into one lookup. */
typedef struct mesh_json_fields_s mesh_json_fields_t;

/*
 * A scan in progress, and then its result.  It lives on the caller's stack,
 * and may be copied elsewhere between runs.  Slot 0 is the whole handoff.  An
 * unreadable body has no values.
 */
typedef struct {
    mesh_json_rc_t    rc;
    mesh_json_value_t values[MESH_JSON_MAX_FIELDS + 1]; /* by slot */

    const mesh_json_fields_t *fields;
    mesh_str_t                root;
    mesh_str_t                body;

    /* the rest is the scanner's own */

    const uint8_t *pos;
    const uint8_t *token; /* where the string in progress began */
    unsigned       state;
    unsigned       fault;
    unsigned       depth;

    /*
     * A node is a slot or, below zero, an object on the way to the handoff:
     * -n lies n names of "root" above it.
     */
    int      node;       /* the innermost open value that is a node */
    unsigned node_depth; /* and its depth */
    int      pending;    /* the node whose value comes next */
    int      root_seen;  /* the last node of "root" met, in any letter case */
    uint64_t seen;       /* bit n: slot n + 1 was met, in any letter case */
    bool     root_miscased;

    uint8_t closers[MESH_JSON_MAX_DEPTH + 1]; /* by depth */
} mesh_json_scan_t;


mesh_json_fields_t *mesh_json_fields_create(mesh_arena_t *arena);

/*
 * Adds a dotted path, or the whole handoff for an empty one, and returns its
 * slot; -1 when the set is full or memory runs out.
 */
int mesh_json_fields_add(mesh_json_fields_t *fields, mesh_str_t path);

/* The dotted path of a slot. */
mesh_str_t mesh_json_fields_path(const mesh_json_fields_t *fields, int slot);

/*
 * Paths are read below "root", a dotted path itself, unless that is empty.
 * With NULL for "fields", only slot 0 is filled.
 */
void mesh_json_scan_init(mesh_json_scan_t         *scan,
                         const mesh_json_fields_t *fields, mesh_str_t root,
                         mesh_str_t body);

/*
 * Scans about "budget" more bytes; SIZE_MAX runs to the end.  It can pause
 * anywhere but inside a number.
 */
mesh_json_rc_t mesh_json_scan_run(mesh_json_scan_t *scan, size_t budget);

/*
 * Whether a Content-Type leaves ASCII as it is.  Under a charset such as UTF-7,
 * an agent would read other keys than the scanner does.
 */
bool mesh_json_charset_is_plain(mesh_str_t content_type);

/* Why the body is unreadable, as a phrase that quotes none of its values. */
void mesh_json_scan_fault(const mesh_json_scan_t *scan, mesh_buf_t *out);

/*
 * Whether a slot is absent only because it, or an object on the way to it, is
 * spelt in another letter case.  An agent that ignores case would find it.
 */
bool mesh_json_scan_miscased(const mesh_json_scan_t *scan, int slot);

/*
 * A string unescaped, any other value as written, an absent one as nothing.
 * The text is UTF-8: a lone surrogate becomes U+FFFD.
 */
void mesh_json_value_text(const mesh_json_value_t *value, mesh_buf_t *out);


#endif /* MESH_WIRE_JSON_H */
