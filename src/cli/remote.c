#include "cli/args.h"
#include "cli/body.h"
#include "cli/client.h"
#include "cli/remote.h"
#include "cli/term.h"
#include "cli/verdict.h"


#define MESH_REMOTE_LIMIT    1000
#define MESH_REMOTE_MAX_PAGE 1000

/* Escapes keep what an agent wrote from commanding the terminal. */
#define MESH_REMOTE_JSON                                                       \
    (JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))


typedef struct {
    const mesh_cli_t *cli;
    mesh_client_t     client;
    mesh_buf_t        route; /* with its query */
    mesh_buf_t        body;
} mesh_remote_t;

typedef json_t *(*mesh_remote_fetch_pt)(mesh_remote_t *remote);
typedef mesh_exit_t (*mesh_remote_verdict_pt)(const json_t *reply);


static void
mesh_remote_add_parameter(mesh_remote_t *remote, const char *name,
                          const char *value)
{
    bool first;

    first = remote->route.len == 0
            || memchr(remote->route.data, '?', remote->route.len) == NULL;

    mesh_buf_printf(&remote->route, "%c%s=", first ? '?' : '&', name);
    mesh_client_escape(&remote->client, &remote->route, value);
}


/* nginx decodes a path and then resolves it, so escaping would not do. */

static bool
mesh_remote_is_segment(const char *operand)
{
    return operand[0] != '\0' && strchr(operand, '/') == NULL
           && strcmp(operand, ".") != 0 && strcmp(operand, "..") != 0;
}


static mesh_exit_t
mesh_remote_make_route(mesh_remote_t *remote)
{
    size_t            i;
    mesh_str_t        rest;
    const mesh_cli_t *cli;

    cli = remote->cli;
    rest = mesh_str(cli->command->route);

    for (i = 0; i < cli->noperands; i++) {
        if (!mesh_remote_is_segment(cli->operands[i])) {
            mesh_term_error("\"%s\" is not a name or an id", cli->operands[i]);
            return MESH_EXIT_USAGE;
        }

        mesh_buf_add_str(&remote->route, mesh_str_cut(&rest, '%'));
        mesh_client_escape(&remote->client, &remote->route, cli->operands[i]);
    }

    mesh_buf_add_str(&remote->route, rest);

    for (i = 0; i < MESH_NOPTIONS; i++) {
        if (cli->options[i] && mesh_args_options[i].place == MESH_ARGS_QUERY) {
            mesh_remote_add_parameter(remote, mesh_args_options[i].field,
                                      cli->options[i]);
        }
    }

    return MESH_EXIT_OK;
}


static json_t *
mesh_remote_fetch_one(mesh_remote_t *remote)
{
    return mesh_client_call(&remote->client, &remote->route, NULL);
}


static json_t *
mesh_remote_act(mesh_remote_t *remote)
{
    return mesh_client_call(&remote->client, &remote->route, &remote->body);
}


static json_t *
mesh_remote_total(const char *verb, json_int_t done, json_int_t skipped)
{
    json_t *total;

    total = json_pack("{sIsIsIsb}", "matched", done + skipped, verb, done,
                      "skipped", skipped, "more", false);

    if (total == NULL) {
        mesh_term_error("out of memory");
    }

    return total;
}


/* A letter whose replay fails is open again, so it never goes back over one. */

static json_t *
mesh_remote_sweep(mesh_remote_t *remote)
{
    size_t      len;
    json_t     *tally, *count;
    json_int_t  done, skipped;
    const char *verb, *next;

    verb = strcmp(remote->cli->name, "replay") == 0 ? "queued" : "discarded";
    len = remote->route.len;

    for (done = 0, skipped = 0; (tally = mesh_remote_act(remote)) != NULL;
         json_decref(tally))
    {
        count = json_object_get(tally, verb);
        next = json_string_value(json_object_get(tally, "next"));

        if (count == NULL) {
            json_decref(tally);
            mesh_term_error("the reply counts no letters as %s: is the URL "
                            "that of the mesh_admin location?",
                            verb);
            break;
        }

        done += json_integer_value(count);
        skipped += json_integer_value(json_object_get(tally, "skipped"));

        if (next == NULL) {
            json_decref(tally);
            return mesh_remote_total(verb, done, skipped);
        }

        remote->route.len = len;
        mesh_remote_add_parameter(remote, "after", next);
    }

    if (done != 0) {
        mesh_term_error("%" JSON_INTEGER_FORMAT " letters were %s before that",
                        done, verb);
    }

    return NULL;
}


static json_t *
mesh_remote_fetch_page(mesh_remote_t *remote, size_t limit, const char *after)
{
    char    number[24];
    size_t  len;
    json_t *page;

    len = remote->route.len;

    (void) snprintf(number, sizeof(number), "%zu",
                    mesh_min(limit, MESH_REMOTE_MAX_PAGE));

    mesh_remote_add_parameter(remote, "limit", number);

    if (after != NULL) {
        mesh_remote_add_parameter(remote, "after", after);
    }

    page = mesh_remote_fetch_one(remote);
    remote->route.len = len;

    return page;
}


/* Adds the page's items to the list, and moves the list's cursor on. */

static bool
mesh_remote_join(json_t *list, const json_t *page)
{
    json_t *items, *next;

    items = json_object_get(page, "items");
    next = json_object_get(page, "next");

    if (!json_is_array(items) || !(json_is_string(next) || json_is_null(next)))
    {
        mesh_term_error("the reply is not a list: is the URL that of the "
                        "mesh_admin location?");
        return false;
    }

    if (json_is_string(next) && json_equal(next, json_object_get(list, "next")))
    {
        mesh_term_error("the same page came twice: is a cache in the way?");
        return false;
    }

    if (json_array_extend(json_object_get(list, "items"), items) != 0
        || json_object_set(list, "next", next) != 0)
    {
        mesh_term_error("out of memory");
        return false;
    }

    return true;
}


static json_t *
mesh_remote_fetch_list(mesh_remote_t *remote)
{
    bool        ok;
    size_t      n, limit;
    json_t     *list, *page;
    const char *after;

    list = json_pack("{s[]sn}", "items", "next");

    if (list == NULL) {
        mesh_term_error("out of memory");
        return NULL;
    }

    limit = mesh_args_number(remote->cli, MESH_OPTION_LIMIT, MESH_REMOTE_LIMIT);
    after = remote->cli->options[MESH_OPTION_AFTER];
    n = 0;

    /* a filtered page may be empty and still have a cursor */

    do {
        page = mesh_remote_fetch_page(remote, limit - n, after);
        ok = page != NULL && mesh_remote_join(list, page);
        json_decref(page);

        if (!ok) {
            json_decref(list);
            return NULL;
        }

        n = json_array_size(json_object_get(list, "items"));
        after = json_string_value(json_object_get(list, "next"));

    } while (after != NULL && n < limit);

    return list;
}


static int
mesh_remote_write_json(const char *text, size_t len, void *out)
{
    mesh_buf_add(out, text, len);

    return 0;
}


static bool
mesh_remote_print(const mesh_cli_t *cli, const json_t *reply)
{
    mesh_buf_t  out = { 0 };
    const char *next;

    if (cli->options[MESH_OPTION_JSON] != NULL) {
        if (json_dump_callback(reply, mesh_remote_write_json, &out,
                               MESH_REMOTE_JSON)) {
            out.failed = true;
        }

        return mesh_term_flush(&out, stdout);
    }

    cli->command->view(&out, reply);

    if (!mesh_term_flush(&out, stdout)) {
        return false;
    }

    next = json_string_value(json_object_get(reply, "next"));

    if (next != NULL) {
        mesh_term_error("there may be more: go on with --after %s", next);
    }

    return true;
}


static mesh_exit_t
mesh_remote_run(const mesh_cli_t *cli, mesh_remote_fetch_pt fetch,
                mesh_remote_verdict_pt verdict)
{
    json_t       *reply;
    mesh_exit_t   rc;
    mesh_remote_t remote = { .cli = cli };

    rc = mesh_client_open(&remote.client, cli);

    if (rc == MESH_EXIT_OK) {
        rc = mesh_remote_make_route(&remote);
    }

    if (rc == MESH_EXIT_OK) {
        rc = mesh_body_make(&remote.body, cli);
    }

    if (rc == MESH_EXIT_OK) {
        reply = fetch(&remote);

        if (reply == NULL || !mesh_remote_print(cli, reply)) {
            rc = MESH_EXIT_FAILED;

        } else if (verdict != NULL) {
            rc = verdict(reply);
        }

        json_decref(reply);
    }

    mesh_buf_free(&remote.body);
    mesh_buf_free(&remote.route);
    mesh_client_close(&remote.client);

    return rc;
}


mesh_exit_t
mesh_remote_get(const mesh_cli_t *cli)
{
    return mesh_remote_run(cli, mesh_remote_fetch_one, NULL);
}


mesh_exit_t
mesh_remote_post(const mesh_cli_t *cli)
{
    return mesh_remote_run(cli, mesh_remote_act, NULL);
}


mesh_exit_t
mesh_remote_list(const mesh_cli_t *cli)
{
    return mesh_remote_run(cli, mesh_remote_fetch_list, NULL);
}


mesh_exit_t
mesh_remote_replay(const mesh_cli_t *cli)
{
    return mesh_remote_run(cli, mesh_remote_act, mesh_verdict_replay);
}


mesh_exit_t
mesh_remote_rerun(const mesh_cli_t *cli)
{
    return mesh_remote_run(cli, mesh_remote_act, mesh_verdict_rerun);
}


mesh_exit_t
mesh_remote_bulk(const mesh_cli_t *cli)
{
    bool   chosen;
    size_t i;

    chosen = cli->options[MESH_OPTION_ALL] != NULL;

    for (i = 0; i < MESH_NOPTIONS; i++) {
        if (cli->options[i] && mesh_args_options[i].place == MESH_ARGS_QUERY) {
            chosen = true;
        }
    }

    if (!chosen) {
        mesh_term_error("%s needs a letter's ID, a filter or --all; see "
                        "\"meshctl %s --help\"",
                        cli->name, cli->name);
        return MESH_EXIT_USAGE;
    }

    return mesh_remote_run(cli, mesh_remote_sweep, mesh_verdict_tally);
}
