/*
 * The parameters of an admin request, in its query string or its body.
 */

#include <ctype.h>

#include "api/view.h"
#include "base/encode.h"


#define MESH_PARAMS_MAX_LIMIT 1000
#define MESH_PARAMS_MAX_GRANT 1000000000


typedef bool (*mesh_params_read_pt)(mesh_admin_t *admin, mesh_str_t value);


static bool
mesh_params_limit(mesh_admin_t *admin, mesh_str_t value)
{
    uint64_t limit;

    if (!mesh_str_to_uint(value, &limit) || limit == 0) {
        return false;
    }

    admin->limit = (size_t) mesh_min(limit, MESH_PARAMS_MAX_LIMIT);

    return true;
}


static bool
mesh_params_after(mesh_admin_t *admin, mesh_str_t value)
{
    return mesh_str_to_uint(value, &admin->query.after);
}


static bool
mesh_params_order(mesh_admin_t *admin, mesh_str_t value)
{
    admin->query.descending = mesh_str_is(value, "desc");

    return admin->query.descending || mesh_str_is(value, "asc");
}


static bool
mesh_params_session(mesh_admin_t *admin, mesh_str_t value)
{
    admin->query.session = value;

    return true;
}


static bool
mesh_params_correlation(mesh_admin_t *admin, mesh_str_t value)
{
    admin->query.correlation = value;

    return true;
}


static bool
mesh_params_agent(mesh_admin_t *admin, mesh_str_t value)
{
    admin->query.agent = value;

    return true;
}


/* A type that this version never writes is no error: it matches nothing. */

static bool
mesh_params_type(mesh_admin_t *admin, mesh_str_t value)
{
    bool       family;
    unsigned   type;
    mesh_str_t name;

    family = value.data[value.len - 1] == '*';
    value.len -= family;

    for (type = 0; type < MESH_EVENT_TYPES; type++) {
        name = mesh_event_type_name(type);

        if (family ? mesh_str_starts(name, value) : mesh_str_eq(name, value)) {
            admin->query.types |= mesh_query_type(type);
        }
    }

    if (admin->query.types == 0) {
        admin->query.lowest = UINT64_MAX;
    }

    return true;
}


static bool
mesh_params_since(mesh_admin_t *admin, mesh_str_t value)
{
    mesh_msec_t ago;

    if (mesh_time_parse_duration(value, &ago)) {
        admin->query.since = admin->now.wall - ago;

        /* a bare number could as well be a Unix time */
        return !isdigit((unsigned char) value.data[value.len - 1]);
    }

    return mesh_time_parse(value, &admin->query.since);
}


static bool
mesh_params_state(mesh_admin_t *admin, mesh_str_t value)
{
    admin->state = value;

    return mesh_str_is(value, "active") || mesh_str_is(value, "paused")
           || mesh_str_is(value, "halted") || mesh_str_is(value, "ended");
}


static bool
mesh_params_cause(mesh_admin_t *admin, mesh_str_t value)
{
    admin->cause = mesh_code_find(value);

    return admin->cause != MESH_OK;
}


/* clang-format off */

static const struct {
    const char         *name;
    unsigned            group;
    mesh_params_read_pt read;
    const char         *expects;
} mesh_params[] = {
    { "limit", MESH_PARAMS_LIST, mesh_params_limit, "a number from 1 up" },
    { "after", MESH_PARAMS_LIST, mesh_params_after, "the \"next\" of a page" },
    { "order", MESH_PARAMS_LIST, mesh_params_order, "asc or desc" },

    { "session",        MESH_PARAMS_EVENTS, mesh_params_session,     "" },
    { "correlation_id", MESH_PARAMS_EVENTS, mesh_params_correlation, "" },
    { "agent",          MESH_PARAMS_EVENTS, mesh_params_agent,       "" },
    { "type",           MESH_PARAMS_EVENTS, mesh_params_type,        "" },
    { "since",          MESH_PARAMS_EVENTS, mesh_params_since,
      "an RFC 3339 time, or a duration with its unit, such as 10m" },

    { "state", MESH_PARAMS_SESSIONS, mesh_params_state,
      "active, halted or ended" },
    { "cause", MESH_PARAMS_SESSIONS, mesh_params_cause,
      "a code, such as ChainCapExceeded or Operator" },
};

/* clang-format on */


/* Its data is NULL if memory runs out. */

static mesh_str_t
mesh_params_decode(mesh_admin_t *admin, mesh_str_t text)
{
    char  *out, hex[2];
    size_t i, len;

    out = mesh_arena_alloc(&admin->arena, text.len + 1);

    for (i = 0, len = 0; out != NULL && i < text.len; i++, len++) {
        out[len] = (char) (text.data[i] == '+' ? ' ' : text.data[i]);

        if (text.data[i] == '%' && text.len - i > 2) {
            hex[0] = (char) tolower((unsigned char) text.data[i + 1]);
            hex[1] = (char) tolower((unsigned char) text.data[i + 2]);

            if (mesh_encode_read_hex(mesh_bytes_of(hex), &out[len], 1)) {
                i += 2;
            }
        }
    }

    return (mesh_str_t){ len, out };
}


static bool
mesh_params_read(mesh_admin_t *admin, mesh_str_t name, mesh_str_t value,
                 unsigned allowed)
{
    size_t i;

    for (i = 0; i < mesh_countof(mesh_params); i++) {
        if (!(mesh_params[i].group & allowed)
            || !mesh_str_is(name, mesh_params[i].name))
        {
            continue;
        }

        value = mesh_params_decode(admin, value);

        if (value.data == NULL) {
            return mesh_admin_refuse(admin, 500, "Out of memory.");
        }

        return value.len == 0 || mesh_params[i].read(admin, value)
               || mesh_admin_refuse(admin, 400, "\"%s\" must be %s.",
                                    mesh_params[i].name,
                                    mesh_params[i].expects);
    }

    return mesh_admin_refuse(admin, 400,
                             "This route has no parameter \"%.*s\".",
                             MESH_FMT(mesh_str_clip(name, MESH_NAME_MAX)));
}


bool
mesh_params_read_query(mesh_admin_t *admin, mesh_str_t query, unsigned allowed)
{
    mesh_str_t name, value;

    while (query.len) {
        value = mesh_str_cut(&query, '&');
        name = mesh_str_cut(&value, '=');

        if (name.len && !mesh_params_read(admin, name, value, allowed)) {
            return false;
        }
    }

    return true;
}


/* A number that was saved in quotes, or as 5.0, means the same. */

static bool
mesh_params_grant(mesh_admin_t *admin, const char *key, const json_t *value,
                  uint32_t *grant)
{
    double   number;
    uint64_t digits;

    number = json_is_number(value) ? json_number_value(value) : -1;

    if (json_is_string(value)
        && mesh_str_to_uint(mesh_str(json_string_value(value)), &digits))
    {
        number = (double) digits;
    }

    if (number < 0 || number > MESH_PARAMS_MAX_GRANT
        || number != (uint32_t) number) {
        return mesh_admin_refuse(admin, 400,
                                 "\"%s\" must be a whole number from 0 to %d.",
                                 key, MESH_PARAMS_MAX_GRANT);
    }

    *grant = (uint32_t) number;

    return true;
}


static bool
mesh_params_read_field(mesh_admin_t *admin, const char *key,
                       const json_t *value)
{
    bool            resumes;
    mesh_control_t *control;

    control = &admin->control;
    resumes = control->action == MESH_EVENT_ADMIN_RESUME;

    if (resumes && strcmp(key, "hops") == 0) {
        return mesh_params_grant(admin, key, value, &control->hops);
    }

    if (resumes && strcmp(key, "calls") == 0) {
        return mesh_params_grant(admin, key, value, &control->calls);
    }

    if (strcmp(key, "reason") != 0) {
        return mesh_admin_refuse(
            admin, 400,
            "The body has no field \"%.*s\"; it takes %s\"reason\".",
            MESH_FMT(mesh_str_clip(mesh_str(key), MESH_NAME_MAX)),
            resumes ? "\"hops\", \"calls\" and " : "");
    }

    if (!json_is_string(value)) {
        return mesh_admin_refuse(admin, 400, "\"reason\" must be a string.");
    }

    control->reason =
        mesh_arena_copy(&admin->arena, mesh_str(json_string_value(value)));

    return control->reason.data != NULL
           || mesh_admin_refuse(admin, 500, "Out of memory.");
}


bool
mesh_params_read_body(mesh_admin_t *admin, mesh_str_t body)
{
    json_t      *json, *value;
    const char  *key;
    json_error_t error;

    body = mesh_str_trim(mesh_str_skip_bom(body));

    if (body.len == 0) {
        return true;
    }

    json = json_loadb(body.data, body.len, JSON_REJECT_DUPLICATES, &error);

    if (json == NULL) {
        mesh_admin_refuse(admin, 400,
                          "The body is not valid JSON, at line %d, column %d.",
                          error.line, error.column);

    } else if (!json_is_object(json)) {
        mesh_admin_refuse(admin, 400, "The body must be a JSON object.");
    }

    json_object_foreach (json, key, value) {
        if (!json_is_null(value) && !mesh_params_read_field(admin, key, value))
        {
            break;
        }
    }

    json_decref(json);

    return admin->status == 0;
}
