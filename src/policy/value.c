#include <stdlib.h>

#include "policy/env.h"
#include "policy/value.h"


#define MESH_VALUE_NUMBER_SIZE 64
#define MESH_VALUE_MAX_BOUND   1e15


void
mesh_value_refuse(mesh_load_t *ld, const mesh_pair_t *pair, const char *what)
{
    static const char *const kinds[] = {
        [MESH_NODE_NULL] = "empty",
        [MESH_NODE_LIST] = "a list",
        [MESH_NODE_MAP] = "a map",
    };

    mesh_shown_t       shown;
    const mesh_node_t *node;

    node = pair->value;
    shown = mesh_notes_show(node->text);

    /* a URL may hold a token */

    if (node->type == MESH_NODE_SCALAR && strstr(node->text.data, "://")) {
        shown = (mesh_shown_t){ "a URL" };
    }

    mesh_notes_error(&ld->notes, node->mark, "%s must be %s, not %s",
                     MESH_SHOW(pair->key->text), what,
                     node->type == MESH_NODE_SCALAR ? shown.text
                                                    : kinds[node->type]);
}


static bool
mesh_value_scalar(mesh_load_t *ld, const mesh_pair_t *pair, const char *what,
                  mesh_str_t *text)
{
    if (pair->value->type != MESH_NODE_SCALAR) {
        mesh_value_refuse(ld, pair, what);
        return false;
    }

    return mesh_env_expand(ld, pair->value, text);
}


void
mesh_value_text(mesh_load_t *ld, const mesh_pair_t *pair, void *field)
{
    mesh_str_t text;

    if (!mesh_value_scalar(ld, pair, "text", &text)) {
        return;
    }

    if (memchr(text.data, '\0', text.len) != NULL) {
        mesh_value_refuse(ld, pair, "text without a NUL");
        return;
    }

    *(mesh_text_t *) field =
        (mesh_text_t){ mesh_load_copy(ld, text), pair->value };
}


bool
mesh_value_has_control(mesh_str_t s)
{
    size_t         i;
    const uint8_t *p;

    p = (const uint8_t *) s.data;

    for (i = 0; i < s.len; i++) {
        if (p[i] < 0x20 || p[i] == 0x7f
            || (p[i] == 0xc2 && i + 1 < s.len && p[i + 1] < 0xa0))
        {
            return true;
        }
    }

    return false;
}


static const char *
mesh_value_name_fault(mesh_str_t s, bool agent)
{
    if (s.len == 0) {
        return "is empty";
    }

    if (s.len > MESH_NAME_MAX) {
        return "is too long";
    }

    if (mesh_value_has_control(s)) {
        return "holds a control character";
    }

    /* the second kind is the no-break space, which comes with pasted text */

    if (mesh_str_trim(s).len != s.len
        || (s.len >= 2
            && (memcmp(s.data, "\xc2\xa0", 2) == 0
                || memcmp(s.data + s.len - 2, "\xc2\xa0", 2) == 0)))
    {
        return "starts or ends with a blank";
    }

    if (agent && memchr(s.data, '/', s.len) != NULL) {
        return "holds a \"/\", which an agent's may not";
    }

    return mesh_str_is(s, "*") ? "stands for any agent, in \"can_call\" only"
                               : NULL;
}


bool
mesh_value_check_name(mesh_load_t *ld, const mesh_text_t *name, bool agent)
{
    const char *fault;

    if (memmem(name->text.data, name->text.len, "://", 3) != NULL) {
        mesh_notes_error(&ld->notes, name->node->mark,
                         "a name belongs here, not a URL; addresses go in "
                         "nginx.conf, in the location that has the name");
        return false;
    }

    fault = mesh_value_name_fault(name->text, agent);

    if (fault != NULL) {
        mesh_notes_error(&ld->notes, name->node->mark,
                         "the name %s %s; use a plain name of 1 to %d bytes",
                         MESH_SHOW(name->node->text), fault, MESH_NAME_MAX);
    }

    return fault == NULL;
}


void
mesh_value_name(mesh_load_t *ld, const mesh_pair_t *pair, void *field)
{
    mesh_text_t name = { 0 };

    mesh_value_text(ld, pair, &name);

    if (name.node != NULL && mesh_value_check_name(ld, &name, false)) {
        *(mesh_text_t *) field = name;
    }
}


void
mesh_value_agent(mesh_load_t *ld, const mesh_pair_t *pair, void *field)
{
    mesh_text_t name = { 0 };

    mesh_value_text(ld, pair, &name);

    if (name.node != NULL && mesh_value_check_name(ld, &name, true)) {
        *(mesh_text_t *) field = name;
    }
}


void
mesh_value_path(mesh_load_t *ld, const mesh_pair_t *pair, void *field)
{
    mesh_str_t  s;
    mesh_text_t path = { 0 };

    mesh_value_text(ld, pair, &path);
    s = path.text;

    if (s.len == 0) {
        return;
    }

    if (s.len > MESH_VALUE_MAX_PATH || s.data[0] == '.'
        || s.data[s.len - 1] == '.' || strstr(s.data, "..") != NULL
        || mesh_value_has_control(s) || mesh_str_trim(s).len != s.len)
    {
        mesh_value_refuse(ld, pair,
                          "a field such as input or params.data, of at most "
                          "128 bytes");
        return;
    }

    *(mesh_text_t *) field = path;
}


/* Nothing in it needs escaping, and nginx would not normalize it. */

static bool
mesh_value_is_uri(mesh_str_t s)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyz"
                                "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789/-._~!$&'()*+,;=:@";

    return s.len <= MESH_VALUE_MAX_URI && s.data[0] == '/'
           && strspn(s.data, plain) == s.len && strstr(s.data, "//") == NULL
           && strstr(s.data, "/./") == NULL && strstr(s.data, "/../") == NULL
           && !mesh_str_ends(s, mesh_str("/."))
           && !mesh_str_ends(s, mesh_str("/.."));
}


void
mesh_value_uri(mesh_load_t *ld, const mesh_pair_t *pair, void *field)
{
    mesh_text_t uri = { 0 };

    mesh_value_text(ld, pair, &uri);

    if (uri.text.len == 0) {
        return;
    }

    if (!mesh_value_is_uri(uri.text)) {
        mesh_value_refuse(ld, pair,
                          "a plain path such as /agents/writer/run, of at most "
                          "1024 bytes, with no query, blank, \"%\" or \"..\"");
        return;
    }

    *(mesh_text_t *) field = uri;
}


mesh_str_t
mesh_value_digits(mesh_str_t s, char *out, size_t size)
{
    bool   after_digit;
    size_t i, n;

    if (s.len > size) {
        return mesh_str("");
    }

    n = 0;

    for (i = s.len > 1 && s.data[0] == '+'; i < s.len; i++) {
        after_digit = n && out[n - 1] >= '0' && out[n - 1] <= '9';

        if (s.data[i] != '_' || !after_digit) {
            out[n++] = s.data[i];
        }
    }

    return (mesh_str_t){ n, out };
}


/* Into MESH_VALUE_NUMBER_SIZE zeroed bytes.  A word for "off" reads as 0. */

static bool
mesh_value_number(mesh_load_t *ld, const mesh_pair_t *pair, const char *what,
                  char *digits, mesh_str_t *text)
{
    if (!mesh_value_scalar(ld, pair, what, text)) {
        return false;
    }

    *text = mesh_str_trim(*text);
    *text = mesh_value_digits(mesh_value_is_off(*text) ? mesh_str("0") : *text,
                              digits, MESH_VALUE_NUMBER_SIZE - 1);

    return true;
}


bool
mesh_value_whole(mesh_load_t *ld, const mesh_pair_t *pair, uint32_t least,
                 uint32_t most, const char *what, mesh_count_t *count)
{
    char       digits[MESH_VALUE_NUMBER_SIZE] = "";
    uint64_t   n, fraction;
    mesh_str_t text, whole;

    if (!mesh_value_number(ld, pair, what, digits, &text)) {
        return false;
    }

    whole = mesh_str_cut(&text, '.');

    if (!mesh_str_to_uint(whole, &n) || n < least || n > most
        || (text.len && (!mesh_str_to_uint(text, &fraction) || fraction != 0)))
    {
        mesh_value_refuse(ld, pair, what);
        return false;
    }

    /* 050 is forty in YAML 1.1, and fifty in YAML 1.2 */

    if (whole.data[0] == '0' && n > 7) {
        mesh_value_refuse(ld, pair, "written without a leading zero");
        return false;
    }

    *count = (mesh_count_t){ (uint32_t) n, pair->value };

    return true;
}


void
mesh_value_count(mesh_load_t *ld, const mesh_pair_t *pair, void *field)
{
    (void) mesh_value_whole(ld, pair, 1, MESH_VALUE_MAX_COUNT,
                            "a whole number from 1 to 1000000000", field);
}


void
mesh_value_count_or_off(mesh_load_t *ld, const mesh_pair_t *pair, void *field)
{
    (void) mesh_value_whole(ld, pair, 0, MESH_VALUE_MAX_COUNT,
                            "a whole number from 0 to 1000000000", field);
}


bool
mesh_value_real(mesh_load_t *ld, const mesh_pair_t *pair, double least,
                double most, const char *what, double *real)
{
    char      *end, digits[MESH_VALUE_NUMBER_SIZE] = "";
    double     n;
    mesh_str_t text;

    if (!mesh_value_number(ld, pair, what, digits, &text)) {
        return false;
    }

    n = strtod(digits, &end);

    if (text.len == 0 || end != digits + text.len || !(n >= least && n <= most))
    {
        mesh_value_refuse(ld, pair, what);
        return false;
    }

    *real = n;

    return true;
}


void
mesh_value_bound(mesh_load_t *ld, const mesh_pair_t *pair, void *field)
{
    mesh_bound_t *bound;

    bound = field;

    if (mesh_value_real(ld, pair, 0, MESH_VALUE_MAX_BOUND,
                        "a number from 0 to 1e15", &bound->value))
    {
        bound->pair = *pair;
    }
}


void
mesh_value_priority(mesh_load_t *ld, const mesh_pair_t *pair, void *field)
{
    int n;

    n = mesh_value_choose(ld, pair, mesh_priority_names + MESH_P1);

    if (n >= 0) {
        *(mesh_priority_t *) field = (mesh_priority_t) (MESH_P1 + n);
    }
}


static void
mesh_value_time(mesh_load_t *ld, const mesh_pair_t *pair, mesh_msec_t least,
                const char *what, mesh_span_t *span)
{
    char        digits[MESH_VALUE_NUMBER_SIZE] = "";
    mesh_str_t  text;
    mesh_msec_t value;

    if (!mesh_value_number(ld, pair, what, digits, &text)) {
        return;
    }

    if (!mesh_time_parse_duration(text, &value) || value < least) {
        mesh_value_refuse(ld, pair, what);
        return;
    }

    *span = (mesh_span_t){ value, pair->value };
}


void
mesh_value_span(mesh_load_t *ld, const mesh_pair_t *pair, void *field)
{
    mesh_value_time(ld, pair, 1,
                    "a time above zero: seconds, or as in 200ms, 30s or 2h",
                    field);
}


void
mesh_value_span_or_off(mesh_load_t *ld, const mesh_pair_t *pair, void *field)
{
    mesh_value_time(ld, pair, 0,
                    "a time: seconds, or as in 200ms, 30s or 2h, or 0 for none",
                    field);
}


bool
mesh_value_to_flag(mesh_str_t s, bool *flag)
{
    static const char *const words[] = { "false", "true", "no",
                                         "yes",   "off",  "on" };

    size_t i;

    for (i = 0; i < mesh_countof(words); i++) {
        if (mesh_str_caseeq(s, mesh_str(words[i]))) {
            *flag = i % 2;
            return true;
        }
    }

    return false;
}


bool
mesh_value_is_off(mesh_str_t s)
{
    bool on;

    return mesh_value_to_flag(s, &on) && !on;
}


void
mesh_value_flag(mesh_load_t *ld, const mesh_pair_t *pair, void *field)
{
    static const char what[] = "true or false";

    mesh_str_t text;

    if (!mesh_value_scalar(ld, pair, what, &text)) {
        return;
    }

    text = mesh_str_trim(text);

    if (mesh_str_is(text, "0") || mesh_str_is(text, "1")) {
        *(bool *) field = text.data[0] == '1';

    } else if (!mesh_value_to_flag(text, field)) {
        mesh_value_refuse(ld, pair, what);
    }
}


void
mesh_value_switch(mesh_load_t *ld, const mesh_pair_t *pair, void *field)
{
    mesh_switch_t *sw;

    sw = field;
    sw->node = pair->value;

    mesh_value_flag(ld, pair, &sw->value);
}


void
mesh_value_pair(mesh_load_t *ld, const mesh_pair_t *pair, void *field)
{
    *(mesh_pair_t *) field = *pair;
}


int
mesh_value_choose(mesh_load_t *ld, const mesh_pair_t *pair,
                  const char *const *words)
{
    int        i;
    char       what[128] = "";
    mesh_buf_t buf;
    mesh_str_t text;

    buf = mesh_buf_fixed(what, sizeof(what) - 1);

    for (i = 0; words[i] != NULL; i++) {
        mesh_buf_add_text(&buf, i == 0 ? "" : (words[i + 1] ? ", " : " or "));
        mesh_buf_add_text(&buf, words[i]);
    }

    if (!mesh_value_scalar(ld, pair, what, &text)) {
        return -1;
    }

    for (i = 0; words[i] != NULL; i++) {
        if (mesh_str_caseeq(mesh_str_trim(text), mesh_str(words[i]))) {
            return i;
        }
    }

    mesh_value_refuse(ld, pair, what);

    return -1;
}


size_t
mesh_value_items(const mesh_pair_t *pair)
{
    const mesh_node_t *node;

    node = pair->value;

    if (node->type == MESH_NODE_LIST) {
        return node->npairs;
    }

    return node->type == MESH_NODE_SCALAR || node->npairs != 0;
}


mesh_pair_t
mesh_value_item(const mesh_pair_t *pair, size_t i)
{
    if (pair->value->type == MESH_NODE_LIST) {
        return (mesh_pair_t){ pair->key, pair->value->pairs[i].value };
    }

    return *pair;
}
