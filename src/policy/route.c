#include <stdlib.h>

#include "policy/route.h"


/* Edges to the same target as written, in the file's order. */
typedef struct {
    mesh_edge_draft_t *edges;
    size_t             n;
} mesh_route_group_t;

/* The edges of one route. */
typedef struct {
    mesh_route_group_t named;
    mesh_route_group_t any;
} mesh_route_draft_t;


static mesh_edge_draft_t *
mesh_route_edge(const mesh_route_draft_t *draft, size_t i)
{
    return i < draft->named.n ? &draft->named.edges[i]
                              : &draft->any.edges[i - draft->named.n];
}


/* Whether it carries every call that gets as far as it. */

static bool
mesh_route_is_open(const mesh_edge_t *edge)
{
    return edge->condition.len == 0 && edge->max_traversals == MESH_UNLIMITED;
}


static void
mesh_route_warn_moot(mesh_load_t *ld, const mesh_route_draft_t *draft,
                     const mesh_edge_t *open)
{
    bool               limited;
    size_t             i;
    mesh_edge_draft_t *other;

    for (i = 0; i < draft->named.n + draft->any.n; i++) {
        other = mesh_route_edge(draft, i);

        if (other->moot || mesh_route_is_open(other->edge)) {
            continue;
        }

        other->moot = true;
        limited = other->edge->max_traversals != MESH_UNLIMITED;

        mesh_notes_warn(&ld->notes, other->mark,
                        "this \"%s\" stops no call to %s, as line %u leads "
                        "there with no condition and no limit; narrow or "
                        "remove that one",
                        limited ? "max_traversals" : "condition",
                        MESH_SHOW(mesh_route_edge(draft, 0)->target.node->text),
                        open->mark.line);
    }
}


/* The edges that can matter run from "first" to before the place returned. */

static size_t
mesh_route_trim(mesh_load_t *ld, const mesh_route_draft_t *draft, size_t *first)
{
    bool               limited;
    size_t             i;
    const mesh_edge_t *edge;

    *first = 0;
    limited = false;

    for (i = 0; i < draft->named.n + draft->any.n; i++) {
        edge = mesh_route_edge(draft, i)->edge;

        if (mesh_route_is_open(edge)) {
            /* after an error, it may be open only for want of a bad value */

            if (!mesh_notes_failed(&ld->notes)) {
                mesh_route_warn_moot(ld, draft, edge);
            }

            /* a limited edge before it still has its traversals counted */
            *first = limited ? 0 : i;

            return i + 1;
        }

        limited |= edge->max_traversals != MESH_UNLIMITED;
    }

    return i;
}


static bool
mesh_route_fits(mesh_load_t *ld, const mesh_edge_draft_t *last, size_t n)
{
    if (n > MESH_ROUTE_MAX_EDGES) {
        mesh_notes_error(&ld->notes, last->mark,
                         "more than %d edges lead from one caller to one "
                         "agent; join their conditions with \"or\"",
                         MESH_ROUTE_MAX_EDGES);
        return false;
    }

    return true;
}


/* A "*" edge joins many routes, and its condition is compiled for each. */

static bool
mesh_route_charge(mesh_load_t *ld, const mesh_edge_draft_t *draft)
{
    if (ld->ways > MESH_LOAD_MAX_WAYS
        || ld->conditions > MESH_LOAD_MAX_CONDITIONS) {
        return false;
    }

    ld->ways++;
    ld->conditions += draft->condition.text.len;

    if (ld->ways > MESH_LOAD_MAX_WAYS
        || ld->conditions > MESH_LOAD_MAX_CONDITIONS) {
        mesh_notes_error(&ld->notes, draft->mark,
                         "the mesh has more than %d edges or %zu MiB of "
                         "conditions; use \"*\" in place of long lists",
                         MESH_LOAD_MAX_WAYS, MESH_LOAD_MAX_CONDITIONS >> 20);
        return false;
    }

    return true;
}


static const mesh_cond_t *
mesh_route_compile_condition(mesh_load_t *ld, const mesh_edge_draft_t *draft,
                             mesh_json_fields_t **fields)
{
    mesh_cond_error_t  error;
    const mesh_cond_t *cond;

    if (*fields == NULL) {
        *fields = mesh_json_fields_create(&ld->policy->arena);
    }

    if (*fields == NULL) {
        ld->notes.no_memory = true;
        return NULL;
    }

    cond = mesh_cond_compile(&ld->policy->arena, draft->condition.text, *fields,
                             &error);

    /* it compiled by itself, so the set is what is full */

    if (cond == NULL) {
        mesh_notes_error(&ld->notes, draft->condition.node->mark,
                         "the conditions from one caller to one agent read "
                         "more than %d fields together; read fewer",
                         MESH_JSON_MAX_FIELDS);
    }

    return cond;
}


static void
mesh_route_compile(mesh_load_t *ld, const mesh_route_draft_t *draft,
                   mesh_route_t *route)
{
    size_t                   i, first, n;
    mesh_way_t              *ways;
    mesh_json_fields_t      *fields;
    const mesh_edge_draft_t *edge;

    n = mesh_route_trim(ld, draft, &first);
    edge = mesh_route_edge(draft, n - 1);
    n -= first;

    if (!mesh_route_fits(ld, edge, n)) {
        return;
    }

    ways = mesh_load_alloc(ld, n, sizeof(mesh_way_t));
    if (ways == NULL) {
        return;
    }

    fields = NULL;

    for (i = 0; i < n; i++) {
        edge = mesh_route_edge(draft, first + i);

        if (!mesh_route_charge(ld, edge)) {
            return;
        }

        ways[i].edge = edge->edge;

        if (edge->edge->condition.len) {
            ways[i].cond = mesh_route_compile_condition(ld, edge, &fields);
        }
    }

    *route =
        (mesh_route_t){ ways, n, fields, mesh_route_edge(draft, 0)->edge->to };
}


/* "*" and undeclared targets first, then agents in the policy's order. */

static int
mesh_route_compare(const void *one, const void *two)
{
    int                order;
    const mesh_edge_t *a, *b;

    a = ((const mesh_edge_draft_t *) one)->edge;
    b = ((const mesh_edge_draft_t *) two)->edge;

    if (a->to != b->to) {
        return a->to == NULL || (b->to != NULL && a->to < b->to) ? -1 : 1;
    }

    order = strcmp(a->target.data, b->target.data);

    return order != 0 ? order : (a > b) - (a < b);
}


/* Takes the group that starts "rest", and gives its edges their keys. */

static mesh_route_group_t
mesh_route_take_group(mesh_route_group_t *rest, uint64_t seed)
{
    mesh_str_t         target;
    mesh_edge_t       *edge;
    mesh_route_group_t group = { rest->edges, 0 };

    target = rest->edges->edge->target;
    seed = mesh_str_hash(target, seed);

    for (/* void */; rest->n; rest->edges++, rest->n--) {
        edge = rest->edges->edge;

        if (!mesh_str_eq(edge->target, target)) {
            break;
        }

        edge->key = mesh_load_key(target, seed + group.n++);
    }

    return group;
}


void
mesh_route_build(mesh_load_t *ld, const mesh_edges_draft_t *edges,
                 uint64_t seed, mesh_routes_t *routes)
{
    mesh_route_t      *next;
    mesh_route_draft_t draft = { 0 };
    mesh_route_group_t group, rest = { edges->items, edges->n };

    next = mesh_load_alloc(ld, rest.n, sizeof(mesh_route_t));

    if (next == NULL || rest.n == 0) {
        return;
    }

    qsort(rest.edges, rest.n, sizeof(mesh_edge_draft_t), mesh_route_compare);

    routes->named = next;

    while (rest.n) {
        group = mesh_route_take_group(&rest, seed);

        if (group.edges->edge->to != NULL) {
            draft.named = group;
            mesh_route_compile(ld, &draft, next++);
            routes->nnamed++;

        } else if (mesh_str_is(group.edges->edge->target, "*")
                   && mesh_route_fits(ld, &group.edges[group.n - 1], group.n))
        {
            draft.any = group;
            routes->others = next;
            mesh_route_compile(ld, &draft, next++);
            routes->named = next;
        }
    }
}
