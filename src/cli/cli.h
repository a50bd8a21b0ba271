/*
 * What every part of meshctl shares: a command, and the command line that
 * chose it.  A new command is a row in command.c; a new option is a name here
 * and a row in args.c.  The help, the man page and the completions are made
 * from those rows.
 */

#ifndef MESH_CLI_CLI_H
#define MESH_CLI_CLI_H


#include <jansson.h>

#include "base/buf.h"


#define MESH_CLI_MAX_OPERANDS 3

/* A command's set of options has one bit for each. */
#define MESH_TAKES(option) ((uint64_t) 1 << MESH_OPTION_##option)


typedef enum {
    MESH_EXIT_OK = 0,
    MESH_EXIT_FAILED = 1,
    MESH_EXIT_USAGE = 2
} mesh_exit_t;

typedef enum {
    MESH_OPTION_STATE = 0,
    MESH_OPTION_KIND,
    MESH_OPTION_PRIORITY,
    MESH_OPTION_SKILL,
    MESH_OPTION_ASSIGNEE,
    MESH_OPTION_RULE,
    MESH_OPTION_CAUSE,
    MESH_OPTION_SESSION,
    MESH_OPTION_CORRELATION_ID,
    MESH_OPTION_CALLER,
    MESH_OPTION_AGENT,
    MESH_OPTION_TYPE,
    MESH_OPTION_CODE,
    MESH_OPTION_OUTCOME,
    MESH_OPTION_SINCE,
    MESH_OPTION_WEEKS,
    MESH_OPTION_ALL,
    MESH_OPTION_LIMIT,
    MESH_OPTION_AFTER,
    MESH_OPTION_ORDER,
    MESH_OPTION_REASON,
    MESH_OPTION_MESSAGE,
    MESH_OPTION_CORRECTION,
    MESH_OPTION_DATA,
    MESH_OPTION_HOPS,
    MESH_OPTION_CALLS,
    MESH_OPTION_TOKENS,
    MESH_OPTION_FORCE,
    MESH_OPTION_FEEDBACK,
    MESH_OPTION_INPUT,
    MESH_OPTION_WAIT,
    MESH_OPTION_OUTPUT,
    MESH_OPTION_OVERWRITE,
    MESH_OPTION_FORMAT,
    MESH_OPTION_POLICY,
    MESH_OPTION_STORE,
    MESH_OPTION_URL,
    MESH_OPTION_GATEWAY,
    MESH_OPTION_TOKEN_FILE,
    MESH_OPTION_CACERT,
    MESH_OPTION_TIMEOUT,
    MESH_OPTION_JSON,
    MESH_OPTION_HELP,
    MESH_OPTION_VERSION,
    MESH_NOPTIONS
} mesh_option_id_t;

typedef struct mesh_cli_s mesh_cli_t;

typedef mesh_exit_t (*mesh_cli_run_pt)(const mesh_cli_t *cli);
typedef void (*mesh_cli_view_pt)(mesh_buf_t *out, const json_t *reply);

typedef struct {
    const char      *name;
    const char      *operands; /* their names, with a space between two */
    const char      *summary;
    const char      *example; /* what follows the name */
    uint64_t         options;
    mesh_cli_run_pt  run;
    const char      *route; /* under v1/; each "%" is the next operand */
    mesh_cli_view_pt view;
} mesh_command_t;

struct mesh_cli_s {
    const char           *name; /* of the command, as it was typed */
    const mesh_command_t *command;
    const char           *operands[MESH_CLI_MAX_OPERANDS];
    size_t                noperands;              /* all that were given */
    const char           *options[MESH_NOPTIONS]; /* NULL if not given */
    const char           *decision;               /* on an inbox item */
};


#endif /* MESH_CLI_CLI_H */
