/*
 * A ticket: the secret by which a caller knows its item in the inbox, or its
 * run.  It is signed, so the store need not hold it.
 */

#ifndef MESH_WIRE_TICKET_H
#define MESH_WIRE_TICKET_H


#include "wire/context.h"


#define MESH_TICKET_LEN 40

#define MESH_TICKET_RUN     "run-"
#define MESH_TICKET_RUN_LEN (sizeof(MESH_TICKET_RUN) - 1 + MESH_TICKET_LEN)


/* "call" is the one that made the item.  It writes MESH_TICKET_LEN bytes. */
void mesh_ticket_write(const mesh_keyring_t *keyring, uint32_t item,
                       uint64_t call, char *out);

/* The item that it claims to be for; 0 if it is malformed. */
uint32_t mesh_ticket_item(mesh_str_t ticket);

/* Takes the same time wherever a forged one differs. */
bool mesh_ticket_is_genuine(const mesh_keyring_t *keyring, mesh_str_t ticket,
                            uint64_t call);

/* The same three for a run's, which has MESH_TICKET_RUN_LEN bytes. */
void     mesh_ticket_write_run(const mesh_keyring_t *keyring, uint32_t run,
                               uint64_t call, char *out);
uint32_t mesh_ticket_run(mesh_str_t ticket);
bool     mesh_ticket_opens_run(const mesh_keyring_t *keyring, mesh_str_t ticket,
                               uint64_t call);

/* Whether it has the form of either kind. */
bool mesh_ticket_resembles(mesh_str_t word);


#endif /* MESH_WIRE_TICKET_H */
