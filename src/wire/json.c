#include "wire/json_fields.h"
#include "wire/json_string.h"
#include "wire/json_value.h"


/* Bytes before a run's first skim, and between one and the next. */
#define MESH_JSON_GAP_FIRST 1024
#define MESH_JSON_GAP_LEAST 64
#define MESH_JSON_GAP_MOST  2048

/* A skim of fewer bytes did not pay, so the gap after it doubles. */
#define MESH_JSON_SKIM_WORTH 256

/* The steps must melt into one loop, with the cursor in registers. */
#define mesh_json_step static inline __attribute__((always_inline))


/* What comes next. */
enum {
    MESH_JSON_AT_VALUE = 0,
    MESH_JSON_AT_FIRST, /* the first item, or the end of an empty container */
    MESH_JSON_AT_KEY,
    MESH_JSON_AT_COLON,
    MESH_JSON_AT_COMMA, /* or a closing bracket, or the end of the body */
    MESH_JSON_IN_KEY,
    MESH_JSON_IN_STRING,
    MESH_JSON_FAILED
};

enum {
    MESH_JSON_NO_FAULT = 0,
    MESH_JSON_EMPTY,
    MESH_JSON_TOO_DEEP,
    MESH_JSON_TWICE,
    MESH_JSON_CUT_OFF,
    MESH_JSON_NO_VALUE,
    MESH_JSON_NO_KEY,
    MESH_JSON_NO_COLON,
    MESH_JSON_NO_COMMA,
    MESH_JSON_TRAILING,
    MESH_JSON_BAD_NUMBER,
    MESH_JSON_BAD_ESCAPE,
    MESH_JSON_BAD_UTF8,
    MESH_JSON_CONTROL
};

typedef struct {
    const uint8_t *p;
    const uint8_t *stop; /* of this run; a token may reach past it */
    const uint8_t *end;
    const uint8_t *skim; /* a comma past this starts a skim */
    int            gap;
    unsigned       state;
    unsigned       depth;
} mesh_json_cursor_t;


static const char *const mesh_json_faults[] = {
    [MESH_JSON_CUT_OFF] = "it ends too soon",
    [MESH_JSON_NO_VALUE] = "expected a value",
    [MESH_JSON_NO_KEY] = "expected a key in double quotes",
    [MESH_JSON_NO_COLON] = "expected a colon",
    [MESH_JSON_NO_COMMA] = "expected a comma or a matching bracket",
    [MESH_JSON_TRAILING] = "more text follows the value",
    [MESH_JSON_BAD_NUMBER] = "malformed number",
    [MESH_JSON_BAD_ESCAPE] = "malformed escape",
    [MESH_JSON_BAD_UTF8] = "ill-formed UTF-8",
    [MESH_JSON_CONTROL] = "unescaped control character",
};

/* How bodies that may well be JSON, in another wrapping, begin. */
static const struct {
    mesh_str_t  magic;
    const char *fault;
} mesh_json_wrappings[] = {
    { MESH_STR("\x1f\x8b"), "the body is compressed, not plain JSON" },
    { MESH_STR("\xff\xfe"), "the body is UTF-16, and JSON must be UTF-8" },
    { MESH_STR("\xfe\xff"), "the body is UTF-16, and JSON must be UTF-8" },
};

static const mesh_json_fields_t mesh_json_no_fields = {
    .slots = { { .parent = -1 } },
};


static void
mesh_json_clear(mesh_json_scan_t *scan)
{
    memset(scan->values, 0,
           (size_t) (scan->fields->last + 1) * sizeof(mesh_json_value_t));
}


void
mesh_json_scan_init(mesh_json_scan_t *scan, const mesh_json_fields_t *fields,
                    mesh_str_t root, mesh_str_t body)
{
    scan->rc = MESH_JSON_AGAIN;
    scan->fields = fields != NULL ? fields : &mesh_json_no_fields;
    scan->root = root;
    scan->body = body.len ? body : mesh_str("");

    scan->pos = (const uint8_t *) mesh_str_skip_bom(scan->body).data;
    scan->state = MESH_JSON_AT_VALUE;
    scan->fault = MESH_JSON_NO_FAULT;
    scan->depth = 0;
    scan->closers[0] = 0;

    mesh_json_clear(scan);
    mesh_json_fields_begin(scan);
}


mesh_json_step void
mesh_json_fail(mesh_json_scan_t *scan, mesh_json_cursor_t *c, unsigned fault)
{
    scan->fault = fault;
    c->state = MESH_JSON_FAILED;
}


/* Skips white space, and tells whether a token starts within this run. */

mesh_json_step bool
mesh_json_ready(mesh_json_cursor_t *c)
{
    if (mesh_json_usual(c->p<c->stop && * c->p> ' ')) {
        return true;
    }

    for (/* void */; c->p < c->stop; c->p++) {
        if (*c->p != ' ' && *c->p != '\n' && *c->p != '\t' && *c->p != '\r') {
            return true;
        }
    }

    return false;
}


/* Files the value that began at "start", if it is a field's. */

mesh_json_step void
mesh_json_keep(mesh_json_scan_t *scan, mesh_json_cursor_t *c,
               const uint8_t *start)
{
    mesh_json_value_t *value;

    if (mesh_json_rare(scan->pending != MESH_JSON_NO_NODE)) {
        if (scan->pending >= 0) {
            value = &scan->values[scan->pending];
            value->type = mesh_json_value_type((char) *start);
            value->raw.data = (const char *) start;
            value->raw.len = (size_t) (c->p - start);
        }

        scan->pending = MESH_JSON_NO_NODE;
    }

    c->state = MESH_JSON_AT_COMMA;
}


/* Looks up the key that began at "start", if its object holds fields. */

mesh_json_step void
mesh_json_look_up(mesh_json_scan_t *scan, mesh_json_cursor_t *c,
                  const uint8_t *start, bool plain)
{
    mesh_str_t key;

    c->state = MESH_JSON_AT_COLON;

    if (c->depth != scan->node_depth) {
        return;
    }

    key = (mesh_str_t){ (size_t) (c->p - start) - 2, (const char *) start + 1 };

    if ((!plain || mesh_json_fields_may_want(scan, key.len))
        && !mesh_json_fields_meet(scan, key, plain))
    {
        mesh_json_fail(scan, c, MESH_JSON_TWICE);
    }
}


/* Goes on with a string that is not all plain ASCII, or that spans runs. */

mesh_json_step void
mesh_json_string_rest(mesh_json_scan_t *scan, mesh_json_cursor_t *c)
{
    c->p = mesh_json_string_skip(c->p, c->stop, c->end);

    if (c->p >= c->stop) {
        return;
    }

    if (*c->p == '"') {
        c->p++;

        if (c->state == MESH_JSON_IN_KEY) {
            mesh_json_look_up(scan, c, scan->token, false);

        } else {
            mesh_json_keep(scan, c, scan->token);
        }

    } else if (*c->p == '\\') {
        mesh_json_fail(scan, c, MESH_JSON_BAD_ESCAPE);

    } else {
        mesh_json_fail(scan, c,
                       *c->p < ' ' ? MESH_JSON_CONTROL : MESH_JSON_BAD_UTF8);
    }
}


mesh_json_step void
mesh_json_string(mesh_json_scan_t *scan, mesh_json_cursor_t *c, bool is_key)
{
    const uint8_t *start;

    start = c->p;
    c->p = mesh_json_string_skip_plain(start + 1, c->stop, c->end);

    if (mesh_json_rare(c->p == c->end || *c->p != '"')) {
        scan->token = start;
        c->state = is_key ? MESH_JSON_IN_KEY : MESH_JSON_IN_STRING;
        mesh_json_string_rest(scan, c);
        return;
    }

    c->p++;

    if (is_key) {
        mesh_json_look_up(scan, c, start, true);

    } else {
        mesh_json_keep(scan, c, start);
    }
}


/* The next byte, or NUL at the end. */

mesh_json_step uint8_t
mesh_json_peek(const mesh_json_cursor_t *c)
{
    return mesh_json_usual(c->p < c->end) ? *c->p : 0;
}


/* Skips digits, and tells whether there were any. */

mesh_json_step bool
mesh_json_digits(mesh_json_cursor_t *c)
{
    const uint8_t *start;

    start = c->p;

    while (c->p < c->end && *c->p >= '0' && *c->p <= '9') {
        c->p++;
    }

    return c->p != start;
}


mesh_json_step void
mesh_json_number(mesh_json_scan_t *scan, mesh_json_cursor_t *c)
{
    bool           ok;
    const uint8_t *start, *whole;

    start = c->p;

    if (mesh_json_rare(*c->p == '-')) {
        c->p++;
    }

    whole = c->p;
    ok = mesh_json_digits(c) && !((*whole == '0') & (c->p > whole + 1));

    if (ok && mesh_json_peek(c) == '.') {
        c->p++;
        ok = mesh_json_digits(c);
    }

    if (mesh_json_rare(ok && (mesh_json_peek(c) | 0x20) == 'e')) {
        c->p++;
        c->p += mesh_json_peek(c) == '+' || mesh_json_peek(c) == '-';
        ok = mesh_json_digits(c);
    }

    if (mesh_json_rare(!ok)) {
        c->p = start;
        mesh_json_fail(scan, c, MESH_JSON_BAD_NUMBER);
        return;
    }

    mesh_json_keep(scan, c, start);
}


mesh_json_step void
mesh_json_word(mesh_json_scan_t *scan, mesh_json_cursor_t *c, const char *word)
{
    size_t len;

    len = strlen(word);

    if (mesh_json_rare((size_t) (c->end - c->p) < len
                       || memcmp(c->p, word, len) != 0))
    {
        mesh_json_fail(scan, c, MESH_JSON_NO_VALUE);
        return;
    }

    c->p += len;

    mesh_json_keep(scan, c, c->p - len);
}


mesh_json_step void
mesh_json_open(mesh_json_scan_t *scan, mesh_json_cursor_t *c, uint8_t closer)
{
    if (mesh_json_rare(c->depth == MESH_JSON_MAX_DEPTH)) {
        mesh_json_fail(scan, c, MESH_JSON_TOO_DEEP);
        return;
    }

    scan->closers[++c->depth] = closer;

    if (mesh_json_rare(scan->pending != MESH_JSON_NO_NODE)) {
        scan->node = scan->pending;
        scan->node_depth = c->depth;

        /* its length is filled in when it closes */
        mesh_json_keep(scan, c, c->p);
    }

    c->p++;
    c->state = MESH_JSON_AT_FIRST;
}


mesh_json_step void
mesh_json_close(mesh_json_scan_t *scan, mesh_json_cursor_t *c)
{
    mesh_str_t *raw;

    c->p++;

    if (mesh_json_rare(c->depth == scan->node_depth)) {
        if (scan->node >= 0) {
            raw = &scan->values[scan->node].raw;
            raw->len = (size_t) ((const char *) c->p - raw->data);
            scan->node = scan->fields->slots[scan->node].parent;

        } else {
            scan->node--;
        }

        scan->node_depth--;
    }

    c->depth--;
    c->state = MESH_JSON_AT_COMMA;
}


mesh_json_step void
mesh_json_at_value(mesh_json_scan_t *scan, mesh_json_cursor_t *c)
{
    uint8_t ch;

    ch = *c->p;

    if (ch == '"') {
        mesh_json_string(scan, c, false);

    } else if ((ch >= '0' && ch <= '9') || ch == '-') {
        mesh_json_number(scan, c);

    } else if (ch == '{' || ch == '[') {
        mesh_json_open(scan, c, ch == '{' ? '}' : ']');

    } else if (ch == 't') {
        mesh_json_word(scan, c, "true");

    } else if (ch == 'f') {
        mesh_json_word(scan, c, "false");

    } else {
        mesh_json_word(scan, c, "null");
    }
}


mesh_json_step void
mesh_json_at_first(mesh_json_scan_t *scan, mesh_json_cursor_t *c)
{
    if (*c->p == scan->closers[c->depth]) {
        mesh_json_close(scan, c);

    } else if (scan->closers[c->depth] == '}') {
        c->state = MESH_JSON_AT_KEY;

    } else {
        c->state = MESH_JSON_AT_VALUE;
    }
}


mesh_json_step void
mesh_json_at_key(mesh_json_scan_t *scan, mesh_json_cursor_t *c)
{
    if (mesh_json_rare(*c->p != '"')) {
        mesh_json_fail(scan, c, MESH_JSON_NO_KEY);
        return;
    }

    mesh_json_string(scan, c, true);
}


mesh_json_step void
mesh_json_at_colon(mesh_json_scan_t *scan, mesh_json_cursor_t *c)
{
    if (mesh_json_rare(*c->p != ':')) {
        mesh_json_fail(scan, c, MESH_JSON_NO_COLON);
        return;
    }

    c->p++;
    c->state = MESH_JSON_AT_VALUE;
}


/* From just after a comma, unless the container's keys may be fields. */

mesh_json_step void
mesh_json_skim(mesh_json_scan_t *scan, mesh_json_cursor_t *c)
{
    const uint8_t   *start;
    mesh_json_nest_t nest = { scan->closers, c->depth, scan->node_depth };

    start = c->p;

    if (scan->closers[nest.floor] == '}'
        && (scan->node < 0 || scan->fields->slots[scan->node].child != 0))
    {
        nest.floor++;
    }

    if (nest.depth >= nest.floor) {
        c->p = mesh_json_skim_items(c->p, c->stop, &nest);
        c->depth = nest.depth;
    }

    c->gap = c->p - start < MESH_JSON_SKIM_WORTH
                 ? mesh_min(2 * c->gap, MESH_JSON_GAP_MOST)
                 : MESH_JSON_GAP_LEAST;
    c->skim = c->p + mesh_min(c->stop - c->p, c->gap);
}


mesh_json_step void
mesh_json_at_comma(mesh_json_scan_t *scan, mesh_json_cursor_t *c)
{
    if (mesh_json_rare(c->depth == 0)) {
        mesh_json_fail(scan, c, MESH_JSON_TRAILING);

    } else if (mesh_json_usual(*c->p == ',')) {
        c->p++;

        if (MESH_JSON_SKIMS && mesh_json_rare(c->p > c->skim)) {
            mesh_json_skim(scan, c);
        }

        c->state = scan->closers[c->depth] == '}' ? MESH_JSON_AT_KEY
                                                  : MESH_JSON_AT_VALUE;

    } else if (*c->p == scan->closers[c->depth]) {
        mesh_json_close(scan, c);

    } else {
        mesh_json_fail(scan, c, MESH_JSON_NO_COMMA);
    }
}


/* What a run's last state means. */

static mesh_json_rc_t
mesh_json_conclude(mesh_json_scan_t *scan, bool at_end)
{
    if (scan->state != MESH_JSON_FAILED) {
        if (!at_end) {
            return MESH_JSON_AGAIN;
        }

        if (scan->depth == 0 && scan->state == MESH_JSON_AT_COMMA) {
            return MESH_JSON_OK;
        }

        scan->fault = scan->depth == 0 && scan->state == MESH_JSON_AT_VALUE
                          ? MESH_JSON_EMPTY
                          : MESH_JSON_CUT_OFF;
    }

    mesh_json_clear(scan);

    return MESH_JSON_UNREADABLE;
}


mesh_json_rc_t
mesh_json_scan_run(mesh_json_scan_t *scan, size_t budget)
{
    mesh_json_cursor_t c;

    if (scan->rc != MESH_JSON_AGAIN) {
        return scan->rc;
    }

    c.p = scan->pos;
    c.end = (const uint8_t *) scan->body.data + scan->body.len;
    c.stop = c.p + mesh_min(mesh_max(budget, 1), (size_t) (c.end - c.p));
    c.skim = c.p + mesh_min(c.stop - c.p, MESH_JSON_GAP_FIRST);
    c.gap = MESH_JSON_GAP_LEAST;
    c.state = scan->state;
    c.depth = scan->depth;

    if (c.state == MESH_JSON_IN_KEY || c.state == MESH_JSON_IN_STRING) {
        mesh_json_string_rest(scan, &c);
    }

    /* in the order that they usually follow each other: no jump table */

    while (c.p < c.stop && c.state != MESH_JSON_FAILED) {
        if (c.state == MESH_JSON_AT_KEY && mesh_json_ready(&c)) {
            mesh_json_at_key(scan, &c);
        }

        if (c.state == MESH_JSON_AT_COLON && mesh_json_ready(&c)) {
            mesh_json_at_colon(scan, &c);
        }

        if (c.state == MESH_JSON_AT_VALUE && mesh_json_ready(&c)) {
            mesh_json_at_value(scan, &c);
        }

        if (c.state == MESH_JSON_AT_FIRST && mesh_json_ready(&c)) {
            mesh_json_at_first(scan, &c);
        }

        if (c.state == MESH_JSON_AT_COMMA && mesh_json_ready(&c)) {
            mesh_json_at_comma(scan, &c);
        }
    }

    scan->pos = c.p;
    scan->state = c.state;
    scan->depth = c.depth;
    scan->rc = mesh_json_conclude(scan, c.p == c.end);

    return scan->rc;
}


void
mesh_json_scan_fault(const mesh_json_scan_t *scan, mesh_buf_t *out)
{
    size_t i;

    switch (scan->fault) {

    case MESH_JSON_NO_FAULT:
        return;

    case MESH_JSON_EMPTY:
        mesh_buf_add_text(out, "the body is empty, which is not JSON");
        return;

    case MESH_JSON_TOO_DEEP:
        mesh_buf_printf(out, "the body's JSON is nested more than %d deep",
                        MESH_JSON_MAX_DEPTH);
        return;

    case MESH_JSON_TWICE:
        mesh_buf_add_text(out, "the field \"");
        mesh_json_fields_name(scan, scan->pending, out);
        mesh_buf_add_text(out, "\" occurs twice in the body's JSON");
        return;

    default:
        break;
    }

    for (i = 0; i < mesh_countof(mesh_json_wrappings); i++) {
        if (mesh_str_starts(scan->body, mesh_json_wrappings[i].magic)) {
            mesh_buf_add_text(out, mesh_json_wrappings[i].fault);
            return;
        }
    }

    mesh_buf_printf(out, "the body is not JSON: %s at offset %td",
                    mesh_json_faults[scan->fault],
                    (const char *) scan->pos - scan->body.data);
}
