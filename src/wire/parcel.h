/*
 * A parcel: a request as the store keeps it, to be sent again.  No rule can
 * tell every credential by its name, so the whole of its query and its headers
 * is sealed, and only what is known to be harmless is also kept in the open.
 */

#ifndef MESH_WIRE_PARCEL_H
#define MESH_WIRE_PARCEL_H


#include "wire/seal.h"


#define MESH_PARCEL_DIGEST 32


/* The Idempotency-Key that a caller sent, as the gateway files it. */
typedef struct {
    uint8_t scope[MESH_PARCEL_DIGEST];   /* of the caller, agent and key */
    uint8_t request[MESH_PARCEL_DIGEST]; /* of the method, URL and body */
} mesh_claim_t;

typedef struct {
    mesh_str_t method;
    mesh_str_t target;  /* as in a request line; without its query once read */
    mesh_str_t headers; /* "Name: value" and CRLF, for each */
    mesh_str_t body;
    mesh_str_t server; /* the name of the server block that took it */
    mesh_str_t key;    /* the Idempotency-Key that the agent was sent */
    mesh_str_t claim;  /* a mesh_claim_t if the key is the caller's; or empty */
    uint64_t   creator; /* of its session */
    bool       whole;   /* else its body could not be kept */

    mesh_str_t sealed; /* set by reading */
} mesh_parcel_t;


bool mesh_parcel_pack(const mesh_parcel_t  *parcel,
                      const mesh_keyring_t *keyring, mesh_buf_t *out);

/*
 * Its texts point into "packed".  The value of each header that is not known to
 * be harmless reads "[sealed]".  Returns false if the bytes are damaged.
 */
bool mesh_parcel_read(mesh_parcel_t *parcel, mesh_str_t packed);

/*
 * Restores the target and the headers of one that was read, into "memory",
 * which must not hold the packed bytes.
 */
bool mesh_parcel_unseal(mesh_parcel_t *parcel, const mesh_keyring_t *keyring,
                        mesh_buf_t *memory);


#endif /* MESH_WIRE_PARCEL_H */
