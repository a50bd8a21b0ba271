/*
 * From the URLs that an agent knows itself by to those of the gateway.
 */

#include <ctype.h>

#include "wire/card.h"


typedef struct {
    mesh_str_t origin; /* empty if the URL is only a path */
    mesh_str_t scheme;
    mesh_str_t host; /* with its port, unless that is the scheme's own */
    mesh_str_t path;
    mesh_str_t tail; /* the query and the fragment */
} mesh_card_url_t;


static const struct {
    mesh_str_t prefix;
    mesh_str_t port;
} mesh_card_map_schemes[] = {
    { MESH_STR("http://"), MESH_STR(":80") },
    { MESH_STR("https://"), MESH_STR(":443") },
};


static bool
mesh_card_map_is_among(char c, const char *set)
{
    return c != '\0' && strchr(set, c) != NULL;
}


/* Takes off the front of "rest" what precedes any of the "stops". */

static mesh_str_t
mesh_card_map_take(mesh_str_t *rest, const char *stops)
{
    mesh_str_t taken = { 0, rest->data };

    while (rest->len && !mesh_card_map_is_among(rest->data[0], stops)) {
        taken.len++;
        rest->data++;
        rest->len--;
    }

    return taken;
}


static bool
mesh_card_map_parse(mesh_str_t text, mesh_card_url_t *url)
{
    size_t     i;
    mesh_str_t rest, prefix, port;

    *url = (mesh_card_url_t){ .host = MESH_STR("") };
    rest = text;

    for (i = 0; i < mesh_countof(mesh_card_map_schemes); i++) {
        prefix = mesh_card_map_schemes[i].prefix;
        port = mesh_card_map_schemes[i].port;

        if (text.len > prefix.len
            && mesh_str_caseeq((mesh_str_t){ prefix.len, text.data }, prefix))
        {
            rest =
                (mesh_str_t){ text.len - prefix.len, text.data + prefix.len };

            url->scheme = prefix;
            url->host = mesh_card_map_take(&rest, "/\\?#");
            url->host.len -= mesh_str_ends(url->host, port) ? port.len : 0;
            url->origin = (mesh_str_t){ text.len - rest.len, text.data };
        }
    }

    url->path = mesh_card_map_take(&rest, "?#");
    url->tail = rest;

    return url->origin.len ? url->host.len != 0
                           : mesh_str_starts(text, mesh_str("/"))
                                 && !mesh_str_starts(text, mesh_str("//"));
}


/* Clients drop control characters, turn backslashes, and resolve "..". */

static bool
mesh_card_map_is_plain(mesh_str_t path)
{
    static const char *const climbs[] = { "..", ".%2e", "%2e.", "%2e%2e" };

    size_t     i;
    mesh_str_t segment;

    for (i = 0; i < path.len; i++) {
        if ((uint8_t) path.data[i] <= ' ' || path.data[i] == '\\') {
            return false;
        }
    }

    while (path.len) {
        segment = mesh_str_cut(&path, '/');

        for (i = 0; i < mesh_countof(climbs); i++) {
            if (mesh_str_caseeq(segment, mesh_str(climbs[i]))) {
                return false;
            }
        }
    }

    return true;
}


static bool
mesh_card_map_is_host(mesh_str_t host)
{
    size_t i;

    for (i = 0; i < host.len; i++) {
        if (!isalnum((uint8_t) host.data[i])
            && !mesh_card_map_is_among(host.data[i], ".-_:[]"))
        {
            return false;
        }
    }

    return i != 0;
}


bool
mesh_card_map_split(mesh_str_t url, mesh_str_t *origin, mesh_str_t *path)
{
    mesh_card_url_t parts;

    if (url.len > MESH_CARD_URL_MAX || !mesh_card_map_parse(url, &parts)
        || parts.origin.len == 0 || parts.tail.len != 0
        || !mesh_card_map_is_host(parts.host)
        || !mesh_card_map_is_plain(parts.path))
    {
        return false;
    }

    *origin = parts.origin;
    *path = parts.path;

    return true;
}


static bool
mesh_card_map_is_under(mesh_str_t path, mesh_str_t root)
{
    if (!mesh_str_starts(path, root)) {
        return false;
    }

    return path.len == root.len
           || mesh_str_ends((mesh_str_t){ root.len + 1, path.data },
                            mesh_str("/"));
}


/* Cuts a card's well-known name from a path, if that ends in one. */

static bool
mesh_card_map_cut_name(mesh_str_t *path)
{
    static const mesh_str_t names[] = {
        MESH_STR("/.well-known/agent-card.json"),
        MESH_STR("/.well-known/agent.json"),
    };

    size_t i;

    for (i = 0; i < mesh_countof(names); i++) {
        if (mesh_str_ends(*path, names[i])) {
            path->len -= names[i].len;
            return true;
        }
    }

    return false;
}


static mesh_str_t
mesh_card_map_trim(mesh_str_t path)
{
    while (mesh_str_ends(path, mesh_str("/"))) {
        path.len--;
    }

    return path;
}


bool
mesh_card_map_is_card(mesh_str_t path)
{
    static const mesh_str_t names[] = {
        MESH_STR("/agent-card.json"),   MESH_STR("/agent.json"),
        MESH_STR("/extendedAgentCard"), MESH_STR("/authenticatedExtendedCard"),
        MESH_STR("/v1/card"),
    };

    size_t     i;
    mesh_str_t end;

    path = mesh_card_map_trim(mesh_str_cut(&path, ';'));

    for (i = 0; i < mesh_countof(names) && path.len != 0; i++) {
        end.len = mesh_min(names[i].len, path.len);
        end.data = path.data + path.len - end.len;

        if (mesh_str_caseeq(end, names[i])) {
            return true;
        }
    }

    return false;
}


void
mesh_card_map_paths(mesh_card_map_t *map, mesh_str_t asked, mesh_str_t sent,
                    mesh_str_t location)
{
    size_t      floor;
    mesh_str_t  last;
    const char *slash;

    if (mesh_card_map_cut_name(&asked)) {
        sent.len = mesh_card_map_cut_name(&sent) ? sent.len : 0;
        floor = asked.len;

    } else {
        last = mesh_card_map_trim(location);
        floor = mesh_card_map_is_under(asked, last) ? last.len : 0;
    }

    asked = mesh_card_map_trim(asked);
    sent = mesh_card_map_trim(sent);

    /* the segments that both end in lie below the root */

    while (asked.len > floor
           && (slash = memrchr(asked.data, '/', asked.len)) != NULL)
    {
        last = (mesh_str_t){ asked.len - (size_t) (slash - asked.data), slash };

        if (!mesh_str_ends(sent, last)) {
            break;
        }

        asked.len -= last.len;
        sent.len -= last.len;
    }

    map->outer = asked;
    map->inner = sent;
    map->slash = asked.len == 0 || !mesh_str_eq(asked, location);
}


bool
mesh_card_map_url(const mesh_card_map_t *map, mesh_str_t url, mesh_buf_t *out)
{
    bool            inside;
    mesh_card_url_t given, ours;

    if (!mesh_card_map_parse(url, &given) || !mesh_card_map_is_plain(given.path)
        || !mesh_card_map_parse(map->origin, &ours))
    {
        return false;
    }

    inside = mesh_card_map_is_under(given.path, map->inner);

    /* an agent that is sent the gateway's Host may put its own path after it */

    if (mesh_str_caseeq(given.host, ours.host)
        && mesh_card_map_is_under(given.path, map->outer)
        && !(inside && map->inner.len > map->outer.len))
    {
        mesh_buf_add_str(out, mesh_str_eq(given.scheme, ours.scheme)
                                  ? given.origin
                                  : ours.origin);
        mesh_buf_add_str(out, given.path);
        mesh_buf_add_str(out, given.tail);

        return !out->failed;
    }

    if (!inside) {
        return false;
    }

    given.path.data += map->inner.len;
    given.path.len -= map->inner.len;

    mesh_buf_add_str(out, map->origin);
    mesh_buf_add_str(out, map->outer);
    mesh_buf_add_str(out, given.path.len || !map->slash ? given.path
                                                        : mesh_str("/"));
    mesh_buf_add_str(out, given.tail);

    return !out->failed;
}
