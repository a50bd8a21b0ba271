#include <endian.h>

#include "base/encode.h"


static const char mesh_encode_digits[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";


/* The inverse of the alphabet; -1 where there is none. */

/* clang-format off */
static const int8_t mesh_encode_values[256] = {
    -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
    -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
    -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, 62, -1, -1,
    52, 53, 54, 55, 56, 57, 58, 59, 60, 61, -1, -1, -1, -1, -1, -1,
    -1,  0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10, 11, 12, 13, 14,
    15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, -1, -1, -1, -1, 63,
    -1, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40,
    41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, -1, -1, -1, -1, -1,
    -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
    -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
    -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
    -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
    -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
    -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
    -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
    -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
};
/* clang-format on */


char *
mesh_encode_hex(char *out, const void *data, size_t len)
{
    const uint8_t *p;

    for (p = data; len; len--, p++) {
        *out++ = "0123456789abcdef"[*p >> 4];
        *out++ = "0123456789abcdef"[*p & 0xf];
    }

    return out;
}


char *
mesh_encode_hex64(char *out, uint64_t value)
{
    value = htobe64(value);

    return mesh_encode_hex(out, &value, sizeof(value));
}


char *
mesh_encode_base64(char *out, const void *data, size_t len)
{
    int            i;
    uint32_t       group;
    uint64_t       word;
    const uint8_t *p;

    for (p = data; len >= sizeof(word); len -= 6, p += 6) {
        memcpy(&word, p, sizeof(word));
        word = be64toh(word);

#pragma GCC unroll 8
        for (i = 0; i < 8; i++) {
            *out++ = mesh_encode_digits[word >> (58 - 6 * i) & 0x3f];
        }
    }

    for (/* void */; len >= 3; len -= 3, p += 3) {
        group = (uint32_t) (p[0] << 16 | p[1] << 8 | p[2]);

        *out++ = mesh_encode_digits[group >> 18];
        *out++ = mesh_encode_digits[group >> 12 & 0x3f];
        *out++ = mesh_encode_digits[group >> 6 & 0x3f];
        *out++ = mesh_encode_digits[group & 0x3f];
    }

    if (len) {
        group = (uint32_t) (p[0] << 16 | (len == 2 ? p[1] << 8 : 0));

        *out++ = mesh_encode_digits[group >> 18];
        *out++ = mesh_encode_digits[group >> 12 & 0x3f];

        if (len == 2) {
            *out++ = mesh_encode_digits[group >> 6 & 0x3f];
        }
    }

    return out;
}


static int
mesh_encode_nibble(char c)
{
    if (c >= '0' && c <= '9') {
        return c - '0';
    }

    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}


bool
mesh_encode_read_hex(mesh_str_t text, void *out, size_t len)
{
    int    high, low;
    size_t i;

    if (text.len != 2 * len) {
        return false;
    }

    for (i = 0; i < len; i++) {
        high = mesh_encode_nibble(text.data[2 * i]);
        low = mesh_encode_nibble(text.data[2 * i + 1]);

        if (high < 0 || low < 0) {
            return false;
        }

        ((uint8_t *) out)[i] = (uint8_t) (high << 4 | low);
    }

    return true;
}


/* Four digits as 24 bits; more than that if one of them is no digit. */

static inline uint32_t
mesh_encode_read_group(const char *text)
{
    const uint8_t *p;

    p = (const uint8_t *) text;

    return (uint32_t) mesh_encode_values[p[0]] << 18
           | (uint32_t) mesh_encode_values[p[1]] << 12
           | (uint32_t) mesh_encode_values[p[2]] << 6
           | (uint32_t) mesh_encode_values[p[3]];
}


size_t
mesh_encode_read_base64(mesh_str_t text, void *out, size_t size)
{
    char     last[4] = { 'A', 'A', 'A', 'A' };
    size_t   i, rest;
    uint8_t *p;
    uint32_t group, seen;

    rest = text.len % 4;

    if (rest == 1 || text.len / 4 * 3 + (rest ? rest - 1 : 0) > size) {
        return 0;
    }

    p = out;
    seen = 0;

    for (i = 0; i + 4 <= text.len; i += 4) {
        group = mesh_encode_read_group(text.data + i);
        seen |= group;

        *p++ = (uint8_t) (group >> 16);
        *p++ = (uint8_t) (group >> 8);
        *p++ = (uint8_t) group;
    }

    if (rest) {
        memcpy(last, text.data + i, rest);

        group = mesh_encode_read_group(last);
        seen |= group;

        *p++ = (uint8_t) (group >> 16);

        if (rest == 3) {
            *p++ = (uint8_t) (group >> 8);
        }

        /* the bits that make no whole byte must be zero */

        if (group & (rest == 3 ? 0xff : 0xffff)) {
            return 0;
        }
    }

    return seen >> 24 ? 0 : (size_t) (p - (uint8_t *) out);
}
