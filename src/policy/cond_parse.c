/*
 * The grammar, loosest first:
 *
 *     or          and { ("or" | "||") and }
 *     and         not { ("and" | "&&") not }
 *     not         ("not" | "!") not | comparison
 *     comparison  sum { ("==" | "!=" | "<" | ... | "in" | "not in") sum }
 *     sum         product { ("+" | "-") product }
 *     product     signed { ("*" | "/" | "%") signed }
 *     signed      ("+" | "-") signed | atom
 *     atom        literal | field | "(" or ")" | "[" items "]"
 *                 | "len(" or ")" | "get(" field "," or ")"
 *
 * Functions that return a node return NULL after reporting an error.
 */

#include "policy/cond_tree.h"


#define MESH_COND_HANDOFF "calling_agent_response"

/* How much of a name an error quotes. */
#define MESH_COND_NAME_MAX 40


typedef enum {
    MESH_COND_LEVEL_OR = 0,
    MESH_COND_LEVEL_AND,
    MESH_COND_LEVEL_COMPARISON,
    MESH_COND_LEVEL_SUM,
    MESH_COND_LEVEL_PRODUCT,
    MESH_COND_LEVEL_SIGNED
} mesh_cond_level_t;

typedef struct {
    mesh_cond_lexer_t   lex;
    mesh_cond_t        *cond;
    mesh_json_fields_t *fields;
    const char         *tuple; /* the token after the last "in" */
    unsigned            depth;
    unsigned            gets;   /* how many get() calls are open */
    size_t              nitems; /* that an evaluation may have to hold */
} mesh_cond_parser_t;


static mesh_cond_node_t *mesh_cond_parse_level(mesh_cond_parser_t *p,
                                               mesh_cond_level_t   level);


/* The binary operators of each level are a range of tokens. */
static const struct {
    mesh_cond_token_t first;
    mesh_cond_token_t last;
    mesh_cond_kind_t  kind;
} mesh_cond_levels[] = {
    { MESH_COND_OR, MESH_COND_OR, MESH_COND_NODE_LOGIC },
    { MESH_COND_AND, MESH_COND_AND, MESH_COND_NODE_LOGIC },
    { MESH_COND_EQ, MESH_COND_NOT_IN, MESH_COND_NODE_COMPARISON },
    { MESH_COND_PLUS, MESH_COND_MINUS, MESH_COND_NODE_ARITHMETIC },
    { MESH_COND_TIMES, MESH_COND_MODULO, MESH_COND_NODE_ARITHMETIC },
};


static mesh_cond_node_t *
mesh_cond_parse_node(mesh_cond_parser_t *p, mesh_cond_kind_t kind,
                     mesh_cond_node_t *operands)
{
    mesh_cond_node_t *node;

    node = mesh_cond_lex_alloc(&p->lex, sizeof(mesh_cond_node_t));

    if (node != NULL) {
        node->kind = kind;
        node->operands = operands;
    }

    return node;
}


static bool
mesh_cond_parse_expect(mesh_cond_parser_t *p, mesh_cond_token_t token,
                       const char *expected)
{
    if (p->lex.token != token) {
        mesh_cond_lex_unexpected(&p->lex, expected);
        return false;
    }

    return mesh_cond_lex_next(&p->lex);
}


/* All recursion passes through here. */

static mesh_cond_node_t *
mesh_cond_parse_nested(mesh_cond_parser_t *p, mesh_cond_level_t level)
{
    mesh_cond_node_t *node;

    if (p->depth == MESH_COND_MAX_DEPTH) {
        mesh_cond_lex_error(&p->lex, p->lex.word.data,
                            "the condition is nested more than %d deep: "
                            "flatten it, or split it between edges",
                            MESH_COND_MAX_DEPTH);
        return NULL;
    }

    p->depth++;
    node = mesh_cond_parse_level(p, level);
    p->depth--;

    return node;
}


static mesh_cond_node_t *
mesh_cond_parse_field(mesh_cond_parser_t *p, mesh_str_t name)
{
    int               slot;
    size_t            i;
    mesh_str_t        path;
    mesh_cond_t      *cond;
    mesh_cond_node_t *node;

    path = name;

    if (!mesh_str_is(mesh_str_cut(&path, '.'), MESH_COND_HANDOFF)) {
        path = name;
    }

    slot = mesh_json_fields_add(p->fields, path);

    if (slot < 0) {
        mesh_cond_lex_error(&p->lex, name.data,
                            "too many fields: the conditions between two "
                            "agents may read %d in all, and a.b counts as two",
                            MESH_JSON_MAX_FIELDS);
        return NULL;
    }

    cond = p->cond;
    i = 0;

    while (i < cond->nreads && cond->reads[i].slot != slot) {
        i++;
    }

    cond->nreads += i == cond->nreads;
    cond->reads[i].slot = (uint8_t) slot;
    cond->reads[i].required |= p->gets == 0;

    node = mesh_cond_parse_node(p, MESH_COND_NODE_FIELD, NULL);

    if (node != NULL) {
        node->slot = slot;
    }

    return node;
}


/* The arguments of get(). */

static mesh_cond_node_t *
mesh_cond_parse_get(mesh_cond_parser_t *p)
{
    mesh_str_t        name;
    mesh_cond_node_t *node;

    name = p->lex.word;

    p->gets++;

    if (!mesh_cond_parse_expect(p, MESH_COND_NAME,
                                "a field's name without quotes, as in "
                                "get(amount, 0)"))
    {
        return NULL;
    }

    node = mesh_cond_parse_field(p, name);

    if (node == NULL
        || !mesh_cond_parse_expect(p, MESH_COND_COMMA,
                                   "a comma and a default, as in "
                                   "get(amount, 0)"))
    {
        return NULL;
    }

    node->kind = MESH_COND_NODE_GET;
    node->operands = mesh_cond_parse_nested(p, MESH_COND_LEVEL_OR);

    p->gets--;

    return node->operands != NULL ? node : NULL;
}


static void
mesh_cond_parse_refuse_call(mesh_cond_parser_t *p, mesh_str_t name)
{
    const char *dot;

    dot = memrchr(name.data, '.', name.len);

    if (dot != NULL) {
        mesh_cond_lex_error(&p->lex, dot + 1,
                            "there are no methods: write 'part' in x to "
                            "search, len(x) to count, and get(x, default) for "
                            "a field that may be absent");
        return;
    }

    name = mesh_str_clip(name, MESH_COND_NAME_MAX);

    mesh_cond_lex_error(&p->lex, name.data,
                        "unknown function \"%.*s\": the functions are len(x) "
                        "and get(x, default)",
                        MESH_FMT(name));
}


/* A field, or a call. */

static mesh_cond_node_t *
mesh_cond_parse_name(mesh_cond_parser_t *p)
{
    mesh_str_t        name;
    mesh_cond_node_t *node;

    name = p->lex.word;

    if (!mesh_cond_lex_next(&p->lex)) {
        return NULL;
    }

    if (p->lex.token != MESH_COND_OPEN) {
        return mesh_cond_parse_field(p, name);
    }

    if (!mesh_str_is(name, "get") && !mesh_str_is(name, "len")) {
        mesh_cond_parse_refuse_call(p, name);
        return NULL;
    }

    if (!mesh_cond_lex_next(&p->lex)) {
        return NULL;
    }

    if (mesh_str_is(name, "get")) {
        node = mesh_cond_parse_get(p);

    } else {
        node = mesh_cond_parse_nested(p, MESH_COND_LEVEL_OR);
        node = node ? mesh_cond_parse_node(p, MESH_COND_NODE_LEN, node) : NULL;
    }

    if (node == NULL
        || !mesh_cond_parse_expect(p, MESH_COND_CLOSE, "\")\" to end the call"))
    {
        return NULL;
    }

    return node;
}


/* A list of constants is built now, and any other by each evaluation. */

static mesh_cond_node_t *
mesh_cond_parse_fold(mesh_cond_parser_t *p, mesh_cond_node_t *list,
                     const char *start)
{
    size_t             n;
    mesh_cond_node_t  *item;
    mesh_cond_value_t *values;

    item = list->operands;

    while (item != NULL && item->kind == MESH_COND_NODE_CONSTANT) {
        item = item->next;
    }

    if (item != NULL) {
        p->nitems += list->nitems;

        if (p->nitems > MESH_COND_MAX_ITEMS) {
            mesh_cond_lex_error(&p->lex, start,
                                "lists with fields or operators in them may "
                                "have %d items in all: move the literals to a "
                                "list of their own",
                                MESH_COND_MAX_ITEMS);
            return NULL;
        }

        return list;
    }

    values = mesh_cond_lex_alloc(&p->lex, list->nitems * sizeof(*values));
    if (values == NULL) {
        return NULL;
    }

    for (n = 0, item = list->operands; item != NULL; item = item->next) {
        values[n++] = item->value;
    }

    list->kind = MESH_COND_NODE_CONSTANT;
    list->value.type = MESH_COND_LIST;
    list->value.list.items = values;
    list->value.list.len = n;

    return list;
}


/* Items with commas between, up to "closer"; tells whether it met a comma. */

static bool
mesh_cond_parse_items(mesh_cond_parser_t *p, mesh_cond_node_t *list,
                      mesh_cond_token_t closer, bool *comma)
{
    mesh_cond_node_t **link;

    *comma = false;

    for (link = &list->operands; p->lex.token != closer; link = &(*link)->next)
    {
        *link = mesh_cond_parse_nested(p, MESH_COND_LEVEL_OR);
        if (*link == NULL) {
            return false;
        }

        list->nitems++;

        if (p->lex.token != MESH_COND_COMMA) {
            break;
        }

        *comma = true;

        if (!mesh_cond_lex_next(&p->lex)) {
            return false;
        }
    }

    return mesh_cond_parse_expect(p, closer,
                                  closer == MESH_COND_CLOSE
                                      ? "an operator or \")\""
                                      : "a comma or \"]\"");
}


/* A list, an expression in parentheses or, right after "in", a tuple. */

static mesh_cond_node_t *
mesh_cond_parse_brackets(mesh_cond_parser_t *p)
{
    bool              round, after_in, comma;
    const char       *start;
    mesh_cond_node_t *list;

    start = p->lex.word.data;
    round = p->lex.token == MESH_COND_OPEN;
    after_in = start == p->tuple;

    list = mesh_cond_parse_node(p, MESH_COND_NODE_LIST, NULL);

    if (list == NULL || !mesh_cond_lex_next(&p->lex)
        || !mesh_cond_parse_items(
            p, list, round ? MESH_COND_CLOSE : MESH_COND_CLOSE_LIST, &comma))
    {
        return NULL;
    }

    if (round && list->nitems == 1 && !comma) {
        return list->operands;
    }

    /* in Python no tuple equals a list, which would surprise here */

    if (round && !after_in) {
        mesh_cond_lex_error(&p->lex, start,
                            "a tuple can only follow \"in\": write a list, "
                            "in square brackets");
        return NULL;
    }

    return mesh_cond_parse_fold(p, list, start);
}


static mesh_cond_node_t *
mesh_cond_parse_prefix(mesh_cond_parser_t *p, mesh_cond_kind_t kind,
                       mesh_cond_level_t level)
{
    mesh_cond_node_t *operand;

    if (!mesh_cond_lex_next(&p->lex)) {
        return NULL;
    }

    operand = mesh_cond_parse_nested(p, level);
    if (operand == NULL) {
        return NULL;
    }

    /* so that -1 is a literal too */

    if (kind == MESH_COND_NODE_MINUS && operand->kind == MESH_COND_NODE_CONSTANT
        && operand->value.type == MESH_COND_NUMBER)
    {
        mesh_cond_number_negate(&operand->value.number);
        return operand;
    }

    return mesh_cond_parse_node(p, kind, operand);
}


static mesh_cond_node_t *
mesh_cond_parse_signed(mesh_cond_parser_t *p)
{
    mesh_cond_node_t *node;

    switch (p->lex.token) {

    case MESH_COND_PLUS:
        return mesh_cond_parse_prefix(p, MESH_COND_NODE_PLUS,
                                      MESH_COND_LEVEL_SIGNED);

    case MESH_COND_MINUS:
        return mesh_cond_parse_prefix(p, MESH_COND_NODE_MINUS,
                                      MESH_COND_LEVEL_SIGNED);

    case MESH_COND_NAME:
        return mesh_cond_parse_name(p);

    case MESH_COND_OPEN:
    case MESH_COND_OPEN_LIST:
        return mesh_cond_parse_brackets(p);

    case MESH_COND_LITERAL:
        node = mesh_cond_parse_node(p, MESH_COND_NODE_CONSTANT, NULL);
        if (node == NULL) {
            return NULL;
        }

        node->value = p->lex.value;

        return mesh_cond_lex_next(&p->lex) ? node : NULL;

    default:
        mesh_cond_lex_unexpected(&p->lex, "a field or a value");
        return NULL;
    }
}


static mesh_cond_node_t *
mesh_cond_parse_level(mesh_cond_parser_t *p, mesh_cond_level_t level)
{
    mesh_cond_node_t *first, *last;
    mesh_cond_token_t op;

    if (level == MESH_COND_LEVEL_SIGNED) {
        return mesh_cond_parse_signed(p);
    }

    if (level == MESH_COND_LEVEL_COMPARISON && p->lex.token == MESH_COND_NOT) {
        return mesh_cond_parse_prefix(p, MESH_COND_NODE_NOT, level);
    }

    first = mesh_cond_parse_level(p, level + 1);
    if (first == NULL) {
        return NULL;
    }

    for (last = first; /* void */; last = last->next) {
        op = p->lex.token;

        if (op < mesh_cond_levels[level].first
            || op > mesh_cond_levels[level].last) {
            break;
        }

        if (!mesh_cond_lex_next(&p->lex)) {
            return NULL;
        }

        if (op == MESH_COND_IN || op == MESH_COND_NOT_IN) {
            p->tuple = p->lex.word.data;
        }

        last->next = mesh_cond_parse_level(p, level + 1);
        if (last->next == NULL) {
            return NULL;
        }

        last->next->op = op;
    }

    if (last == first) {
        return first;
    }

    return mesh_cond_parse_node(p, mesh_cond_levels[level].kind, first);
}


static bool
mesh_cond_parse_check_text(mesh_cond_lexer_t *lex)
{
    size_t     n;
    mesh_str_t rest;

    if (lex->text.len > MESH_COND_MAX_TEXT) {
        mesh_cond_lex_error(lex, lex->text.data,
                            "the condition is longer than %d bytes: split it "
                            "between edges",
                            MESH_COND_MAX_TEXT);
        return false;
    }

    for (rest = lex->text; rest.len; rest.data += n, rest.len -= n) {
        n = mesh_str_utf8_len(rest);

        if (n == 0) {
            mesh_cond_lex_error(lex, rest.data,
                                "ill-formed text: write the condition in "
                                "UTF-8");
            return false;
        }
    }

    return true;
}


const mesh_cond_t *
mesh_cond_compile(mesh_arena_t *arena, mesh_str_t text,
                  mesh_json_fields_t *fields, mesh_cond_error_t *error)
{
    mesh_cond_node_t  *root;
    mesh_cond_parser_t p;

    text = text.len ? text : mesh_str("");

    p = (mesh_cond_parser_t){
        .lex = { .arena = arena, .error = error, .text = text },
        .fields = fields,
    };

    p.lex.word.data = text.data;

    p.cond = mesh_cond_lex_alloc(&p.lex, sizeof(mesh_cond_t));

    if (p.cond == NULL || !mesh_cond_parse_check_text(&p.lex)
        || !mesh_cond_lex_next(&p.lex))
    {
        return NULL;
    }

    if (p.lex.token == MESH_COND_END
        || mesh_str_is(mesh_str_trim(text), "always")) {
        return p.cond;
    }

    root = mesh_cond_parse_level(&p, MESH_COND_LEVEL_OR);

    if (root == NULL
        || !mesh_cond_parse_expect(&p, MESH_COND_END,
                                   "an operator, such as == or \"and\""))
    {
        return NULL;
    }

    if (root->kind != MESH_COND_NODE_CONSTANT
        || root->value.type != MESH_COND_BOOLEAN
        || !mesh_cond_value_truth(&root->value))
    {
        p.cond->root = root;
    }

    return p.cond;
}
