/*
 * meshctl: checks mesh files and conditions, and mirrors the admin API.
 */

#include <locale.h>

#include "base/version.h"
#include "cli/args.h"
#include "cli/brief.h"
#include "cli/desk.h"
#include "cli/local.h"
#include "cli/remote.h"
#include "cli/tail.h"
#include "cli/term.h"
#include "cli/view.h"


#define MESH_MAIN_ALWAYS (MESH_TAKES(HELP) | MESH_TAKES(VERSION))

#define MESH_MAIN_REMOTE                                                       \
    (MESH_TAKES(URL) | MESH_TAKES(TOKEN_FILE) | MESH_TAKES(CACERT)             \
     | MESH_TAKES(TIMEOUT) | MESH_TAKES(JSON))

#define MESH_MAIN_LIST                                                         \
    (MESH_MAIN_REMOTE | MESH_TAKES(LIMIT) | MESH_TAKES(AFTER)                  \
     | MESH_TAKES(ORDER))

#define MESH_MAIN_ACTION (MESH_MAIN_REMOTE | MESH_TAKES(REASON))

#define MESH_MAIN_EVENTS                                                       \
    (MESH_TAKES(SESSION) | MESH_TAKES(CORRELATION_ID) | MESH_TAKES(AGENT)      \
     | MESH_TAKES(TYPE) | MESH_TAKES(SINCE))

#define MESH_MAIN_LETTERS                                                      \
    (MESH_TAKES(STATE) | MESH_TAKES(SESSION) | MESH_TAKES(CORRELATION_ID)      \
     | MESH_TAKES(AGENT) | MESH_TAKES(CODE) | MESH_TAKES(OUTCOME)              \
     | MESH_TAKES(SINCE))

#define MESH_MAIN_BULK (MESH_MAIN_ACTION | MESH_MAIN_LETTERS | MESH_TAKES(ALL))

#define MESH_MAIN_GRANTS                                                       \
    (MESH_TAKES(HOPS) | MESH_TAKES(CALLS) | MESH_TAKES(TOKENS))

#define MESH_MAIN_ITEMS                                                        \
    (MESH_TAKES(STATE) | MESH_TAKES(KIND) | MESH_TAKES(PRIORITY)               \
     | MESH_TAKES(SKILL) | MESH_TAKES(ASSIGNEE) | MESH_TAKES(SESSION)          \
     | MESH_TAKES(AGENT) | MESH_TAKES(SINCE))

#define MESH_MAIN_DECISION                                                     \
    (MESH_MAIN_REMOTE | MESH_TAKES(MESSAGE) | MESH_TAKES(DATA))


/* clang-format off */
static const mesh_command_t mesh_main_commands[] = {

    { "check", "FILE",
      "Check a mesh file",
      0,
      mesh_local_check, NULL, NULL },

    { "eval", "CONDITION JSON",
      "Try a condition on JSON, on @FILE, or on - for stdin",
      0,
      mesh_local_eval, NULL, NULL },

    { "status", "",
      "Show the health of the gateway and its store",
      MESH_MAIN_REMOTE,
      mesh_remote_get, "status", mesh_view_status },

    { "mesh", "",
      "Show the policy that the gateway has loaded",
      MESH_MAIN_REMOTE,
      mesh_remote_get, "mesh", mesh_view_mesh },

    { "sessions", "",
      "List sessions: active, paused, halted and ended",
      MESH_MAIN_LIST | MESH_TAKES(STATE) | MESH_TAKES(CAUSE),
      mesh_remote_list, "sessions", mesh_view_sessions },

    { "session", "ID",
      "Show a session and its call tree",
      MESH_MAIN_REMOTE,
      mesh_remote_get, "sessions/%", mesh_view_session_tree },

    { "halt", "ID",
      "Stop a session",
      MESH_MAIN_ACTION,
      mesh_remote_post, "sessions/%/halt", mesh_view_session },

    { "resume", "ID",
      "Lift a session's halt",
      MESH_MAIN_ACTION | MESH_MAIN_GRANTS,
      mesh_remote_post, "sessions/%/resume", mesh_view_session },

    { "events", "",
      "List the audit trail",
      MESH_MAIN_LIST | MESH_MAIN_EVENTS,
      mesh_remote_list, "events", mesh_view_events },

    { "tail", "",
      "Print events as they happen",
      MESH_MAIN_REMOTE | MESH_MAIN_EVENTS | MESH_TAKES(LIMIT)
          | MESH_TAKES(AFTER),
      mesh_tail_run, "events/stream", mesh_view_event },

    { "agents", "",
      "List the agents, with their breakers, counts and health",
      MESH_MAIN_LIST,
      mesh_remote_list, "agents", mesh_view_agents },

    { "open", "NAME",
      "Force an agent's breaker open, until it is reset",
      MESH_MAIN_ACTION,
      mesh_remote_post, "agents/%/open", mesh_view_agent },

    { "reset", "NAME",
      "Close an agent's breaker",
      MESH_MAIN_ACTION,
      mesh_remote_post, "agents/%/reset", mesh_view_agent },

    { "dead-letters", "",
      "List the dead letters that are not finished",
      MESH_MAIN_LIST | MESH_MAIN_LETTERS,
      mesh_remote_list, "dead-letters", mesh_view_letters },

    { "dead-letter-groups", "",
      "Count dead letters by agent and error",
      MESH_MAIN_REMOTE | MESH_MAIN_LETTERS,
      mesh_remote_get, "dead-letters/groups", mesh_view_groups },

    { "dead-letter", "ID",
      "Show a dead letter, its attempts and its request",
      MESH_MAIN_REMOTE,
      mesh_remote_get, "dead-letters/%", mesh_view_letter_whole },

    { "replay", "ID",
      "Send a dead letter again, and wait for the reply",
      MESH_MAIN_ACTION | MESH_TAKES(FORCE) | MESH_TAKES(WAIT),
      mesh_remote_replay, "dead-letters/%/replay", mesh_view_letter },

    { "replay", "",
      "Queue the dead letters that match a filter, or --all",
      MESH_MAIN_BULK | MESH_TAKES(FORCE),
      mesh_remote_bulk, "dead-letters/replay", mesh_view_tally },

    { "discard", "ID",
      "Give up a dead letter",
      MESH_MAIN_ACTION,
      mesh_remote_post, "dead-letters/%/discard", mesh_view_letter },

    { "discard", "",
      "Give up the dead letters that match a filter, or --all",
      MESH_MAIN_BULK,
      mesh_remote_bulk, "dead-letters/discard", mesh_view_tally },

    { "rerun", "SESSION AGENT",
      "Call an agent again in a session",
      MESH_MAIN_ACTION | MESH_TAKES(FEEDBACK) | MESH_TAKES(INPUT)
          | MESH_TAKES(WAIT),
      mesh_remote_rerun, "sessions/%/agents/%/rerun", mesh_view_rerun },

    { "inbox", "",
      "List what waits for a person, the soonest deadline first",
      MESH_MAIN_LIST | MESH_MAIN_ITEMS | MESH_TAKES(ALL),
      mesh_desk_list, "inbox", mesh_brief_items },

    { "inbox", "ID",
      "Show an item, its handoff and the calls that led to it",
      MESH_MAIN_REMOTE,
      mesh_remote_get, "inbox/%", mesh_brief_package },

    { "approve", "ID",
      "Let an item's call pass, or its session go on",
      MESH_MAIN_DECISION | MESH_TAKES(CORRECTION) | MESH_MAIN_GRANTS,
      mesh_desk_decide, "inbox/%/decision", mesh_brief_item },

    { "reject", "ID",
      "Refuse an item's call",
      MESH_MAIN_DECISION,
      mesh_desk_decide, "inbox/%/decision", mesh_brief_item },

    { "resolve", "ID",
      "Close an item that has been seen to; its call is refused",
      MESH_MAIN_DECISION | MESH_MAIN_GRANTS,
      mesh_desk_decide, "inbox/%/decision", mesh_brief_item },

    { "escalate", "ID",
      "Pass a review on to a manager",
      MESH_MAIN_DECISION,
      mesh_desk_decide, "inbox/%/decision", mesh_brief_item },

    { "answer", "ID TEXT",
      "Answer a question, a handover or an escalation",
      MESH_MAIN_DECISION | MESH_MAIN_GRANTS,
      mesh_desk_answer, "inbox/%/decision", mesh_brief_item },

    { "stats", "",
      "Show how reviews fare, by rule and by week",
      MESH_MAIN_REMOTE | MESH_TAKES(AGENT) | MESH_TAKES(RULE)
          | MESH_TAKES(WEEKS),
      mesh_remote_get, "inbox/stats", mesh_brief_stats },

    { "feedback", "",
      "Print every decision with its handoff, as JSON Lines",
      MESH_MAIN_LIST | MESH_MAIN_ITEMS | MESH_TAKES(RULE),
      mesh_desk_export, "inbox/feedback", NULL }
};
/* clang-format on */


/* The form that takes as many operands as were given, or else the first. */

static const mesh_command_t *
mesh_main_find(const mesh_cli_t *cli)
{
    size_t                i;
    const mesh_command_t *command, *found;

    found = NULL;

    for (i = 0; i < mesh_countof(mesh_main_commands); i++) {
        command = &mesh_main_commands[i];

        if (strcmp(cli->name, command->name) == 0
            && (found == NULL || mesh_args_arity(command) == cli->noperands))
        {
            found = command;
        }
    }

    return found;
}


static void
mesh_main_describe_all(mesh_buf_t *out)
{
    size_t                i;
    const mesh_command_t *command;

    mesh_buf_add_text(out, "Usage: meshctl COMMAND [OPTIONS]\n\nCommands:\n");

    for (i = 0; i < mesh_countof(mesh_main_commands); i++) {
        command = &mesh_main_commands[i];

        mesh_buf_printf(out, "  %s %s\t%s\n", command->name, command->operands,
                        command->summary);
    }

    mesh_buf_add_text(out, "\nOptions:\n");
    mesh_args_describe(out, MESH_MAIN_REMOTE | MESH_MAIN_ALWAYS);
}


static void
mesh_main_describe_form(mesh_buf_t *out, const mesh_command_t *command)
{
    mesh_buf_printf(out, "Usage: meshctl %s %s%s%s\n\n%s.\n", command->name,
                    command->operands, command->operands[0] ? " " : "",
                    command->options ? "[OPTIONS]" : "", command->summary);

    if (command->options) {
        mesh_buf_add_text(out, "\nOptions:\n");
        mesh_args_describe(out, command->options);
    }
}


static void
mesh_main_describe(mesh_buf_t *out, const char *name)
{
    size_t i;

    for (i = 0; i < mesh_countof(mesh_main_commands); i++) {
        if (strcmp(name, mesh_main_commands[i].name) == 0) {
            mesh_buf_add_text(out, out->len ? "\n" : "");
            mesh_main_describe_form(out, &mesh_main_commands[i]);
        }
    }
}


int
main(int argc, char **argv)
{
    mesh_buf_t out = { 0 };
    mesh_cli_t cli = { 0 };

    /* the API speaks UTF-8, and wcwidth() needs to know */
    (void) setlocale(LC_CTYPE, "C.UTF-8");

    if (argc < 1 || !mesh_args_parse(&cli, argv + 1)) {
        return MESH_EXIT_USAGE;
    }

    if (cli.name != NULL) {
        cli.command = mesh_main_find(&cli);

        if (cli.command == NULL) {
            mesh_term_error("there is no command \"%s\"; see "
                            "\"meshctl --help\"",
                            cli.name);
            return MESH_EXIT_USAGE;
        }
    }

    if (cli.options[MESH_OPTION_VERSION] != NULL) {
        mesh_buf_add_text(&out, "meshctl " MESH_VERSION "\n");

    } else if (cli.command == NULL) {
        mesh_main_describe_all(&out);

        if (cli.options[MESH_OPTION_HELP] == NULL) {
            (void) mesh_term_flush(&out, stderr);
            return MESH_EXIT_USAGE;
        }

    } else if (cli.options[MESH_OPTION_HELP] != NULL) {
        mesh_main_describe(&out, cli.command->name);

    } else if (mesh_args_check(&cli)) {
        return (int) cli.command->run(&cli);

    } else {
        return MESH_EXIT_USAGE;
    }

    return mesh_term_flush(&out, stdout) ? MESH_EXIT_OK : MESH_EXIT_FAILED;
}
