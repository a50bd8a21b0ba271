/*
 * Prints the APIs' own tables as JSON: routes, parameters and enumerations.
 */

#include <stdlib.h>

/* Their tables are static. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "api/admin.c"
#include "api/route.c"
#include "api/service.c"
/* NOLINTEND(bugprone-suspicious-include) */

#include "api/assets.h"


static void
push(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) != 0) {
        abort();
    }
}


static json_t *
names(const char *const *name)
{
    json_t *array = json_array();

    for (/* void */; *name != NULL; name++) {
        push(array, json_string(*name));
    }

    return array;
}


static json_t *
numbered(mesh_str_t (*name)(unsigned), unsigned first, unsigned end)
{
    json_t *array = json_array();

    for (/* void */; first < end; first++) {
        push(array, mesh_render_text(name(first)));
    }

    return array;
}


static mesh_str_t
code_name(unsigned code)
{
    return mesh_code_info(code)->name;
}


static json_t *
params(unsigned groups)
{
    json_t             *array = json_array();
    const mesh_param_t *param;

    for (param = mesh_params; param->name != NULL; param++) {
        if (param->group & groups) {
            push(array, json_string(param->name));
        }
    }

    return array;
}


static json_t *
admin_routes(void)
{
    size_t                    i;
    json_t                   *array = json_array();
    const mesh_admin_route_t *route;

    for (i = 0; i < mesh_countof(mesh_admin_routes); i++) {
        route = &mesh_admin_routes[i];

        push(array,
             json_pack("{ss ss so so}", "method",
                       route->kind == MESH_ADMIN_READ ? "GET" : "POST", "path",
                       route->path, "query", params(route->query), "body",
                       params(route->body)));
    }

    return array;
}


static json_t *
agent_routes(void)
{
    size_t  i;
    json_t *array = json_array();

    for (i = 0; i < MESH_SERVICE_ROUTES; i++) {
        push(array,
             json_pack("{ss ss+}", "method", mesh_service_routes[i].method,
                       "path", mesh_service_routes[i].path + 1,
                       mesh_service_routes[i].named ? ":name" : ""));
    }

    return array;
}


static json_t *
assets(void)
{
    json_t             *array = json_array();
    const mesh_asset_t *asset;

    for (asset = mesh_assets; asset->path != NULL; asset++) {
        push(array, json_string(asset->path));
    }

    return array;
}


static json_t *
problems(void)
{
    size_t  i;
    json_t *array = json_array();

    for (i = 0; i < mesh_countof(mesh_admin_problems); i++) {
        push(array, json_string(mesh_admin_problems[i].code));
    }

    for (i = 0; i < mesh_countof(mesh_admin_conflicts); i++) {
        push(array, json_string(mesh_admin_conflicts[i].code));
    }

    return array;
}


int
main(void)
{
    int     rc;
    json_t *enums, *tables;

    enums = mesh_render_object((mesh_member_t[]){
        { "Code", numbered(code_name, 1, MESH_CODES) },
        { "EventType", numbered(mesh_event_type_name, 0, MESH_EVENT_TYPES) },
        { "Decision", numbered(mesh_event_decision_name, 1, MESH_DECISIONS) },
        { "LetterState", names(mesh_view_letter_states) },
        { "LetterOutcome", names(mesh_view_letter_outcomes) },
        { "ItemKind", names(mesh_item_kind_names) },
        { "ItemState", names(mesh_item_state_names) },
        { "RunKind", names(mesh_view_run_kinds) },
        { "RunState", names(mesh_view_run_states) },
        { "RunStatus", names(mesh_view_run_statuses) },
        { "StepState", names(mesh_view_leg_states) },
        { "StepVia", names(mesh_view_vias) },
        { "Priority", names(mesh_priority_names + MESH_P1) },
        { NULL, NULL },
    });

    tables = mesh_render_object((mesh_member_t[]){
        { "admin", admin_routes() },
        { "agents", agent_routes() },
        { "assets", assets() },
        { "problems", problems() },
        { "enums", enums },
        { NULL, NULL },
    });

    rc = tables == NULL || json_dumpf(tables, stdout, 0) != 0;
    json_decref(tables);

    return rc;
}
