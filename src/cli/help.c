#include "cli/args.h"
#include "cli/command.h"
#include "cli/help.h"
#include "cli/term.h"


static void
mesh_help_options(mesh_buf_t *out, uint64_t options)
{
    size_t               id;
    const mesh_option_t *option;

    mesh_buf_add_text(out, options ? "\nOptions:\n" : "");

    for (id = 0; id < MESH_NOPTIONS; id++) {
        option = &mesh_args_options[id];

        if (options >> id & 1) {
            mesh_buf_printf(out, "  %s %s\t%s\n", option->name,
                            option->value ? option->value : "", option->help);
        }
    }
}


static void
mesh_help_list(mesh_buf_t *out)
{
    const mesh_command_t *form;

    mesh_buf_add_text(out, "Usage: meshctl COMMAND [OPTIONS]\n\nCommands:\n");

    for (form = mesh_command_table; form->name != NULL; form++) {
        mesh_buf_printf(out, "  %s %s\t%s\n", form->name, form->operands,
                        form->summary);
    }

    mesh_help_options(out, MESH_COMMAND_REMOTE | MESH_COMMAND_ALWAYS);
}


static void
mesh_help_form(mesh_buf_t *out, const mesh_command_t *form)
{
    mesh_buf_printf(out, "Usage: meshctl %s%s%s%s\n\n%s.\n", form->name,
                    form->operands[0] ? " " : "", form->operands,
                    form->options ? " [OPTIONS]" : "", form->summary);

    mesh_help_options(out, form->options);

    mesh_buf_printf(out, "\nExample:\n  meshctl %s%s%s\n", form->name,
                    form->example[0] ? " " : "", form->example);
}


bool
mesh_help_print(const mesh_command_t *command, FILE *file)
{
    mesh_buf_t            out = { 0 };
    const mesh_command_t *form;

    if (command == NULL) {
        mesh_help_list(&out);

        return mesh_term_flush(&out, file);
    }

    for (form = command; form < mesh_command_next(command); form++) {
        mesh_buf_add_text(&out, form != command ? "\n" : "");
        mesh_help_form(&out, form);
    }

    return mesh_term_flush(&out, file);
}


mesh_exit_t
mesh_help_run(const mesh_cli_t *cli)
{
    const mesh_command_t *command;

    command = cli->noperands ? mesh_command_find(cli->operands[0]) : NULL;

    if (cli->noperands && command == NULL) {
        return MESH_EXIT_USAGE;
    }

    return mesh_help_print(command, stdout) ? MESH_EXIT_OK : MESH_EXIT_FAILED;
}
