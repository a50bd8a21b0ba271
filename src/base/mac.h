/*
 * HMAC-SHA256 and SHA-256, on libcrypto's SHA-256 state.  A key is hashed once,
 * so that signing neither allocates nor pays for the key again.
 */

#ifndef MESH_BASE_MAC_H
#define MESH_BASE_MAC_H


#include <openssl/sha.h>

#include "base/str.h"


#define MESH_MAC_LEN 32


typedef struct {
    SHA256_CTX inner;
    SHA256_CTX outer;
} mesh_mac_key_t;


void mesh_mac_init(mesh_mac_key_t *key, mesh_str_t secret);

/* A key for one purpose: what it signs means nothing under any other. */
void mesh_mac_derive(mesh_mac_key_t *key, mesh_str_t secret,
                     const char *purpose);

/* Signs the parts as one message. */
void mesh_mac_sign(const mesh_mac_key_t *key, const mesh_str_t *parts, size_t n,
                   uint8_t mac[MESH_MAC_LEN]);

/* The first "len" bytes, at most MESH_MAC_LEN, of SHA-256(salt, text). */
void mesh_mac_digest(mesh_str_t salt, mesh_str_t text, void *out, size_t len);

/* In constant time. */
bool mesh_mac_equal(const void *a, const void *b, size_t len);


#endif /* MESH_BASE_MAC_H */
