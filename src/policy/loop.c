#include "policy/loop.h"


#define MESH_LOOP_SHOWN 8 /* agents of a long cycle */


/*
 * The graph has a vertex for each agent, and a last one, the hub, that leads to
 * them all.  A "*" edge leads to the hub, which keeps the graph linear in size.
 */

typedef struct mesh_loop_vertex_s mesh_loop_vertex_t;

struct mesh_loop_vertex_s {
    size_t              order; /* of its discovery, from 1 */
    size_t              low;   /* the least order that it is known to reach */
    size_t              next;  /* its next edge to follow */
    mesh_loop_vertex_t *caller;
    mesh_loop_vertex_t *below; /* on the stack of those without a group */
    mesh_loop_vertex_t *group; /* the root of its strongly connected group */
    bool                named; /* in a root: the group was dealt with */

    /* the search for a shortest cycle */
    mesh_loop_vertex_t *from;
    mesh_loop_vertex_t *queued;
    const mesh_edge_t  *edge; /* that leads here, out of "from" */
};

typedef struct {
    mesh_load_t        *ld;
    const mesh_agent_t *agents;
    mesh_loop_vertex_t *vertices;
    mesh_loop_vertex_t *hub;
    mesh_loop_vertex_t *stack;
    mesh_loop_vertex_t *tail; /* of the queue */
    size_t              order;
} mesh_loop_t;


static const mesh_agent_t *
mesh_loop_agent(const mesh_loop_t *loop, const mesh_loop_vertex_t *v)
{
    return &loop->agents[v - loop->vertices];
}


/*
 * Where an edge leads without limit; NULL if nowhere.  Once its traversals are
 * spent, it leads to its "on_exhausted" for as long as the session lasts.
 */

static mesh_loop_vertex_t *
mesh_loop_follow(const mesh_loop_t *loop, const mesh_edge_t *edge)
{
    if (edge->on_exhausted != NULL) {
        return &loop->vertices[edge->on_exhausted - loop->agents];
    }

    if (edge->max_traversals != MESH_UNLIMITED) {
        return NULL;
    }

    if (edge->to != NULL) {
        return &loop->vertices[edge->to - loop->agents];
    }

    return mesh_str_is(edge->target, "*") ? loop->hub : NULL;
}


static mesh_loop_vertex_t *
mesh_loop_next(const mesh_loop_t *loop, mesh_loop_vertex_t *v)
{
    mesh_loop_vertex_t *w;
    const mesh_agent_t *agent;

    if (v == loop->hub) {
        return &loop->vertices[v->next] != v ? &loop->vertices[v->next++]
                                             : NULL;
    }

    agent = mesh_loop_agent(loop, v);

    for (w = NULL; w == NULL && v->next < agent->nedges; v->next++) {
        w = mesh_loop_follow(loop, &agent->edges[v->next]);
    }

    return w;
}


/* Tarjan's search for strongly connected groups, without recursion. */

static void
mesh_loop_group(mesh_loop_t *loop, mesh_loop_vertex_t *v)
{
    mesh_loop_vertex_t *w;

    while (v != NULL) {
        if (v->order == 0) {
            v->order = v->low = ++loop->order;
            v->below = loop->stack;
            loop->stack = v;
        }

        w = mesh_loop_next(loop, v);

        if (w == NULL) {
            while (v->low == v->order && v->group == NULL && loop->stack) {
                loop->stack->group = v;
                loop->stack = loop->stack->below;
            }

            if (v->caller != NULL) {
                v->caller->low = mesh_min(v->caller->low, v->low);
            }

            v = v->caller;

        } else if (w->order == 0) {
            w->caller = v;
            v = w;

        } else if (w->group == NULL) {
            v->low = mesh_min(v->low, w->order);
        }
    }
}


static void
mesh_loop_enqueue(mesh_loop_t *loop, mesh_loop_vertex_t *from,
                  const mesh_edge_t *edge, mesh_loop_vertex_t *to)
{
    if (to->group == from->group && to->from == NULL && to != from) {
        to->from = from;
        to->edge = edge;

        loop->tail->queued = to;
        loop->tail = to;
    }
}


/*
 * Searches breadth first for a way back to "start", and leaves it in the "from"
 * links.  A cycle through other agents says more than a call to itself.
 */

static bool
mesh_loop_trace(mesh_loop_t *loop, mesh_loop_vertex_t *start)
{
    size_t              i;
    const mesh_edge_t  *edge, *self;
    mesh_loop_vertex_t *v, *w;

    self = NULL;
    loop->tail = start;

    for (v = start; v != NULL; v = v->queued) {
        for (i = 0; i < mesh_loop_agent(loop, v)->nedges; i++) {
            edge = &mesh_loop_agent(loop, v)->edges[i];
            w = mesh_loop_follow(loop, edge);

            if (w != start && w != loop->hub) {
                if (w != NULL) {
                    mesh_loop_enqueue(loop, v, edge, w);
                }

            } else if (v != start) {
                start->from = v;
                start->edge = edge;
                return true;

            } else {
                self = edge;
            }

            if (w == loop->hub && w->from == NULL) {
                w->from = v;

                for (w = loop->vertices; w != loop->hub; w++) {
                    mesh_loop_enqueue(loop, v, edge, w);
                }
            }
        }
    }

    start->from = start;
    start->edge = self;

    return self != NULL;
}


static void
mesh_loop_warn(mesh_loop_t *loop, mesh_loop_vertex_t *start)
{
    char                text[(MESH_LOOP_SHOWN + 2) * (MESH_NAME_MAX + 4)];
    size_t              n;
    const char         *by;
    mesh_buf_t          buf;
    mesh_str_t          name;
    mesh_loop_vertex_t *v;

    /* the queue has served: its links now lead forward along the cycle */

    by = "";
    v = start;

    do {
        if (v->edge->on_exhausted != NULL) {
            by = " (by \"on_exhausted\")";

        } else if (v->edge->to == NULL && *by == '\0') {
            by = " (by \"*\")";
        }

        v->from->queued = v;
        v = v->from;
    } while (v != start);

    buf = mesh_buf_fixed(text, sizeof(text));

    for (n = 0; n == 0 || v != start; n++, v = v->queued) {
        name = mesh_load_written(loop->ld, mesh_loop_agent(loop, v));

        if (n < MESH_LOOP_SHOWN) {
            mesh_buf_add_str(&buf, mesh_str_clip(name, MESH_NAME_MAX));
            mesh_buf_add_text(&buf, " -> ");
        }
    }

    if (n > MESH_LOOP_SHOWN) {
        mesh_buf_printf(&buf, "(%zu more) -> ", n - MESH_LOOP_SHOWN);
    }

    name = mesh_load_written(loop->ld, mesh_loop_agent(loop, start));
    mesh_buf_add_str(&buf, mesh_str_clip(name, MESH_NAME_MAX));

    mesh_notes_warn(&loop->ld->notes, start->queued->edge->mark,
                    "the loop %.*s%s has no \"max_traversals\"; set it on one "
                    "of its edges, or only the session's limits end it",
                    MESH_FMT(mesh_buf_str(&buf)), by);
}


void
mesh_loop_find(mesh_load_t *ld)
{
    size_t              n;
    mesh_loop_t         loop = { .ld = ld, .agents = ld->policy->agents };
    mesh_loop_vertex_t *v;

    n = ld->policy->nagents;

    loop.vertices = mesh_load_scratch(ld, n + 1, sizeof(mesh_loop_vertex_t));
    if (loop.vertices == NULL) {
        return;
    }

    loop.hub = &loop.vertices[n];

    /* the hub reaches every vertex, so one search finds every group */
    mesh_loop_group(&loop, loop.hub);

    for (v = loop.vertices; v != loop.hub; v++) {
        if (v->group != NULL && !v->group->named) {
            v->group->named = true;

            if (mesh_loop_trace(&loop, v)) {
                mesh_loop_warn(&loop, v);
            }
        }
    }
}
