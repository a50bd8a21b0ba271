/*
 * A2A agent cards: their interfaces are made to lead through the gateway, and
 * every other byte stays as the agent wrote it.
 */

#ifndef MESH_WIRE_CARD_H
#define MESH_WIRE_CARD_H


#include "base/buf.h"


#define MESH_CARD_MAX        ((size_t) 1024 * 1024)
#define MESH_CARD_URL_MAX    2048
#define MESH_CARD_INTERFACES 64 /* in one list */


/* Where an agent's root lies on each side.  No path ends in a slash. */
typedef struct {
    mesh_str_t origin; /* the gateway's: "https://host:port" */
    mesh_str_t outer;  /* the path that clients use */
    mesh_str_t inner;  /* the path that the agent is sent for it */
    bool       slash;  /* the root itself is reached only with one */
} mesh_card_map_t;

typedef enum {
    MESH_CARD_SAME = 0, /* the reply may go out as it is */
    MESH_CARD_REWRITTEN,
    MESH_CARD_UNFIT
} mesh_card_rc_t;


/* Whether a path ends in a card's name, as loosely as any router takes it. */
bool mesh_card_map_is_card(mesh_str_t path);

/*
 * Fills in all but the origin, from the path that a client "asked" for, the one
 * that was "sent" to the agent, and that of the location, if it has one.
 */
void mesh_card_map_paths(mesh_card_map_t *map, mesh_str_t asked,
                         mesh_str_t sent, mesh_str_t location);

/* False unless it is an http or https URL with a plain host and path only. */
bool mesh_card_map_split(mesh_str_t url, mesh_str_t *origin, mesh_str_t *path);

/* Appends the public form of an interface's URL; false if it has none. */
bool mesh_card_map_url(const mesh_card_map_t *map, mesh_str_t url,
                       mesh_buf_t *out);

/*
 * A "wrapped" card is the result of a JSON-RPC reply.  "out" is of use only if
 * it is rewritten, and "fault", a phrase, only if it is unfit.
 */
mesh_card_rc_t mesh_card_rewrite(const mesh_card_map_t *map, mesh_str_t reply,
                                 bool wrapped, mesh_buf_t *out,
                                 const char **fault);


#endif /* MESH_WIRE_CARD_H */
