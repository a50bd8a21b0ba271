#include <endian.h>

#include "wire/ticket.h"


#define MESH_TICKET_MAC_LEN 26


typedef struct __attribute__((packed)) {
    uint32_t item; /* big-endian, so that the text starts with a letter */
    uint8_t  mac[MESH_TICKET_MAC_LEN];
} mesh_ticket_raw_t;


_Static_assert(mesh_encode_base64_len(sizeof(mesh_ticket_raw_t))
                   == MESH_TICKET_LEN,
               "a ticket has its stated length");


/* Nothing else that these keys sign begins with this label. */

static void
mesh_ticket_sign(const mesh_mac_key_t *key, uint32_t item, uint64_t call,
                 uint8_t mac[MESH_MAC_LEN])
{
    const uint64_t   numbers[] = { htobe64(item), htobe64(call) };
    const mesh_str_t parts[] = { MESH_STR("ticket"), mesh_bytes_of(numbers) };

    mesh_mac_sign(key, parts, mesh_countof(parts), mac);
}


void
mesh_ticket_write(const mesh_keyring_t *keyring, uint32_t item, uint64_t call,
                  char *out)
{
    uint8_t           mac[MESH_MAC_LEN];
    mesh_ticket_raw_t raw;

    mesh_ticket_sign(&keyring->keys[0], item, call, mac);

    raw.item = htobe32(item);
    memcpy(raw.mac, mac, sizeof(raw.mac));

    mesh_encode_base64(out, &raw, sizeof(raw));
}


static bool
mesh_ticket_read(mesh_str_t ticket, mesh_ticket_raw_t *raw)
{
    return ticket.len == MESH_TICKET_LEN
           && mesh_encode_read_base64(ticket, raw, sizeof(*raw))
                  == sizeof(*raw);
}


uint32_t
mesh_ticket_item(mesh_str_t ticket)
{
    mesh_ticket_raw_t raw;

    return mesh_ticket_read(ticket, &raw) ? be32toh(raw.item) : 0;
}


bool
mesh_ticket_is_genuine(const mesh_keyring_t *keyring, mesh_str_t ticket,
                       uint64_t call)
{
    size_t            i;
    uint8_t           mac[MESH_MAC_LEN];
    mesh_ticket_raw_t raw;

    if (!mesh_ticket_read(ticket, &raw)) {
        return false;
    }

    for (i = 0; i < keyring->nkeys; i++) {
        mesh_ticket_sign(&keyring->keys[i], be32toh(raw.item), call, mac);

        if (mesh_mac_equal(mac, raw.mac, sizeof(raw.mac))) {
            return true;
        }
    }

    return false;
}
