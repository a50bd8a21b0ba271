#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "base/encode.h"
#include "wire/webhook.h"


#define MESH_WEBHOOK_KEY_MIN 24
#define MESH_WEBHOOK_KEY_MAX 64


bool
mesh_webhook_read_key(mesh_str_t secret, mesh_mac_key_t *key)
{
    char   raw[MESH_WEBHOOK_KEY_MAX];
    char   text[mesh_encode_base64_len(MESH_WEBHOOK_KEY_MAX)];
    size_t i, len;

    if (mesh_str_starts(secret, mesh_str("whsec_"))) {
        (void) mesh_str_cut(&secret, '_');
    }

    while (secret.len && secret.data[secret.len - 1] == '=') {
        secret.len--;
    }

    if (secret.len > sizeof(text)) {
        return false;
    }

    /* the two alphabets of base64 differ in two digits */

    for (i = 0; i < secret.len; i++) {
        text[i] = secret.data[i];

        if (text[i] == '+' || text[i] == '/') {
            text[i] = text[i] == '+' ? '-' : '_';
        }
    }

    len = mesh_encode_read_base64((mesh_str_t){ secret.len, text }, raw,
                                  sizeof(raw));

    mesh_mac_init(key, (mesh_str_t){ len, raw });

    OPENSSL_cleanse(raw, sizeof(raw));
    OPENSSL_cleanse(text, sizeof(text));

    return len >= MESH_WEBHOOK_KEY_MIN;
}


void
mesh_webhook_sign(const mesh_mac_key_t *key, mesh_str_t id,
                  mesh_str_t timestamp, mesh_str_t body,
                  char out[MESH_WEBHOOK_SIGNATURE_LEN + 1])
{
    uint8_t    mac[MESH_MAC_LEN];
    mesh_str_t parts[] = { id, MESH_STR("."), timestamp, MESH_STR("."), body };

    mesh_mac_sign(key, parts, mesh_countof(parts), mac);

    (void) EVP_EncodeBlock((uint8_t *) stpcpy(out, "v1,"), mac, sizeof(mac));
}
