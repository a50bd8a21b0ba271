#include "api/view.h"
#include "wire/problem.h"


#define MESH_ADMIN_PAGE 100


struct mesh_admin_route_s {
    const char       *path; /* a "*" is an agent's name or a session's id */
    mesh_view_pt      view;
    unsigned          params;
    mesh_event_type_t action; /* 0 for a GET */
};


/* clang-format off */

static const mesh_admin_route_t mesh_admin_routes[] = {
    { "v1/status",            mesh_view_status,   0, 0 },
    { "v1/mesh",              mesh_view_mesh,     0, 0 },
    { "v1/agents",            mesh_view_agents,   MESH_PARAMS_LIST, 0 },
    { "v1/agents/*",          mesh_view_agent,    0, 0 },
    { "v1/agents/*/open",     mesh_view_agent,    0, MESH_EVENT_ADMIN_OPEN },
    { "v1/agents/*/reset",    mesh_view_agent,    0, MESH_EVENT_ADMIN_RESET },
    { "v1/sessions",          mesh_view_sessions,
      MESH_PARAMS_LIST | MESH_PARAMS_SESSIONS, 0 },
    { "v1/sessions/*",        mesh_view_session,  0, 0 },
    { "v1/sessions/*/halt",   mesh_view_session,  0, MESH_EVENT_ADMIN_HALT },
    { "v1/sessions/*/resume", mesh_view_session,  0, MESH_EVENT_ADMIN_RESUME },
    { "v1/events",            mesh_view_events,
      MESH_PARAMS_LIST | MESH_PARAMS_EVENTS, 0 },
};


static const struct {
    unsigned    status;
    const char *code;
    const char *title;
} mesh_admin_problems[] = {
    { 400, "BadRequest",       "Bad request" },
    { 401, "Unauthorized",     "A valid token is needed" },
    { 403, "Forbidden",        "Not allowed" },
    { 404, "NotFound",         "Not found" },
    { 405, "MethodNotAllowed", "The method is not allowed" },
    { 413, "BodyTooLarge",     "The body is too large" },
    { 503, "StoreUnavailable", "The store is unavailable" },
    { 500, "InternalError",    "Internal error" },
};

/* clang-format on */


bool
mesh_admin_refuse(mesh_admin_t *admin, unsigned status, const char *fmt, ...)
{
    char       text[512];
    size_t     i;
    va_list    args;
    mesh_buf_t detail;

    detail = mesh_buf_fixed(text, sizeof(text));

    va_start(args, fmt);
    mesh_buf_vprintf(&detail, fmt, args);
    va_end(args);

    for (i = 0; i < mesh_countof(mesh_admin_problems) - 1; i++) {
        if (mesh_admin_problems[i].status == status) {
            break;
        }
    }

    mesh_buf_free(&admin->reply);
    admin->status = status;

    mesh_problem_write(
        &(mesh_problem_t){ .code = mesh_str(mesh_admin_problems[i].code),
                           .title = mesh_str(mesh_admin_problems[i].title),
                           .detail = mesh_buf_str(&detail),
                           .status = status },
        &admin->reply);

    return false;
}


static bool
mesh_admin_match(const mesh_admin_route_t *route, mesh_str_t path,
                 mesh_str_t *name)
{
    mesh_str_t pattern, wanted, given;

    *name = mesh_str("");

    for (pattern = mesh_str(route->path); pattern.len; /* void */) {
        wanted = mesh_str_cut(&pattern, '/');
        given = mesh_str_cut(&path, '/');

        if (mesh_str_is(wanted, "*") && given.len) {
            *name = given;

        } else if (!mesh_str_eq(wanted, given)) {
            return false;
        }
    }

    return path.len == 0;
}


static bool
mesh_admin_find_route(mesh_admin_t *admin, const mesh_admin_request_t *request)
{
    size_t     i;
    mesh_str_t name;

    for (i = 0; i < mesh_countof(mesh_admin_routes); i++) {
        if (mesh_admin_match(&mesh_admin_routes[i], request->path, &name)) {
            break;
        }
    }

    if (i == mesh_countof(mesh_admin_routes)) {
        return mesh_admin_refuse(admin, 404,
                                 "There is no such route; those under v1/ are "
                                 "status, mesh, agents, sessions and events.");
    }

    admin->route = &mesh_admin_routes[i];
    admin->acts = admin->route->action != 0;
    admin->name = mesh_arena_copy(&admin->arena, name);
    admin->control.actor = mesh_arena_copy(&admin->arena, request->actor);

    if (admin->name.data == NULL || admin->control.actor.data == NULL) {
        return mesh_admin_refuse(admin, 500, "Out of memory.");
    }

    if (admin->acts ? mesh_str_is(request->method, "POST")
                    : mesh_str_is(request->method, "GET")
                          || mesh_str_is(request->method, "HEAD"))
    {
        return true;
    }

    admin->allow = admin->acts ? "POST" : "GET, HEAD";

    return mesh_admin_refuse(admin, 405, "This route takes %s.", admin->allow);
}


static bool
mesh_admin_find_subject(mesh_admin_t *admin)
{
    if (admin->route->view == mesh_view_agent) {
        admin->agent = mesh_policy_agent(admin->policy, admin->name);
        admin->control.agent = admin->agent;

        return admin->agent != NULL
               || mesh_admin_refuse(admin, 404,
                                    "The mesh has no agent \"%.*s\".",
                                    MESH_FMT(admin->name));
    }

    if (admin->route->view == mesh_view_session) {
        admin->control.session = admin->name;

        return mesh_session_valid_id(admin->name)
               || mesh_admin_refuse(admin, 404, "That is no session's id.");
    }

    return true;
}


bool
mesh_admin_parse(mesh_admin_t *admin, const mesh_admin_request_t *request)
{
    admin->limit = MESH_ADMIN_PAGE;

    if (!mesh_admin_find_route(admin, request)
        || !mesh_admin_find_subject(admin)
        || !mesh_params_read_query(admin, request->query, admin->route->params))
    {
        return false;
    }

    admin->control.action = admin->route->action;
    admin->control.limits = &admin->policy->limits;

    admin->live.agents = mesh_arena_array(&admin->arena, admin->limit,
                                          sizeof(mesh_admin_agent_t));

    if (admin->live.agents == NULL) {
        return mesh_admin_refuse(admin, 500, "Out of memory.");
    }

    return !admin->acts || mesh_params_read_body(admin, request->body);
}


void
mesh_admin_observe(mesh_admin_t *admin, mesh_state_t *state)
{
    size_t              i;
    mesh_ring_t        *ring;
    mesh_admin_live_t  *live;
    const mesh_agent_t *agent;

    live = &admin->live;
    ring = mesh_state_ring(state);

    mesh_state_census(state, &live->census);

    live->health = mesh_state_board(state)->health;
    live->error = mesh_state_board(state)->error;
    live->ring = ring->id;
    live->ring_bytes = ring->size - mesh_ring_room(ring);
    live->max_ring_bytes = ring->size;

    if (admin->agent == NULL && admin->route->view != mesh_view_agents) {
        return;
    }

    for (i = 0; (agent = mesh_view_page_agent(admin, i)) != NULL; i++) {
        mesh_state_read_agent(state, agent, &live->agents[i].tally,
                              &live->agents[i].breaker);
    }
}


static int
mesh_admin_write(const char *data, size_t len, void *reply)
{
    mesh_buf_add(reply, data, len);

    return 0;
}


void
mesh_admin_answer(mesh_admin_t *admin, mesh_txn_t *txn)
{
    json_t *json;

    json = admin->route->view(admin, txn);

    if (admin->status == 0) {
        admin->status = 200;

        admin->exhausted |=
            json == NULL
            || json_dump_callback(json, mesh_admin_write, &admin->reply,
                                  JSON_COMPACT | JSON_REAL_PRECISION(12));

        mesh_buf_add_text(&admin->reply, "\n");

        if (admin->exhausted || admin->reply.failed) {
            mesh_admin_refuse(admin, 500, "Out of memory.");
        }
    }

    json_decref(json);
}


void
mesh_admin_free(mesh_admin_t *admin)
{
    mesh_arena_free(&admin->arena);
    mesh_buf_free(&admin->reply);
}
