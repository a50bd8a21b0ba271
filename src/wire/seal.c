#include <limits.h>

#include <openssl/evp.h>
#include <openssl/rand.h>

#include "wire/seal.h"


/* A sealed text is a head, the ciphertext, and a tag that covers both. */

#define MESH_SEAL_VERSION 1
#define MESH_SEAL_TAG     16


typedef struct {
    uint8_t version;
    uint8_t nonce[12];
} mesh_seal_head_t;


/* Encrypts "text" in place and sets "tag", or decrypts it and checks that. */

static bool
mesh_seal_crypt(const mesh_mac_key_t *master, const mesh_seal_head_t *head,
                uint8_t *text, size_t len, uint8_t *tag, bool encrypt)
{
    /* no context starts so, and thus no signature of one is this key */
    static const mesh_str_t label = MESH_STR("ngx_mesh seal");

    int             n;
    bool            ok;
    uint8_t         key[MESH_MAC_LEN];
    EVP_CIPHER_CTX *ctx;

    ctx = len <= INT_MAX ? EVP_CIPHER_CTX_new() : NULL;
    if (ctx == NULL) {
        return false;
    }

    mesh_mac_sign(master, &label, 1, key);

    ok = EVP_CipherInit_ex(ctx, EVP_aes_256_gcm(), NULL, key, head->nonce,
                           encrypt)
             == 1
         && EVP_CipherUpdate(ctx, NULL, &n, &head->version, 1) == 1
         && EVP_CipherUpdate(ctx, text, &n, text, (int) len) == 1;

    if (ok && !encrypt) {
        ok = EVP_CIPHER_CTX_ctrl(ctx, EVP_CTRL_GCM_SET_TAG, MESH_SEAL_TAG, tag)
             == 1;
    }

    ok = ok && EVP_CipherFinal_ex(ctx, text + len, &n) == 1;

    if (ok && encrypt) {
        ok = EVP_CIPHER_CTX_ctrl(ctx, EVP_CTRL_GCM_GET_TAG, MESH_SEAL_TAG, tag)
             == 1;
    }

    OPENSSL_cleanse(key, sizeof(key));
    EVP_CIPHER_CTX_free(ctx);

    return ok;
}


static void
mesh_seal_retract(mesh_buf_t *out, size_t start)
{
    if (out->len > start) {
        OPENSSL_cleanse(out->data + start, out->len - start);
        out->len = start;
    }
}


bool
mesh_seal_close(const mesh_keyring_t *keyring, const mesh_str_t *parts,
                size_t n, mesh_buf_t *out)
{
    size_t           i, start, len;
    uint8_t         *text;
    mesh_seal_head_t head = { .version = MESH_SEAL_VERSION };

    if (keyring->nkeys == 0 || RAND_bytes(head.nonce, sizeof(head.nonce)) != 1)
    {
        return false;
    }

    start = out->len;
    mesh_buf_add(out, &head, sizeof(head));

    for (i = 0, len = 0; i < n; len += parts[i++].len) {
        mesh_buf_add_str(out, parts[i]);
    }

    mesh_buf_add(out, (uint8_t[MESH_SEAL_TAG]){ 0 }, MESH_SEAL_TAG);

    if (!out->failed) {
        text = (uint8_t *) out->data + start + sizeof(head);

        if (mesh_seal_crypt(keyring->keys, &head, text, len, text + len, true))
        {
            return true;
        }
    }

    mesh_seal_retract(out, start);

    return false;
}


bool
mesh_seal_open(const mesh_keyring_t *keyring, mesh_str_t sealed,
               mesh_buf_t *out)
{
    size_t           i, start, len;
    uint8_t          tag[MESH_SEAL_TAG], none;
    mesh_seal_head_t head;

    if (sealed.len < sizeof(head) + sizeof(tag)
        || sealed.data[0] != MESH_SEAL_VERSION)
    {
        return false;
    }

    start = out->len;
    len = sealed.len - sizeof(head) - sizeof(tag);

    memcpy(&head, sealed.data, sizeof(head));
    memcpy(tag, sealed.data + sizeof(head) + len, sizeof(tag));

    for (i = 0; i < keyring->nkeys; i++) {
        mesh_buf_add(out, sealed.data + sizeof(head), len);

        if (!out->failed
            && mesh_seal_crypt(&keyring->keys[i], &head,
                               len ? (uint8_t *) out->data + start : &none, len,
                               tag, false))
        {
            return true;
        }

        mesh_seal_retract(out, start);
    }

    return false;
}
