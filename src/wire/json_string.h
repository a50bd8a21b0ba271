/*
 * Validating the inside of a string, a block of bytes at a time: 16 with SSE2,
 * or 8 in an ordinary word.  A test on a block gives another block, in which
 * the top bit of each byte is that byte's answer and the other bits mean
 * nothing, so the same code runs on both kinds.
 *
 * MESH_JSON_PORTABLE selects words even where there is SSE2.
 */

#ifndef MESH_WIRE_JSON_STRING_H
#define MESH_WIRE_JSON_STRING_H


#include "wire/json_skim.h"


#define MESH_JSON_LONG 8 /* blocks, after which a string is worth a skim */

#define mesh_json_usual(test) __builtin_expect((test), 1)
#define mesh_json_rare(test)  __builtin_expect((test), 0)


#if defined(__SSE2__) && !defined(MESH_JSON_PORTABLE)

#include <emmintrin.h>

#define MESH_JSON_BLOCK     16
#define MESH_JSON_MASK_STEP 1 /* bits of a mask to a byte */

typedef __m128i mesh_json_block_t;


static inline mesh_json_block_t
mesh_json_block_load(const uint8_t *p)
{
    return _mm_loadu_si128((const __m128i *) p);
}


static inline mesh_json_block_t
mesh_json_block_eq(mesh_json_block_t block, uint8_t c)
{
    return _mm_cmpeq_epi8(block, _mm_set1_epi8((char) c));
}


static inline mesh_json_block_t
mesh_json_block_ge(mesh_json_block_t block, uint8_t c)
{
    return c < 0x80 ? _mm_adds_epu8(block, _mm_set1_epi8((char) (0x80 - c)))
                    : _mm_subs_epu8(block, _mm_set1_epi8((char) (c - 0x80)));
}


static inline uint64_t
mesh_json_block_mask(mesh_json_block_t block)
{
    return (unsigned) _mm_movemask_epi8(block);
}

#else

#include <endian.h>

#define MESH_JSON_BLOCK     8
#define MESH_JSON_MASK_STEP 8

#define MESH_JSON_EACH(c) (0x0101010101010101ULL * (c))

typedef uint64_t mesh_json_block_t;


static inline mesh_json_block_t
mesh_json_block_load(const uint8_t *p)
{
    uint64_t word;

    memcpy(&word, p, sizeof(word));

    return le64toh(word);
}


static inline mesh_json_block_t
mesh_json_block_ge(mesh_json_block_t block, uint8_t c)
{
    uint64_t low;

    /* sums of seven bits never carry into the next byte */
    low = (block & MESH_JSON_EACH(0x7f)) + MESH_JSON_EACH(0x80 - (c & 0x7f));

    return c < 0x80 ? low | block : low & block;
}


static inline mesh_json_block_t
mesh_json_block_eq(mesh_json_block_t block, uint8_t c)
{
    return ~mesh_json_block_ge(block ^ MESH_JSON_EACH(c), 1);
}


static inline uint64_t
mesh_json_block_mask(mesh_json_block_t block)
{
    return block & MESH_JSON_EACH(0x80);
}

#endif


/* The index of the first byte that a mask, not zero, marks. */

static inline size_t
mesh_json_block_first(uint64_t mask)
{
    return (unsigned) __builtin_ctzll(mask) / MESH_JSON_MASK_STEP;
}


/* Marks quotes, backslashes and control characters. */

static inline mesh_json_block_t
mesh_json_block_special(mesh_json_block_t block)
{
    return mesh_json_block_eq(block, '"') | mesh_json_block_eq(block, '\\')
           | ~mesh_json_block_ge(block, 0x20);
}


/* Skips ASCII that stands for itself, to "stop" or a little past it. */

static inline const uint8_t *
mesh_json_string_skip_plain(const uint8_t *p, const uint8_t *stop,
                            const uint8_t *end)
{
    uint64_t          mask;
    unsigned          n;
    mesh_json_block_t block;

    for (n = 1; mesh_json_usual(end - p >= MESH_JSON_BLOCK); n++) {
        block = mesh_json_block_load(p);
        mask = mesh_json_block_mask(mesh_json_block_special(block) | block);

        if (mesh_json_usual(mask != 0)) {
            return p + mesh_json_block_first(mask);
        }

        p += MESH_JSON_BLOCK;

        if (n == MESH_JSON_LONG) {
            p = mesh_json_skim_plain(p, stop);
        }

        if (p >= stop) {
            return p;
        }
    }

    while (p < end && *p >= 0x20 && *p < 0x80 && *p != '"' && *p != '\\') {
        p++;
    }

    return p;
}


/*
 * Skips whole characters, from somewhere after a string's opening quote.
 * Returns the closing quote, the start of a character that is not allowed, or
 * a place at or past "stop".  Nothing at or past "end" is read.
 */
const uint8_t *mesh_json_string_skip(const uint8_t *p, const uint8_t *stop,
                                     const uint8_t *end);


#endif /* MESH_WIRE_JSON_STRING_H */
