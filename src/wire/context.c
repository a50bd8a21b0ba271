#include <endian.h>

#include "wire/context.h"


#define MESH_CONTEXT_VERSION 1
#define MESH_CONTEXT_MAC_LEN 16
#define MESH_CONTEXT_TEXTS   3


/* Little-endian.  The texts follow it, and the MAC of all that comes last. */

typedef struct __attribute__((packed)) {
    uint8_t      version;
    uint64_t     generation;
    uint64_t     call;
    uint32_t     slot;
    uint32_t     turn;
    uint32_t     depth;
    uint64_t     issued;
    mesh_trace_t trace;
    uint8_t      lengths[MESH_CONTEXT_TEXTS];
} mesh_context_head_t;


_Static_assert(sizeof(mesh_context_head_t) + MESH_CONTEXT_MAC_LEN
                       + (size_t) MESH_CONTEXT_TEXTS * MESH_CONTEXT_ID_MAX
                   <= MESH_CONTEXT_MAX,
               "the longest context fits");


size_t
mesh_context_len(const mesh_context_t *context)
{
    return mesh_encode_base64_len(
        sizeof(mesh_context_head_t) + context->agent.len + context->session.len
        + context->correlation.len + MESH_CONTEXT_MAC_LEN);
}


bool
mesh_context_seal(const mesh_context_t *context, const mesh_keyring_t *keyring,
                  char *token)
{
    char       raw[MESH_CONTEXT_MAX];
    uint8_t    mac[MESH_MAC_LEN];
    mesh_buf_t out;
    mesh_str_t signed_part;

    mesh_context_head_t head = {
        .version = MESH_CONTEXT_VERSION,
        .generation = htole64(context->generation),
        .call = htole64(context->call),
        .slot = htole32(context->slot),
        .turn = htole32(context->turn),
        .depth = htole32(context->depth),
        .issued = htole64((uint64_t) context->issued),
        .trace = context->trace,
        .lengths = { (uint8_t) context->agent.len,
                     (uint8_t) context->session.len,
                     (uint8_t) context->correlation.len },
    };

    if (context->agent.len > MESH_CONTEXT_ID_MAX
        || context->session.len > MESH_CONTEXT_ID_MAX
        || context->correlation.len > MESH_CONTEXT_ID_MAX)
    {
        return false;
    }

    out = mesh_buf_fixed(raw, sizeof(raw));

    mesh_buf_add(&out, &head, sizeof(head));
    mesh_buf_add_str(&out, context->agent);
    mesh_buf_add_str(&out, context->session);
    mesh_buf_add_str(&out, context->correlation);

    signed_part = mesh_buf_str(&out);

    mesh_mac_sign(&keyring->keys[0], &signed_part, 1, mac);
    mesh_buf_add(&out, mac, MESH_CONTEXT_MAC_LEN);

    mesh_encode_base64(token, raw, out.len);

    return true;
}


static bool
mesh_context_verify(mesh_str_t signed_part, const mesh_keyring_t *keyring)
{
    size_t  i;
    uint8_t mac[MESH_MAC_LEN];

    for (i = 0; i < keyring->nkeys; i++) {
        mesh_mac_sign(&keyring->keys[i], &signed_part, 1, mac);

        if (mesh_mac_equal(mac, signed_part.data + signed_part.len,
                           MESH_CONTEXT_MAC_LEN))
        {
            return true;
        }
    }

    return false;
}


bool
mesh_context_open(mesh_str_t token, const mesh_keyring_t *keyring,
                  char *scratch, mesh_context_t *context)
{
    size_t              len;
    const char         *p;
    mesh_context_head_t head;

    len = mesh_encode_read_base64(token, scratch,
                                  mesh_min(token.len, MESH_CONTEXT_MAX));

    if (len < sizeof(head) + MESH_CONTEXT_MAC_LEN) {
        return false;
    }

    len -= MESH_CONTEXT_MAC_LEN;
    memcpy(&head, scratch, sizeof(head));

    if (!mesh_context_verify((mesh_str_t){ len, scratch }, keyring)
        || head.version != MESH_CONTEXT_VERSION
        || len - sizeof(head)
               != (size_t) head.lengths[0] + head.lengths[1] + head.lengths[2])
    {
        return false;
    }

    p = scratch + sizeof(head);

    *context = (mesh_context_t){
        .generation = le64toh(head.generation),
        .call = le64toh(head.call),
        .slot = le32toh(head.slot),
        .turn = le32toh(head.turn),
        .depth = le32toh(head.depth),
        .issued = (mesh_msec_t) le64toh(head.issued),
        .trace = head.trace,
        .agent = { head.lengths[0], p },
        .session = { head.lengths[1], p + head.lengths[0] },
        .correlation = { head.lengths[2], scratch + len - head.lengths[2] },
    };

    return true;
}


bool
mesh_context_resembles(mesh_str_t token)
{
    char                raw[MESH_CONTEXT_MAX];
    size_t              len;
    mesh_context_head_t head;

    if (token.len < sizeof(head)) {
        return false;
    }

    len = mesh_encode_read_base64(token, raw, sizeof(raw));

    if (len < sizeof(head)) {
        return false;
    }

    memcpy(&head, raw, sizeof(head));

    return head.version == MESH_CONTEXT_VERSION
           && len
                  == sizeof(head) + head.lengths[0] + head.lengths[1]
                         + head.lengths[2] + MESH_CONTEXT_MAC_LEN;
}
