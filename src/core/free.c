#include "core/free.h"
#include "wire/path.h"


static const mesh_str_t mesh_free_cards[] = {
    MESH_STR("/.well-known/agent-card.json"),
    MESH_STR("/.well-known/agent.json"),
};


/* Whether the path's first segment with the agent's name is its last. */

static bool
mesh_free_is_home(const mesh_agent_t *agent, mesh_str_t path)
{
    while (path.len) {
        if (mesh_str_eq(mesh_str_cut(&path, '/'), agent->name)) {
            return path.len == 0;
        }
    }

    return false;
}


/* A card lies at the agent's root: below it, a catch-all route may work. */

static bool
mesh_free_is_card(const mesh_agent_t *agent, const mesh_free_request_t *request,
                  mesh_str_t path)
{
    size_t     i;
    mesh_str_t root, location;

    location = request->location;
    location.len -= mesh_str_ends(location, mesh_str("/"));

    for (i = 0; i < mesh_countof(mesh_free_cards); i++) {
        if (mesh_str_ends(path, mesh_free_cards[i])) {
            root = (mesh_str_t){ path.len - mesh_free_cards[i].len, path.data };

            return (mesh_str_is(request->method, "GET")
                    || mesh_str_is(request->method, "HEAD"))
                   && (root.len == 0 || mesh_str_eq(root, location)
                       || mesh_str_eq(path, request->location)
                       || mesh_free_is_home(agent, root));
        }
    }

    return false;
}


static bool
mesh_free_matches(const mesh_agent_t *agent, const mesh_free_request_t *request,
                  mesh_str_t path)
{
    return mesh_free_is_card(agent, request, path)
           || mesh_policy_is_free(agent, request->method, path);
}


bool
mesh_free_allows(const mesh_agent_t *agent, const mesh_free_request_t *request)
{
    mesh_str_t target, sent;

    if (mesh_str_is(request->method, "OPTIONS")) {
        return true;
    }

    target = request->target;
    sent = mesh_str_cut(&target, '?');

    return (mesh_free_matches(agent, request, request->path)
            || (!mesh_str_eq(sent, request->path)
                && mesh_free_matches(agent, request, sent)))
           && mesh_path_is_plain(sent);
}
