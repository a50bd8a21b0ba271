/*
 * Standard Webhooks signatures.
 */

#ifndef MESH_WIRE_WEBHOOK_H
#define MESH_WIRE_WEBHOOK_H


#include "base/mac.h"


#define MESH_WEBHOOK_SIGNATURE_LEN (sizeof("v1,") - 1 + 44)


/* Reads a secret: "whsec_", which is optional, and base64 of 24 to 64 bytes. */
bool mesh_webhook_read_key(mesh_str_t secret, mesh_mac_key_t *key);

/* Writes the value of webhook-signature, and a NUL. */
void mesh_webhook_sign(const mesh_mac_key_t *key, mesh_str_t id,
                       mesh_str_t timestamp, mesh_str_t body,
                       char out[MESH_WEBHOOK_SIGNATURE_LEN + 1]);


#endif /* MESH_WIRE_WEBHOOK_H */
