#include <ctype.h>
#include <openssl/rand.h>

#include "base/encode.h"
#include "base/id.h"


bool
mesh_id_bytes(mesh_id_source_t *source, void *out, size_t len)
{
    if (len > source->left) {
        if (len > sizeof(source->page)
            || RAND_bytes(source->page, sizeof(source->page)) != 1)
        {
            return false;
        }

        source->left = sizeof(source->page);
    }

    source->left -= len;
    memcpy(out, source->page + source->left, len);

    return true;
}


bool
mesh_id_number(mesh_id_source_t *source, uint64_t *out)
{
    do {
        if (!mesh_id_bytes(source, out, sizeof(*out))) {
            return false;
        }
    } while (*out == 0);

    return true;
}


bool
mesh_id_ordered(mesh_id_source_t *source, mesh_msec_t wall,
                char out[MESH_ID_LEN])
{
    uint8_t tail[(MESH_ID_LEN - MESH_HEX64_LEN) / 2];

    if (!mesh_id_bytes(source, tail, sizeof(tail))) {
        return false;
    }

    /* the sequence keeps the order within one millisecond */
    source->sequence = wall == source->last ? source->sequence + 1 : 0;
    source->last = wall;

    out = mesh_encode_hex64(out, (uint64_t) wall << 16 | source->sequence);
    mesh_encode_hex(out, tail, sizeof(tail));

    return true;
}


bool
mesh_id_uuid(mesh_id_source_t *source, char out[MESH_ID_LEN])
{
    static const uint8_t groups[] = { 4, 2, 2, 2, 6 };

    size_t   i;
    uint8_t *p, bytes[16];

    if (!mesh_id_bytes(source, bytes, sizeof(bytes))) {
        return false;
    }

    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;

    for (i = 0, p = bytes; i < sizeof(groups); p += groups[i++]) {
        if (i) {
            *out++ = '-';
        }

        out = mesh_encode_hex(out, p, groups[i]);
    }

    return true;
}


void
mesh_id_write_numbered(mesh_buf_t *out, mesh_str_t gateway, uint64_t number)
{
    if (number == 0) {
        return;
    }

    if (gateway.len != 0) {
        mesh_buf_add_str(out, gateway);
        mesh_buf_add_text(out, ".");
    }

    mesh_buf_add_uint(out, number);
}


bool
mesh_id_read_numbered(mesh_str_t id, mesh_str_t *gateway, uint64_t *number)
{
    *gateway = mesh_str("");

    if (mesh_str_to_uint(id, number)) {
        return true;
    }

    *gateway = mesh_str_cut(&id, '.');

    return mesh_id_is_gateway(*gateway) && mesh_str_to_uint(id, number);
}


bool
mesh_id_is_gateway(mesh_str_t name)
{
    size_t        i;
    unsigned char c;

    for (i = 0; i < name.len; i++) {
        c = (unsigned char) name.data[i];

        if (c >= 0x80 || !(isalnum(c) || c == '-' || c == '_')) {
            return false;
        }
    }

    return name.len != 0 && name.len <= MESH_ID_GATEWAY_MAX;
}
