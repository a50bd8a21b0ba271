#include "base/str.h"


#define MESH_STR_HASH_MULTIPLIER 0x9e3779b97f4a7c15ULL


static char
mesh_str_lower(char c)
{
    return (char) (c >= 'A' && c <= 'Z' ? c | 0x20 : c);
}


static bool
mesh_str_is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}


bool
mesh_str_caseeq(mesh_str_t a, mesh_str_t b)
{
    size_t i;

    if (a.len != b.len) {
        return false;
    }

    for (i = 0; i < a.len; i++) {
        if (a.data[i] != b.data[i]
            && mesh_str_lower(a.data[i]) != mesh_str_lower(b.data[i]))
        {
            return false;
        }
    }

    return true;
}


bool
mesh_str_starts(mesh_str_t s, mesh_str_t prefix)
{
    return s.len >= prefix.len
           && mesh_str_eq((mesh_str_t){ prefix.len, s.data }, prefix);
}


bool
mesh_str_ends(mesh_str_t s, mesh_str_t suffix)
{
    return s.len >= suffix.len
           && (suffix.len == 0
               || memcmp(s.data + s.len - suffix.len, suffix.data, suffix.len)
                      == 0);
}


mesh_str_t
mesh_str_trim(mesh_str_t s)
{
    while (s.len && mesh_str_is_blank(s.data[0])) {
        s.data++;
        s.len--;
    }

    while (s.len && mesh_str_is_blank(s.data[s.len - 1])) {
        s.len--;
    }

    return s;
}


mesh_str_t
mesh_str_skip_bom(mesh_str_t s)
{
    if (mesh_str_starts(s, mesh_str("\xef\xbb\xbf"))) {
        s.data += 3;
        s.len -= 3;
    }

    return s;
}


mesh_str_t
mesh_str_cut(mesh_str_t *rest, char separator)
{
    mesh_str_t  head;
    const char *p;

    head = *rest;
    p = head.len ? memchr(head.data, separator, head.len) : NULL;

    if (p == NULL) {
        rest->len = 0;
        return head;
    }

    head.len = (size_t) (p - head.data);
    rest->data = p + 1;
    rest->len -= head.len + 1;

    return head;
}


mesh_str_t
mesh_str_clip(mesh_str_t s, size_t max)
{
    if (s.len > max) {
        s.len = max;

        while (s.len && (s.data[s.len] & 0xc0) == 0x80) {
            s.len--;
        }
    }

    return s;
}


size_t
mesh_str_utf8_len(mesh_str_t s)
{
    size_t         i, n;
    const uint8_t *p;

    p = (const uint8_t *) s.data;

    if (s.len == 0 || p[0] < 0x80) {
        return s.len != 0;
    }

    n = p[0] < 0xe0 ? 2 : (p[0] < 0xf0 ? 3 : 4);

    if (p[0] < 0xc2 || p[0] > 0xf4 || s.len < n) {
        return 0;
    }

    /* overlong forms, surrogates, and what lies past U+10FFFF */

    if ((p[0] == 0xe0 && p[1] < 0xa0) || (p[0] == 0xed && p[1] > 0x9f)
        || (p[0] == 0xf0 && p[1] < 0x90) || (p[0] == 0xf4 && p[1] > 0x8f))
    {
        return 0;
    }

    for (i = 1; i < n; i++) {
        if ((p[i] & 0xc0) != 0x80) {
            return 0;
        }
    }

    return n;
}


bool
mesh_str_to_uint(mesh_str_t s, uint64_t *value)
{
    size_t   i;
    uint64_t n, digit;

    n = 0;

    for (i = 0; i < s.len; i++) {
        digit = (uint64_t) (s.data[i] - '0');

        if (digit > 9 || n > (UINT64_MAX - digit) / 10) {
            return false;
        }

        n = n * 10 + digit;
    }

    *value = n;

    return s.len != 0;
}


static uint64_t
mesh_str_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * MESH_STR_HASH_MULTIPLIER;

    return hash ^ (hash >> 32);
}


uint64_t
mesh_str_hash(mesh_str_t s, uint64_t seed)
{
    size_t   i;
    uint64_t hash, word;

    hash = mesh_str_mix(seed * MESH_STR_HASH_MULTIPLIER, s.len);

    for (i = 0; i + sizeof(word) <= s.len; i += sizeof(word)) {
        memcpy(&word, s.data + i, sizeof(word));
        hash = mesh_str_mix(hash, word);
    }

    for (word = 0; i < s.len; i++) {
        word = word << 8 | (uint8_t) s.data[i];
    }

    return mesh_str_mix(mesh_str_mix(hash, word), 0);
}
