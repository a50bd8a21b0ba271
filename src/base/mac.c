/* The EVP calls that replace SHA256_CTX allocate whenever state is copied. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include <openssl/crypto.h>

#include "base/mac.h"


static void
mesh_mac_absorb(SHA256_CTX *ctx, const uint8_t *key, uint8_t pad)
{
    size_t  i;
    uint8_t block[SHA256_CBLOCK];

    for (i = 0; i < sizeof(block); i++) {
        block[i] = key[i] ^ pad;
    }

    SHA256_Init(ctx);
    SHA256_Update(ctx, block, sizeof(block));

    OPENSSL_cleanse(block, sizeof(block));
}


void
mesh_mac_init(mesh_mac_key_t *key, mesh_str_t secret)
{
    uint8_t block[SHA256_CBLOCK] = { 0 };

    if (secret.len > sizeof(block)) {
        mesh_mac_digest(mesh_str(""), secret, block, MESH_MAC_LEN);

    } else if (secret.len) {
        memcpy(block, secret.data, secret.len);
    }

    /* RFC 2104's ipad and opad */
    mesh_mac_absorb(&key->inner, block, 0x36);
    mesh_mac_absorb(&key->outer, block, 0x5c);

    OPENSSL_cleanse(block, sizeof(block));
}


void
mesh_mac_derive(mesh_mac_key_t *key, mesh_str_t secret, const char *purpose)
{
    uint8_t    derived[MESH_MAC_LEN];
    mesh_str_t label;

    label = mesh_str(purpose);

    mesh_mac_init(key, secret);
    mesh_mac_sign(key, &label, 1, derived);
    mesh_mac_init(key, (mesh_str_t){ sizeof(derived), (char *) derived });

    OPENSSL_cleanse(derived, sizeof(derived));
}


void
mesh_mac_sign(const mesh_mac_key_t *key, const mesh_str_t *parts, size_t n,
              uint8_t mac[MESH_MAC_LEN])
{
    size_t     i;
    SHA256_CTX ctx;

    ctx = key->inner;

    for (i = 0; i < n; i++) {
        SHA256_Update(&ctx, parts[i].data, parts[i].len);
    }

    SHA256_Final(mac, &ctx);

    ctx = key->outer;

    SHA256_Update(&ctx, mac, MESH_MAC_LEN);
    SHA256_Final(mac, &ctx);
}


void
mesh_mac_digest(mesh_str_t salt, mesh_str_t text, void *out, size_t len)
{
    uint8_t    digest[MESH_MAC_LEN];
    SHA256_CTX ctx;

    SHA256_Init(&ctx);
    SHA256_Update(&ctx, salt.data, salt.len);
    SHA256_Update(&ctx, text.data, text.len);
    SHA256_Final(digest, &ctx);

    memcpy(out, digest, mesh_min(len, sizeof(digest)));
}


bool
mesh_mac_equal(const void *a, const void *b, size_t len)
{
    return CRYPTO_memcmp(a, b, len) == 0;
}
