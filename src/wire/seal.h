/*
 * Sealing bytes under the mesh secret, with libcrypto's AES-256-GCM.  Any
 * thread may do it.  Both functions append to "out", and return false if they
 * cannot.
 */

#ifndef MESH_WIRE_SEAL_H
#define MESH_WIRE_SEAL_H


#include "base/buf.h"
#include "wire/context.h"


/* Seals the parts as one text, under the first key. */
bool mesh_seal_close(const mesh_keyring_t *keyring, const mesh_str_t *parts,
                     size_t n, mesh_buf_t *out);

/* Tries every key. */
bool mesh_seal_open(const mesh_keyring_t *keyring, mesh_str_t sealed,
                    mesh_buf_t *out);


#endif /* MESH_WIRE_SEAL_H */
