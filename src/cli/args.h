/*
 * The command line.  Options may stand anywhere, as "--name VALUE" or
 * "--name=VALUE", up to a "--".  But for "-h" and "-o", a word with one dash
 * is an operand, as a condition may well start with a minus.
 */

#ifndef MESH_CLI_ARGS_H
#define MESH_CLI_ARGS_H


#include "cli/cli.h"


/* Where an option's value goes. */
typedef enum {
    MESH_ARGS_LOCAL = 0,
    MESH_ARGS_QUERY,
    MESH_ARGS_BODY
} mesh_args_place_t;

typedef struct {
    const char       *name;
    const char       *value; /* its name in the help; NULL for a flag */
    const char       *help;
    mesh_args_place_t place;
    const char       *field; /* its name in the API */
    uint64_t          max;   /* if the value is a whole number */
} mesh_option_t;


extern const mesh_option_t mesh_args_options[MESH_NOPTIONS];


/* Both say what is wrong before they return false. */
bool mesh_args_parse(mesh_cli_t *cli, char **argv);
bool mesh_args_check(const mesh_cli_t *cli);

/* What follows the dash in its short form; NULL if it has none. */
const char *mesh_args_letter(size_t id);

/* The value of an option that has a "max". */
uint64_t mesh_args_number(const mesh_cli_t *cli, mesh_option_id_t id,
                          uint64_t otherwise);


#endif /* MESH_CLI_ARGS_H */
