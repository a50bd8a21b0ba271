#include "wire/json_text.h"


#define MESH_JSON_LONG_S 0x017f
#define MESH_JSON_KELVIN 0x212a


const uint8_t mesh_json_text_escapes[256] = {
    ['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
    ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t',
};

const uint8_t mesh_json_text_digits[256] = {
    ['0'] = 1,  ['1'] = 2,  ['2'] = 3,  ['3'] = 4,  ['4'] = 5,  ['5'] = 6,
    ['6'] = 7,  ['7'] = 8,  ['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12,
    ['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16, ['A'] = 11, ['B'] = 12,
    ['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
};


/* Decodes the escape that starts "s", and returns its length. */

static size_t
mesh_json_text_unescape(mesh_str_t s, uint32_t *c)
{
    uint32_t       low;
    const uint8_t *p;

    p = (const uint8_t *) s.data;

    if (p[1] != 'u') {
        *c = mesh_json_text_escapes[p[1]];
        return 2;
    }

    *c = (uint32_t) mesh_json_text_hex4(p + 2);

    if ((*c & 0xfc00) == 0xd800 && s.len >= 12 && p[6] == '\\' && p[7] == 'u') {
        low = (uint32_t) mesh_json_text_hex4(p + 8);

        if ((low & 0xfc00) == 0xdc00) {
            *c = 0x10000 + ((*c & 0x3ff) << 10 | (low & 0x3ff));
            return 12;
        }
    }

    return 6;
}


uint32_t
mesh_json_text_next(mesh_str_t *rest, bool escaped)
{
    size_t   i, n;
    uint32_t c;

    c = (uint8_t) rest->data[0];
    n = 1;

    if (c == '\\' && escaped) {
        n = mesh_json_text_unescape(*rest, &c);

    } else if (c >= 0xc0) {
        n = c < 0xe0 ? 2 : (c < 0xf0 ? 3 : 4);
        n = mesh_min(n, rest->len);
        c &= 0x7fU >> n;

        for (i = 1; i < n; i++) {
            c = c << 6 | (rest->data[i] & 0x3f);
        }
    }

    rest->data += n;
    rest->len -= n;

    return c;
}


size_t
mesh_json_text_encode(uint32_t c, char *out)
{
    size_t i, n;

    if (c < 0x80) {
        out[0] = (char) c;
        return 1;
    }

    n = c < 0x800 ? 2 : (c < 0x10000 ? 3 : 4);

    for (i = n - 1; i > 0; i--) {
        out[i] = (char) (0x80 | (c & 0x3f));
        c >>= 6;
    }

    out[0] = (char) (0xff00U >> n | c);

    return n;
}


size_t
mesh_json_text_read(mesh_str_t *rest, char *out, size_t size)
{
    size_t      len, n;
    const char *escape;

    for (len = 0; rest->len && size - len >= 4; len += n) {
        if (rest->data[0] == '\\') {
            n = mesh_json_text_encode(mesh_json_text_next(rest, true),
                                      out + len);
            continue;
        }

        n = mesh_min(rest->len, size - len);
        escape = memchr(rest->data, '\\', n);

        if (escape != NULL) {
            n = (size_t) (escape - rest->data);
        }

        memcpy(out + len, rest->data, n);
        rest->data += n;
        rest->len -= n;
    }

    return len;
}


/*
 * Unicode folds two more letters onto ASCII ones, and so do the decoders that
 * ignore case, such as Go's.
 */

static uint32_t
mesh_json_text_fold(uint32_t c)
{
    if (c >= 'A' && c <= 'Z') {
        return c | 0x20;
    }

    return c == MESH_JSON_LONG_S ? 's' : (c == MESH_JSON_KELVIN ? 'k' : c);
}


mesh_json_match_t
mesh_json_text_match(mesh_str_t key, mesh_str_t other, bool escaped)
{
    uint32_t          a, b;
    mesh_json_match_t match;

    match = MESH_JSON_SAME;

    while (key.len && other.len) {
        a = mesh_json_text_next(&key, true);
        b = mesh_json_text_next(&other, escaped);

        if (a == b) {
            continue;
        }

        if (mesh_json_text_fold(a) != mesh_json_text_fold(b)) {
            return MESH_JSON_DIFFERENT;
        }

        match = MESH_JSON_MISCASED;
    }

    return key.len || other.len ? MESH_JSON_DIFFERENT : match;
}


uint32_t
mesh_json_text_initial(mesh_str_t key, bool escaped)
{
    return key.len ? mesh_json_text_fold(mesh_json_text_next(&key, escaped))
                   : 0;
}


uint32_t
mesh_json_text_hash(mesh_str_t key)
{
    uint64_t hash;

    hash = 1;

    while (key.len) {
        hash ^= mesh_json_text_fold(mesh_json_text_next(&key, true));
        hash *= 0x9e3779b97f4a7c15ULL;
        hash ^= hash >> 32;
    }

    return (uint32_t) hash;
}
