/*
 * The request that a command line makes of the admin API: its route, its body
 * and the pages of its reply.  Every function says what went wrong before it
 * fails, and the JSON that it returns is new.
 */

#ifndef MESH_CLI_EXCHANGE_H
#define MESH_CLI_EXCHANGE_H


#include "cli/client.h"


typedef struct {
    const mesh_cli_t *cli;
    mesh_client_t     client;
    mesh_buf_t        route; /* with its query */
    mesh_buf_t        body;
    json_t *missing; /* the gateways that any page lacked; NULL if unmerged */
} mesh_exchange_t;


/* It is to be closed even if this fails. */
mesh_exit_t mesh_exchange_open(mesh_exchange_t  *exchange,
                               const mesh_cli_t *cli);

/* Adds a parameter to the route. */
void mesh_exchange_add(mesh_exchange_t *exchange, const char *name,
                       const char *value);

json_t *mesh_exchange_get(mesh_exchange_t *exchange);
json_t *mesh_exchange_post(mesh_exchange_t *exchange);

/* GETs another route than the command's. */
json_t *mesh_exchange_route(mesh_exchange_t *exchange, const char *route);

/* Follows the cursors from --after, and joins up to "limit" items in a list. */
json_t *mesh_exchange_list(mesh_exchange_t *exchange, size_t limit);

/* Gets a page of JSON Lines, as mesh_client_lines() does. */
bool mesh_exchange_lines(mesh_exchange_t *exchange, size_t limit,
                         const char *after);

void mesh_exchange_close(mesh_exchange_t *exchange);


#endif /* MESH_CLI_EXCHANGE_H */
