#include <errno.h>

#include "cli/args.h"
#include "cli/body.h"
#include "cli/term.h"
#include "wire/json.h"


#define MESH_BODY_MAX_JSON_MIB 64


bool
mesh_body_read(mesh_buf_t *json, const char *source)
{
    int         err;
    const char *path;

    if (source[0] != '@' && strcmp(source, "-") != 0) {
        path = "the JSON";
        mesh_buf_add_text(json, source);
        err = json->failed ? ENOMEM : 0;

    } else {
        path = source[0] == '@' ? source + 1 : "/dev/stdin";
        err = mesh_buf_read_file(json, path,
                                 (size_t) MESH_BODY_MAX_JSON_MIB << 20);
    }

    if (err == EFBIG) {
        mesh_term_error("%s is over %d MiB", path, MESH_BODY_MAX_JSON_MIB);

    } else if (err) {
        mesh_term_error("cannot read %s: %s", path, strerror(err));
    }

    return err == 0;
}


/* JSON goes on as it was written, so that no number is rounded. */

static mesh_exit_t
mesh_body_add_json(mesh_buf_t *body, const char *option, mesh_str_t json)
{
    char             text[256];
    mesh_buf_t       fault;
    mesh_json_scan_t scan;

    mesh_json_scan_init(&scan, NULL, mesh_str(""), json);

    if (mesh_json_scan_run(&scan, SIZE_MAX) != MESH_JSON_OK) {
        fault = mesh_buf_fixed(text, sizeof(text));
        mesh_json_scan_fault(&scan, &fault);

        mesh_term_error("%s: %.*s", option, MESH_FMT(fault));
        return MESH_EXIT_USAGE;
    }

    /* the gateway would take that for no value, and keep what it has */

    if (scan.values[0].type == MESH_JSON_NULL) {
        mesh_term_error("%s cannot be null", option);
        return MESH_EXIT_USAGE;
    }

    mesh_buf_add_str(body, scan.values[0].raw);

    return MESH_EXIT_OK;
}


static mesh_exit_t
mesh_body_add_source(mesh_buf_t *body, const char *option, const char *source)
{
    mesh_buf_t  json = { 0 };
    mesh_exit_t rc;

    rc = mesh_body_read(&json, source)
             ? mesh_body_add_json(body, option, mesh_buf_str(&json))
             : MESH_EXIT_FAILED;

    mesh_buf_free(&json);

    return rc;
}


/*
 * Whether feedback is an object or an array, or sets out to be an object: a
 * slip in one is an error, but "[urgent] fix {name}" is a sentence.
 */

static bool
mesh_body_means_json(mesh_str_t text)
{
    mesh_json_scan_t scan;

    mesh_json_scan_init(&scan, NULL, mesh_str(""), text);

    if (mesh_json_scan_run(&scan, SIZE_MAX) == MESH_JSON_OK) {
        return scan.values[0].type == MESH_JSON_OBJECT
               || scan.values[0].type == MESH_JSON_ARRAY;
    }

    return mesh_str_is(mesh_str_trim(mesh_str_cut(&text, '"')), "{");
}


static mesh_exit_t
mesh_body_add_value(mesh_buf_t *body, const mesh_cli_t *cli, size_t id)
{
    mesh_str_t           value;
    const mesh_option_t *option;

    option = &mesh_args_options[id];
    value = mesh_str(cli->options[id]);

    if (id == MESH_OPTION_INPUT || id == MESH_OPTION_CORRECTION
        || id == MESH_OPTION_DATA)
    {
        return mesh_body_add_source(body, option->name, cli->options[id]);
    }

    if (id == MESH_OPTION_FEEDBACK && mesh_body_means_json(value)) {
        return mesh_body_add_json(body, option->name, value);
    }

    if (option->value == NULL) {
        mesh_buf_add_text(body, "true");

    } else if (option->max) {
        mesh_buf_add_uint(body, mesh_args_number(cli, id, 0));

    } else {
        mesh_buf_add_json(body, value);
    }

    return MESH_EXIT_OK;
}


mesh_exit_t
mesh_body_make(mesh_buf_t *body, const mesh_cli_t *cli)
{
    size_t               id;
    mesh_exit_t          rc;
    const mesh_option_t *option;

    mesh_buf_add_text(body, "{");

    if (cli->decision != NULL) {
        mesh_buf_add_text(body, "\"decision\":");
        mesh_buf_add_json(body, mesh_str(cli->decision));
    }

    for (id = 0; id < MESH_NOPTIONS; id++) {
        option = &mesh_args_options[id];

        if (cli->options[id] == NULL || option->place != MESH_ARGS_BODY) {
            continue;
        }

        mesh_buf_printf(body, "%s\"%s\":", body->len > 1 ? "," : "",
                        option->field);

        rc = mesh_body_add_value(body, cli, id);

        if (rc != MESH_EXIT_OK) {
            return rc;
        }
    }

    mesh_buf_add_text(body, "}");

    return MESH_EXIT_OK;
}
