#include <inttypes.h>
#include <poll.h>

#include "cli/args.h"
#include "cli/client.h"
#include "cli/format.h"
#include "cli/tail.h"
#include "cli/term.h"


#define MESH_TAIL_MAX_LINE  ((size_t) 1024 * 1024)
#define MESH_TAIL_MIN_PAUSE 100
#define MESH_TAIL_MAX_PAUSE 5000


typedef struct {
    const mesh_cli_t *cli;
    mesh_client_t     client;
    mesh_buf_t        line;
    uint64_t          id;     /* of the frame that is being read */
    uint64_t          after;  /* all up to this id has been printed */
    uint64_t          left;   /* of --limit */
    bool              placed; /* "after" is known */
    bool              heard;  /* on this connection */
    bool              failed;
} mesh_tail_t;


static bool
mesh_tail_print(mesh_tail_t *tail, const json_t *event)
{
    mesh_buf_t  out = { 0 };
    const char *type;

    type = json_string_value(json_object_get(event, "type"));

    if (type == NULL) {
        mesh_term_error("the stream holds something that is not an event");
        return false;
    }

    if (mesh_str_starts(mesh_str(type), mesh_str("stream."))) {
        mesh_term_error("%s; going on from event %" PRIu64,
                        strcmp(type, "stream.pruned") == 0
                            ? "some events were pruned before they were read"
                            : "the store has no such event",
                        tail->id + 1);
        return true;
    }

    if (tail->cli->options[MESH_OPTION_JSON] == NULL) {
        tail->cli->command->view(&out, event);

    } else {
        mesh_format_json(&out, event, JSON_COMPACT | JSON_ENSURE_ASCII);
    }

    tail->left--;

    return mesh_term_flush(&out, stdout);
}


static bool
mesh_tail_field(mesh_str_t *line, const char *name)
{
    if (!mesh_str_starts(*line, mesh_str(name))) {
        return false;
    }

    line->data += strlen(name);
    line->len -= strlen(name);

    return true;
}


static void
mesh_tail_read_line(mesh_tail_t *tail, mesh_str_t line)
{
    json_t *event;

    tail->heard = true;

    if (mesh_tail_field(&line, "id: ") || mesh_tail_field(&line, ": after ")) {
        tail->failed = !mesh_str_to_uint(line, &tail->id);

        if (tail->failed) {
            mesh_term_error("the stream holds an id that is not a number");
        }

        return;
    }

    if (mesh_tail_field(&line, "data: ")) {
        event = json_loadb(line.data, line.len, JSON_ALLOW_NUL, NULL);
        tail->failed = !mesh_tail_print(tail, event);
        json_decref(event);

    } else if (line.len != 0) {
        return;
    }

    tail->after = tail->id;
    tail->placed = true;
}


static bool
mesh_tail_receive(void *data, mesh_str_t bytes)
{
    bool         whole;
    mesh_tail_t *tail = data;

    while (bytes.len && tail->left && !tail->failed) {
        whole = memchr(bytes.data, '\n', bytes.len) != NULL;
        mesh_buf_add_str(&tail->line, mesh_str_cut(&bytes, '\n'));

        if (tail->line.failed || tail->line.len > MESH_TAIL_MAX_LINE) {
            mesh_term_error("a line of the stream is too long");
            tail->failed = true;

        } else if (whole) {
            mesh_tail_read_line(tail, mesh_buf_str(&tail->line));
            tail->line.len = 0;
        }
    }

    return tail->left && !tail->failed;
}


static void
mesh_tail_route(mesh_tail_t *tail, mesh_buf_t *route)
{
    size_t      i;
    const char *value, *field;

    mesh_buf_printf(route, "%s?", tail->cli->command->route);

    for (i = 0; i < MESH_NOPTIONS; i++) {
        value = tail->cli->options[i];
        field = i == MESH_OPTION_AFTER ? "after" : mesh_args_options[i].field;

        /* "--since 10m" would mean a later time on each connection */

        if (value == NULL || field == NULL
            || (tail->placed
                && (i == MESH_OPTION_AFTER || i == MESH_OPTION_SINCE)))
        {
            continue;
        }

        mesh_buf_printf(route, "%s=", field);
        mesh_client_escape(&tail->client, route, value);
        mesh_buf_add_text(route, "&");
    }

    if (tail->placed) {
        mesh_buf_printf(route, "after=%" PRIu64, tail->after);
    }
}


static mesh_exit_t
mesh_tail_follow(mesh_tail_t *tail)
{
    int        pause;
    bool       passing;
    mesh_buf_t route = { 0 };

    for (pause = MESH_TAIL_MIN_PAUSE; /* void */; pause *= 2) {
        tail->line.len = 0;
        tail->id = tail->after;
        tail->heard = false;

        mesh_tail_route(tail, &route);
        passing =
            mesh_client_follow(&tail->client, &route, mesh_tail_receive, tail);
        mesh_buf_free(&route);

        if (tail->left == 0 && !tail->failed) {
            return MESH_EXIT_OK;
        }

        /* a gateway that has never answered may be the wrong one */

        if (tail->failed || !passing || !tail->placed) {
            return MESH_EXIT_FAILED;
        }

        pause = tail->heard ? MESH_TAIL_MIN_PAUSE
                            : mesh_min(pause, MESH_TAIL_MAX_PAUSE);

        (void) poll(NULL, 0, pause);
    }
}


mesh_exit_t
mesh_tail_run(const mesh_cli_t *cli)
{
    mesh_exit_t rc;
    mesh_tail_t tail = { .cli = cli };

    tail.left = mesh_args_number(cli, MESH_OPTION_LIMIT, UINT64_MAX);

    rc = mesh_client_open(&tail.client, cli);

    if (rc == MESH_EXIT_OK) {
        rc = mesh_tail_follow(&tail);
    }

    mesh_buf_free(&tail.line);
    mesh_client_close(&tail.client);

    return rc;
}
