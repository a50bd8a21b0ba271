#include "policy/cond_tree.h"
#include "wire/json_fields.h"
#include "wire/json_text.h"


/* The work limit: so much for any body, and so much for each of its bytes. */
#define MESH_COND_BASE_WORK ((uint64_t) 16 << 20)
#define MESH_COND_BYTE_WORK 8


static bool mesh_cond_eval(mesh_cond_run_t *run, const mesh_cond_node_t *node,
                           mesh_cond_value_t *value);


static const char mesh_cond_operators[] = {
    [MESH_COND_PLUS] = '+',   [MESH_COND_MINUS] = '-',  [MESH_COND_TIMES] = '*',
    [MESH_COND_DIVIDE] = '/', [MESH_COND_MODULO] = '%',
};


static void
mesh_cond_blame_absent(mesh_cond_run_t *run, int slot)
{
    mesh_str_t              path;
    const mesh_json_scan_t *scan;

    scan = run->scan;
    path = slot ? mesh_json_fields_path(scan->fields, slot) : scan->root;

    mesh_cond_value_blame(run, "the field \"%.*s\"%s is absent%s",
                          MESH_FMT(path), slot ? "" : " (the handoff_root)",
                          mesh_json_scan_miscased(scan, slot)
                              ? ": the body has it only in another letter case"
                              : "");
}


/* An agent may look into a list, or a string of JSON, where get() does not. */

static bool
mesh_cond_check_holder(mesh_cond_run_t *run, int slot)
{
    mesh_json_type_t type;

    do {
        slot = run->scan->fields->slots[slot].parent;
        type = run->scan->values[slot].type;
    } while (slot > 0 && type == MESH_JSON_ABSENT);

    if (type != MESH_JSON_OBJECT && type != MESH_JSON_NULL) {
        mesh_cond_value_blame(run, "get() looks for a field in what is not an "
                                   "object");
        return false;
    }

    return true;
}


/* Python takes "false" for true; an agent that coerces it does not. */

static bool
mesh_cond_truth(mesh_cond_run_t *run, const mesh_cond_value_t *value,
                bool *truth)
{
    static const char *const noes[] = { "false", "no", "off", "f", "n", "0" };

    size_t i;

    *truth = mesh_cond_value_truth(value);

    if (!run->guard || value->type != MESH_COND_STRING) {
        return true;
    }

    for (i = 0; i < mesh_countof(noes); i++) {
        if (mesh_json_text_match(value->json, mesh_str(noes[i]), false)
            != MESH_JSON_DIFFERENT)
        {
            mesh_cond_value_blame(run, "a string stands where a boolean "
                                       "belongs");
            return false;
        }
    }

    return true;
}


static bool
mesh_cond_eval_field(mesh_cond_run_t *run, const mesh_cond_node_t *node,
                     mesh_cond_value_t *value)
{
    const mesh_json_value_t *json;

    json = &run->scan->values[node->slot];

    if (json->type != MESH_JSON_ABSENT) {
        return mesh_cond_value_load(run, json, value);
    }

    if (node->kind == MESH_COND_NODE_GET) {
        return (!run->guard || mesh_cond_check_holder(run, node->slot))
               && mesh_cond_eval(run, node->operands, value);
    }

    mesh_cond_blame_absent(run, node->slot);

    return false;
}


static bool
mesh_cond_eval_list(mesh_cond_run_t *run, const mesh_cond_node_t *node,
                    mesh_cond_value_t *value)
{
    mesh_cond_value_t *item;

    /* no node is evaluated twice, and the parser has counted the items */

    item = run->items;
    run->items += node->nitems;

    value->type = MESH_COND_LIST;
    value->list.items = item;
    value->list.len = node->nitems;

    for (node = node->operands; node != NULL; node = node->next) {
        if (!mesh_cond_eval(run, node, item++)) {
            return false;
        }
    }

    return true;
}


static bool
mesh_cond_need_number(mesh_cond_run_t *run, char op, mesh_cond_value_t *value)
{
    if (!mesh_cond_value_is_number(value)) {
        mesh_cond_value_blame(run, "\"%c\" works on numbers, not on %s", op,
                              mesh_cond_value_name(value));
        return false;
    }

    value->type = MESH_COND_NUMBER;

    return true;
}


static bool
mesh_cond_eval_unary(mesh_cond_run_t *run, const mesh_cond_node_t *node,
                     mesh_cond_value_t *value)
{
    bool   truth;
    size_t len;

    if (!mesh_cond_eval(run, node->operands, value)) {
        return false;
    }

    switch (node->kind) {

    case MESH_COND_NODE_NOT:
        if (!mesh_cond_truth(run, value, &truth)) {
            return false;
        }

        *value = mesh_cond_value_boolean(!truth);
        return true;

    case MESH_COND_NODE_LEN:
        if (!mesh_cond_value_len(run, value, &len)) {
            return false;
        }

        value->type = MESH_COND_NUMBER;
        value->number = mesh_cond_number_of((int64_t) len);
        return true;

    case MESH_COND_NODE_MINUS:
        if (!mesh_cond_need_number(run, '-', value)) {
            return false;
        }

        mesh_cond_number_negate(&value->number);
        return true;

    default:
        return mesh_cond_need_number(run, '+', value);
    }
}


/* "and" and "or" give the operand that settles them. */

static bool
mesh_cond_eval_logic(mesh_cond_run_t *run, const mesh_cond_node_t *node,
                     mesh_cond_value_t *value)
{
    bool truth;

    for (node = node->operands; /* void */; node = node->next) {
        if (!mesh_cond_eval(run, node, value)) {
            return false;
        }

        if (node->next == NULL) {
            return true;
        }

        if (!mesh_cond_truth(run, value, &truth)) {
            return false;
        }

        if (truth == (node->next->op == MESH_COND_OR)) {
            return true;
        }
    }
}


static bool
mesh_cond_test(mesh_cond_run_t *run, const mesh_cond_value_t *a,
               mesh_cond_token_t op, const mesh_cond_value_t *b, bool *holds)
{
    mesh_cond_order_t order;

    if (op == MESH_COND_IN || op == MESH_COND_NOT_IN) {
        if (!mesh_cond_value_find(run, a, b, holds)) {
            return false;
        }

        *holds = *holds == (op == MESH_COND_IN);
        return true;
    }

    if (!mesh_cond_value_compare(run, a, b, &order)) {
        return false;
    }

    if (op == MESH_COND_EQ || op == MESH_COND_NE) {
        *holds = (order == MESH_COND_EQUAL) == (op == MESH_COND_EQ);
        return true;
    }

    /* nulls and objects have no order, even when they are equal */

    if (order == MESH_COND_UNLIKE || a->type == MESH_COND_NULL
        || a->type == MESH_COND_OBJECT)
    {
        mesh_cond_value_blame(run, "\"%s\" cannot compare %s with %s%s",
                              mesh_cond_lex_spelling(op),
                              mesh_cond_value_name(a), mesh_cond_value_name(b),
                              mesh_cond_value_is_list(a)
                                      && mesh_cond_value_is_list(b)
                                  ? " when their items have no order"
                                  : "");
        return false;
    }

    if (order == MESH_COND_EQUAL) {
        *holds = op == MESH_COND_LE || op == MESH_COND_GE;

    } else {
        *holds = (order == MESH_COND_LESS)
                 == (op == MESH_COND_LT || op == MESH_COND_LE);
    }

    return true;
}


static bool
mesh_cond_eval_comparison(mesh_cond_run_t *run, const mesh_cond_node_t *node,
                          mesh_cond_value_t *value)
{
    bool              holds;
    mesh_cond_value_t right;

    node = node->operands;

    if (!mesh_cond_eval(run, node, value)) {
        return false;
    }

    holds = true;

    for (node = node->next; node != NULL && holds; node = node->next) {
        if (!mesh_cond_eval(run, node, &right)
            || !mesh_cond_test(run, value, node->op, &right, &holds))
        {
            return false;
        }

        if (run->guard && run->unlike[0] != NULL) {
            mesh_cond_value_blame(run, "\"%s\" compares %s with %s",
                                  mesh_cond_lex_spelling(node->op),
                                  run->unlike[0], run->unlike[1]);
            return false;
        }

        *value = right;
    }

    *value = mesh_cond_value_boolean(holds);

    return true;
}


static bool
mesh_cond_eval_arithmetic(mesh_cond_run_t *run, const mesh_cond_node_t *node,
                          mesh_cond_value_t *value)
{
    char              op;
    const char       *fault;
    mesh_cond_value_t right;

    node = node->operands;

    if (!mesh_cond_eval(run, node, value)) {
        return false;
    }

    for (node = node->next; node != NULL; node = node->next) {
        op = mesh_cond_operators[node->op];

        if (!mesh_cond_need_number(run, op, value)
            || !mesh_cond_eval(run, node, &right)
            || !mesh_cond_need_number(run, op, &right))
        {
            return false;
        }

        fault = mesh_cond_number_apply(&value->number, op, &right.number);

        if (fault != NULL) {
            mesh_cond_value_blame(run, "%s", fault);
            return false;
        }
    }

    return true;
}


static bool
mesh_cond_eval(mesh_cond_run_t *run, const mesh_cond_node_t *node,
               mesh_cond_value_t *value)
{
    switch (node->kind) {

    case MESH_COND_NODE_CONSTANT:
        *value = node->value;
        return true;

    case MESH_COND_NODE_FIELD:
    case MESH_COND_NODE_GET:
        return mesh_cond_eval_field(run, node, value);

    case MESH_COND_NODE_LIST:
        return mesh_cond_eval_list(run, node, value);

    case MESH_COND_NODE_LOGIC:
        return mesh_cond_eval_logic(run, node, value);

    case MESH_COND_NODE_COMPARISON:
        return mesh_cond_eval_comparison(run, node, value);

    case MESH_COND_NODE_ARITHMETIC:
        return mesh_cond_eval_arithmetic(run, node, value);

    default:
        return mesh_cond_eval_unary(run, node, value);
    }
}


/* The rules that come before any logic, so that no "or" gets round them. */

static bool
mesh_cond_check_body(mesh_cond_run_t *run, const mesh_cond_t *cond)
{
    size_t                  i;
    const mesh_cond_read_t *read;
    const mesh_json_scan_t *scan;

    scan = run->scan;

    if (scan->rc == MESH_JSON_AGAIN) {
        mesh_cond_value_blame(run, "the body was not read to its end");
        return false;
    }

    if (scan->rc != MESH_JSON_OK) {
        mesh_json_scan_fault(scan, run->why);
        return false;
    }

    if (scan->values[0].type == MESH_JSON_ABSENT) {
        mesh_cond_blame_absent(run, 0);
        return false;
    }

    /* get() must not give its default where the agent may find a value */

    for (i = 0; i < cond->nreads; i++) {
        read = &cond->reads[i];

        if (scan->values[read->slot].type == MESH_JSON_ABSENT
            && (read->required || mesh_json_scan_miscased(scan, read->slot)))
        {
            mesh_cond_blame_absent(run, read->slot);
            return false;
        }
    }

    return true;
}


bool
mesh_cond_always(const mesh_cond_t *cond)
{
    return cond->root == NULL;
}


bool
mesh_cond_reads(const mesh_cond_t *cond, int slot)
{
    size_t i;

    for (i = 0; i < cond->nreads; i++) {
        if (cond->reads[i].slot == slot) {
            return true;
        }
    }

    return false;
}


/* An error makes a guard true, and any other condition false. */

static bool
mesh_cond_run(const mesh_cond_t *cond, const mesh_json_scan_t *scan, bool guard,
              mesh_buf_t *why)
{
    bool              truth;
    uint32_t          index[2 * MESH_COND_MAX_KEYS];
    mesh_buf_t        nowhere;
    mesh_cond_run_t   run;
    mesh_cond_value_t value, items[MESH_COND_MAX_ITEMS];

    if (mesh_cond_always(cond)) {
        return true;
    }

    nowhere = mesh_buf_fixed(NULL, 0);

    run = (mesh_cond_run_t){
        .scan = scan,
        .why = why != NULL ? why : &nowhere,
        .work = MESH_COND_BASE_WORK
                + (uint64_t) scan->body.len * MESH_COND_BYTE_WORK,
        .items = items,
        .index = index,
        .guard = guard,
    };

    if (!mesh_cond_check_body(&run, cond)
        || !mesh_cond_eval(&run, cond->root, &value)
        || !mesh_cond_truth(&run, &value, &truth))
    {
        return guard;
    }

    return truth;
}


bool
mesh_cond_holds(const mesh_cond_t *cond, const mesh_json_scan_t *scan,
                mesh_buf_t *why)
{
    return mesh_cond_run(cond, scan, false, why);
}


bool
mesh_cond_fires(const mesh_cond_t *cond, const mesh_json_scan_t *scan,
                mesh_buf_t *why)
{
    return mesh_cond_run(cond, scan, true, why);
}
