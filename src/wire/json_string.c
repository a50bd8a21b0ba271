#include "wire/json_string.h"
#include "wire/json_text.h"


/* The length of the escape at "p"; 0 if it is malformed. */

static size_t
mesh_json_string_escape_len(const uint8_t *p, const uint8_t *end)
{
    if (end - p >= 6 && p[1] == 'u') {
        return mesh_json_text_hex4(p + 2) >= 0 ? 6 : 0;
    }

    return end - p >= 2 && mesh_json_text_escapes[p[1]] ? 2 : 0;
}


/* Marks the bytes at "p" that UTF-8 forbids after the three before them. */

static inline mesh_json_block_t
mesh_json_string_ill_formed(const uint8_t *p)
{
    mesh_json_block_t block, before, due, tail, from90, from_a0;

    block = mesh_json_block_load(p);
    before = mesh_json_block_load(p - 1);

    /* continuation bytes come where a lead byte calls for them, and only so */

    due = mesh_json_block_ge(before, 0xc0)
          | mesh_json_block_ge(mesh_json_block_load(p - 2), 0xe0)
          | mesh_json_block_ge(mesh_json_block_load(p - 3), 0xf0);

    tail = block & ~mesh_json_block_ge(block, 0xc0);

    /* overlong forms, surrogates, and what lies past U+10FFFF */

    from90 = mesh_json_block_ge(block, 0x90);
    from_a0 = mesh_json_block_ge(block, 0xa0);

    return (due ^ tail) | (block & ~tail & ~mesh_json_block_ge(block, 0xc2))
           | mesh_json_block_ge(block, 0xf5)
           | (mesh_json_block_eq(before, 0xe0) & ~from_a0)
           | (mesh_json_block_eq(before, 0xed) & from_a0)
           | (mesh_json_block_eq(before, 0xf0) & ~from90)
           | (mesh_json_block_eq(before, 0xf4) & from90);
}


/*
 * Skips well-formed text in any script.  It starts after a character of two
 * bytes or more, so with the opening quote there are three to look back at.
 */

static const uint8_t *
mesh_json_string_skip_wide(const uint8_t *p, const uint8_t *stop,
                           const uint8_t *end)
{
    uint64_t mask;

    while (p < stop && end - p >= MESH_JSON_BLOCK) {
        mask = mesh_json_block_mask(
            mesh_json_block_special(mesh_json_block_load(p))
            | mesh_json_string_ill_formed(p));

        if (mask) {
            p += mesh_json_block_first(mask);
            break;
        }

        p += MESH_JSON_BLOCK;
    }

    /* back to the start of an unfinished character */

    if (p[-1] >= 0xc0) {
        return p - 1;
    }

    if (p[-2] >= 0xe0) {
        return p - 2;
    }

    return p[-3] >= 0xf0 ? p - 3 : p;
}


const uint8_t *
mesh_json_string_skip(const uint8_t *p, const uint8_t *stop, const uint8_t *end)
{
    size_t n;

    while (p < stop && *p != '"' && *p >= 0x20) {
        if (*p == '\\') {
            n = mesh_json_string_escape_len(p, end);
            if (n == 0) {
                break;
            }

            p += n;

        } else if (*p < 0x80) {
            p = mesh_json_string_skip_plain(p, stop, end);

        } else {
            n = mesh_str_utf8_len(
                (mesh_str_t){ (size_t) (end - p), (const char *) p });
            if (n == 0) {
                break;
            }

            p = mesh_json_string_skip_wide(p + n, stop, end);
        }
    }

    return p;
}
