#include "cli/args.h"
#include "cli/command.h"
#include "cli/term.h"


/* clang-format off */
const mesh_option_t mesh_args_options[MESH_NOPTIONS] = {

    [MESH_OPTION_STATE] = { "--state", "STATE",
        "only those in this state",
        MESH_ARGS_QUERY, "state", 0 },

    [MESH_OPTION_KIND] = { "--kind", "KIND",
        "only items or runs of this kind: pause, entry, ...",
        MESH_ARGS_QUERY, "kind", 0 },

    [MESH_OPTION_PRIORITY] = { "--priority", "P",
        "only P1, P2 or P3",
        MESH_ARGS_QUERY, "priority", 0 },

    [MESH_OPTION_SKILL] = { "--skill", "SKILL",
        "only those that need this skill",
        MESH_ARGS_QUERY, "skill", 0 },

    [MESH_OPTION_ASSIGNEE] = { "--assignee", "NAME",
        "only those given to this human agent",
        MESH_ARGS_QUERY, "assignee", 0 },

    [MESH_OPTION_RULE] = { "--rule", "NAME",
        "only those of this rule",
        MESH_ARGS_QUERY, "rule", 0 },

    [MESH_OPTION_CAUSE] = { "--cause", "CODE",
        "only those halted for this cause",
        MESH_ARGS_QUERY, "cause", 0 },

    [MESH_OPTION_SESSION] = { "--session", "ID",
        "only this session's",
        MESH_ARGS_QUERY, "session", 0 },

    [MESH_OPTION_CORRELATION_ID] = { "--correlation-id", "ID",
        "only those with this correlation id",
        MESH_ARGS_QUERY, "correlation_id", 0 },

    [MESH_OPTION_CALLER] = { "--caller", "NAME",
        "only the routes from this agent",
        MESH_ARGS_QUERY, "caller", 0 },

    [MESH_OPTION_AGENT] = { "--agent", "NAME",
        "only this agent's",
        MESH_ARGS_QUERY, "agent", 0 },

    [MESH_OPTION_TYPE] = { "--type", "TYPE",
        "only this type, or a family: 'manager.*'",
        MESH_ARGS_QUERY, "type", 0 },

    [MESH_OPTION_CODE] = { "--code", "CODE",
        "only those whose last error is this",
        MESH_ARGS_QUERY, "code", 0 },

    [MESH_OPTION_OUTCOME] = { "--outcome", "OUTCOME",
        "only failed, unknown or degraded ones",
        MESH_ARGS_QUERY, "outcome", 0 },

    [MESH_OPTION_SINCE] = { "--since", "WHEN",
        "from an RFC 3339 time, or this long ago: 10m",
        MESH_ARGS_QUERY, "since", 0 },

    [MESH_OPTION_WEEKS] = { "--weeks", "N",
        "this week and those before it (default 12, at most 53)",
        MESH_ARGS_QUERY, "weeks", 0 },

    [MESH_OPTION_ALL] = { "--all", NULL,
        "every one, if no filter is given; decided items too",
        MESH_ARGS_BODY, "all", 0 },

    [MESH_OPTION_LIMIT] = { "--limit", "N",
        "at most this many (of a list, 1000 by default)",
        MESH_ARGS_LOCAL, NULL, 100000 },

    [MESH_OPTION_AFTER] = { "--after", "CURSOR",
        "go on from where an earlier list ended",
        MESH_ARGS_LOCAL, NULL, 0 },

    [MESH_OPTION_ORDER] = { "--order", "asc|desc",
        "oldest first (the default), or newest first",
        MESH_ARGS_QUERY, "order", 0 },

    [MESH_OPTION_REASON] = { "--reason", "TEXT",
        "why, for the audit trail",
        MESH_ARGS_BODY, "reason", 0 },

    [MESH_OPTION_MESSAGE] = { "--message", "TEXT",
        "why, for the caller and the record",
        MESH_ARGS_BODY, "message", 0 },

    [MESH_OPTION_CORRECTION] = { "--correction", "JSON",
        "the whole new handoff; @FILE, or - for stdin",
        MESH_ARGS_BODY, "correction", 0 },

    [MESH_OPTION_DATA] = { "--data", "JSON",
        "goes with the decision; @FILE, or - for stdin",
        MESH_ARGS_BODY, "data", 0 },

    [MESH_OPTION_HOPS] = { "--hops", "N",
        "grant this many more hops",
        MESH_ARGS_BODY, "hops", UINT32_MAX },

    [MESH_OPTION_CALLS] = { "--calls", "N",
        "grant this many more calls",
        MESH_ARGS_BODY, "calls", UINT32_MAX },

    [MESH_OPTION_TOKENS] = { "--tokens", "N",
        "grant this many more tokens",
        MESH_ARGS_BODY, "tokens", UINT32_MAX },

    [MESH_OPTION_FORCE] = { "--force", NULL,
        "even if an agent may have acted on the call",
        MESH_ARGS_BODY, "force", 0 },

    [MESH_OPTION_FEEDBACK] = { "--feedback", "TEXT",
        "text or JSON, added to the input as _rerun_context",
        MESH_ARGS_BODY, "feedback", 0 },

    [MESH_OPTION_INPUT] = { "--input", "JSON",
        "in place of the kept input; @FILE, or - for stdin",
        MESH_ARGS_BODY, "new_input", 0 },

    [MESH_OPTION_WAIT] = { "--wait", "TIME",
        "wait this long for its end (default 10s, at most 60s)",
        MESH_ARGS_BODY, "wait", 0 },

    [MESH_OPTION_OUTPUT] = { "--output", "FILE",
        "write to this new file, not to stdout; or -o FILE",
        MESH_ARGS_LOCAL, NULL, 0 },

    [MESH_OPTION_OVERWRITE] = { "--overwrite", NULL,
        "even if that file exists",
        MESH_ARGS_LOCAL, NULL, 0 },

    [MESH_OPTION_FORMAT] = { "--format", "mermaid|dot",
        "the drawing's language (default mermaid)",
        MESH_ARGS_LOCAL, NULL, 0 },

    [MESH_OPTION_POLICY] = { "--policy", "FILE",
        "use this mesh file, and no gateway",
        MESH_ARGS_LOCAL, NULL, 0 },

    [MESH_OPTION_STORE] = { "--store", "DIR",
        "the folder that mesh_store names",
        MESH_ARGS_LOCAL, NULL, 0 },

    [MESH_OPTION_URL] = { "--url", "URL",
        "the mesh_admin location (default: $MESH_URL)",
        MESH_ARGS_LOCAL, NULL, 0 },

    [MESH_OPTION_GATEWAY] = { "--gateway", "NAME",
        "in a cluster, ask this one gateway alone; not for tail",
        MESH_ARGS_LOCAL, NULL, 0 },

    [MESH_OPTION_TOKEN_FILE] = { "--token-file", "FILE",
        "read the token from here (default: $MESH_TOKEN)",
        MESH_ARGS_LOCAL, NULL, 0 },

    [MESH_OPTION_CACERT] = { "--cacert", "FILE",
        "trust these certificates for https",
        MESH_ARGS_LOCAL, NULL, 0 },

    [MESH_OPTION_TIMEOUT] = { "--timeout", "TIME",
        "give up on a request after this long (default 30s)",
        MESH_ARGS_LOCAL, NULL, 0 },

    [MESH_OPTION_JSON] = { "--json", NULL,
        "print the API's JSON instead of a table",
        MESH_ARGS_LOCAL, NULL, 0 },

    [MESH_OPTION_HELP] = { "--help", NULL,
        "print help, for meshctl or for one command",
        MESH_ARGS_LOCAL, NULL, 0 },

    [MESH_OPTION_VERSION] = { "--version", NULL,
        "print the version",
        MESH_ARGS_LOCAL, NULL, 0 }
};
/* clang-format on */


/* Returns how many words the option takes up, or 0 if it is wrong. */

static size_t
mesh_args_read_option(mesh_cli_t *cli, const char *word, const char *next)
{
    size_t               id;
    mesh_str_t           name;
    const char          *equals;
    const mesh_option_t *option;

    equals = strchr(word, '=');
    name = (mesh_str_t){ strcspn(word, "="), word };

    for (id = 0; id < MESH_NOPTIONS; id++) {
        if (mesh_str_is(name, mesh_args_options[id].name)) {
            break;
        }
    }

    /* the value may be a secret, so only the name is quoted */

    if (id == MESH_NOPTIONS) {
        mesh_term_error("there is no option %.*s; see \"meshctl --help\"",
                        MESH_FMT(name));
        return 0;
    }

    option = &mesh_args_options[id];

    if (cli->options[id] != NULL) {
        mesh_term_error("%s is given twice", option->name);
        return 0;
    }

    if (option->value == NULL) {
        if (equals != NULL) {
            mesh_term_error("%s takes no value", option->name);
            return 0;
        }

        cli->options[id] = "";
        return 1;
    }

    cli->options[id] = equals != NULL ? equals + 1 : next;

    /* an unset shell variable must not turn a filter off */

    if (cli->options[id] == NULL || cli->options[id][0] == '\0') {
        mesh_term_error("%s needs a value", option->name);
        return 0;
    }

    return equals != NULL ? 1 : 2;
}


static void
mesh_args_read_word(mesh_cli_t *cli, const char *word)
{
    if (cli->name == NULL) {
        cli->name = word;
        return;
    }

    if (cli->noperands < MESH_CLI_MAX_OPERANDS) {
        cli->operands[cli->noperands] = word;
    }

    cli->noperands++;
}


const char *
mesh_args_letter(size_t id)
{
    return id == MESH_OPTION_OUTPUT ? "o" : NULL;
}


/* To a command that has no such option, "-o" is an operand. */

static const char *
mesh_args_spell_out(const mesh_cli_t *cli, const char *word)
{
    size_t                id;
    uint64_t              options;
    const char           *letter;
    const mesh_command_t *command;

    if (strcmp(word, "-h") == 0) {
        return "--help";
    }

    command = cli->name != NULL ? mesh_command_lookup(cli->name) : NULL;
    options = command != NULL ? mesh_command_options(command) : UINT64_MAX;

    for (id = 0; id < MESH_NOPTIONS && word[0] == '-'; id++) {
        letter = mesh_args_letter(id);

        if (letter && strcmp(word + 1, letter) == 0 && (options >> id & 1)) {
            return mesh_args_options[id].name;
        }
    }

    return word;
}


bool
mesh_args_parse(mesh_cli_t *cli, char **argv)
{
    bool        options;
    size_t      n;
    const char *word;

    options = true;

    for (/* void */; *argv != NULL; argv += n) {
        word = options ? mesh_args_spell_out(cli, *argv) : *argv;
        n = 1;

        if (!options || strncmp(word, "--", 2) != 0) {
            mesh_args_read_word(cli, word);

        } else if (word[2] == '\0') {
            options = false;

        } else {
            n = mesh_args_read_option(cli, word, argv[1]);

            if (n == 0) {
                return false;
            }
        }
    }

    return true;
}


static bool
mesh_args_check_option(const mesh_cli_t *cli, size_t id)
{
    uint64_t             n;
    const mesh_option_t *option;

    option = &mesh_args_options[id];

    if (!(cli->command->options >> id & 1)) {
        mesh_term_error("%s%s%s takes no %s; see \"meshctl %s --help\"",
                        cli->name, cli->command->operands[0] ? " " : "",
                        cli->command->operands, option->name, cli->name);
        return false;
    }

    if (option->max
        && (!mesh_str_to_uint(mesh_str(cli->options[id]), &n)
            || n > option->max))
    {
        mesh_term_error("%s takes a whole number up to %llu, not \"%s\"",
                        option->name, (unsigned long long) option->max,
                        cli->options[id]);
        return false;
    }

    return true;
}


bool
mesh_args_check(const mesh_cli_t *cli)
{
    size_t id, n;

    for (id = 0; id < MESH_NOPTIONS; id++) {
        if (cli->options[id] != NULL && !mesh_args_check_option(cli, id)) {
            return false;
        }
    }

    if (cli->options[MESH_OPTION_POLICY] && cli->options[MESH_OPTION_URL]) {
        mesh_term_error("give --policy or --url, not both");
        return false;
    }

    if (cli->options[MESH_OPTION_POLICY] && cli->options[MESH_OPTION_GATEWAY]) {
        mesh_term_error("give --policy or --gateway, not both");
        return false;
    }

    n = mesh_command_arity(cli->command);

    if (cli->noperands != n) {
        mesh_term_error("too %s arguments; usage: meshctl %s%s%s",
                        cli->noperands < n ? "few" : "many", cli->name,
                        n ? " " : "", cli->command->operands);
        return false;
    }

    return true;
}


uint64_t
mesh_args_number(const mesh_cli_t *cli, mesh_option_id_t id, uint64_t otherwise)
{
    uint64_t n;

    if (cli->options[id] != NULL
        && mesh_str_to_uint(mesh_str(cli->options[id]), &n))
    {
        return n;
    }

    return otherwise;
}
