/*
 * A window is 64 bytes, and a mask has a bit for each of them, the first byte's
 * lowest.  Adding a bit at the start of a run of ones carries it to just past
 * that run, which moves all the tokens of a window on at once.
 *
 * A window starts after a comma and counts only up to its last one, so no token
 * spans two windows.
 */

#include "wire/json_skim.h"
#include "wire/json_string.h"


#if MESH_JSON_SKIMS

#include <immintrin.h>


#define MESH_JSON_WINDOW 64
#define MESH_JSON_STACK  62 /* containers, in the bits of a word */

#define mesh_json_wide __attribute__((target("avx2,bmi,bmi2")))
#define mesh_json_skim_step                                                    \
    static inline __attribute__((always_inline)) mesh_json_wide


typedef struct {
    __m256i        low;
    __m256i        high;
    const uint8_t *p;

    uint64_t live; /* up to the last comma */
    uint64_t quotes;
    uint64_t strings; /* with their opening quotes, but not the closing ones */

    /* Outside strings. */
    uint64_t spaces;
    uint64_t commas;
    uint64_t colons;
    uint64_t opens;
    uint64_t closes;
    uint64_t atoms; /* all else: numbers and words, if it is JSON */
} mesh_json_window_t;


static bool
mesh_json_skim_is_possible(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi")
           && __builtin_cpu_supports("bmi2");
}


mesh_json_skim_step void
mesh_json_skim_load(mesh_json_window_t *w, const uint8_t *p)
{
    w->p = p;
    w->low = _mm256_loadu_si256((const __m256i *) p);
    w->high = _mm256_loadu_si256((const __m256i *) p + 1);
}


mesh_json_skim_step uint64_t
mesh_json_skim_mask(__m256i low, __m256i high)
{
    return (uint32_t) _mm256_movemask_epi8(low)
           | (uint64_t) (uint32_t) _mm256_movemask_epi8(high) << 32;
}


/* Marks the bytes that equal "c" once they have the bits of "fold". */

mesh_json_skim_step uint64_t
mesh_json_skim_eq(const mesh_json_window_t *w, char c, char fold)
{
    __m256i wanted, bits;

    wanted = _mm256_set1_epi8(c);
    bits = _mm256_set1_epi8(fold);

    return mesh_json_skim_mask(_mm256_cmpeq_epi8(w->low | bits, wanted),
                               _mm256_cmpeq_epi8(w->high | bits, wanted));
}


/* Marks the members of a set, in which each stands at its own low nibble. */

mesh_json_skim_step uint64_t
mesh_json_skim_among(const mesh_json_window_t *w, const char set[16])
{
    __m256i table;

    table = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *) set));

    return mesh_json_skim_mask(
        _mm256_cmpeq_epi8(_mm256_shuffle_epi8(table, w->low), w->low),
        _mm256_cmpeq_epi8(_mm256_shuffle_epi8(table, w->high), w->high));
}


/* Marks control characters and, being negative, all that is not ASCII. */

mesh_json_skim_step __m256i
mesh_json_skim_unprintable(__m256i bytes)
{
    return _mm256_cmpgt_epi8(_mm256_set1_epi8(' '), bytes);
}


/* The first byte outside "run", at or after each of "from". */

mesh_json_skim_step uint64_t
mesh_json_skim_past(uint64_t from, uint64_t run)
{
    return (from + run) & ~run;
}


/* Finds the strings; returns the bytes in them that need a closer look. */

mesh_json_skim_step uint64_t
mesh_json_skim_find_strings(mesh_json_window_t *w)
{
    uint64_t slashes, rest, escaped, inside;

    w->quotes = mesh_json_skim_eq(w, '"', 0);
    slashes = mesh_json_skim_eq(w, '\\', 0);

    for (rest = slashes; rest != 0; rest &= (rest - 1) & ~escaped) {
        escaped = (rest & -rest) << 1;
        w->quotes &= ~escaped;
    }

    /* each bit becomes the parity of the quotes so far */

    inside = w->quotes ^ w->quotes << 1;
    inside ^= inside << 2;
    inside ^= inside << 4;
    inside ^= inside << 8;
    inside ^= inside << 16;
    w->strings = inside ^ inside << 32;

    return w->strings
           & (slashes
              | mesh_json_skim_mask(mesh_json_skim_unprintable(w->low),
                                    mesh_json_skim_unprintable(w->high)));
}


/* Sorts what lies between the strings; false if there is no comma. */

mesh_json_skim_step bool
mesh_json_skim_find_tokens(mesh_json_window_t *w)
{
    static const char spaces[16] = {
        [0] = ' ', ['\t'] = '\t', ['\n'] = '\n', ['\r'] = '\r'
    };

    uint64_t bare;

    bare = ~(w->strings | w->quotes);
    w->commas = mesh_json_skim_eq(w, ',', 0) & bare;

    if (w->commas == 0) {
        return false;
    }

    w->live = UINT64_MAX >> __builtin_clzll(w->commas);
    bare &= w->live;

    w->spaces = mesh_json_skim_among(w, spaces) & bare;
    w->colons = mesh_json_skim_eq(w, ':', 0) & bare;
    w->opens = mesh_json_skim_eq(w, '{', '{' ^ '[') & bare;
    w->closes = mesh_json_skim_eq(w, '}', '}' ^ ']') & bare;
    w->atoms =
        bare & ~(w->spaces | w->commas | w->colons | w->opens | w->closes);

    return true;
}


/* Checks each string that has one of the bytes "odd", from the first on. */

static bool
mesh_json_skim_check_strings(const uint8_t *p, uint64_t odd)
{
    const uint8_t *q, *end;

    for (end = p + MESH_JSON_WINDOW; odd != 0; odd &= UINT64_MAX << (q - p)) {
        q = mesh_json_string_skip(p + __builtin_ctzll(odd), end, end);

        if (q >= end || *q != '"') {
            return false;
        }
    }

    return true;
}


/* Checks the numbers that begin at "starts". */

mesh_json_skim_step bool
mesh_json_skim_check_numbers(const mesh_json_window_t *w, uint64_t starts,
                             uint64_t digits, uint64_t minuses)
{
    uint64_t at, bad, dots, signs;

    at = starts + (starts & minuses);
    bad = (at & ~digits) | ((at & mesh_json_skim_eq(w, '0', 0)) << 1 & digits);
    at = mesh_json_skim_past(at, digits);

    dots = at & mesh_json_skim_eq(w, '.', 0);
    bad |= dots << 1 & ~digits;
    at = mesh_json_skim_past(at + dots, digits) & w->atoms;

    if (at != 0) {
        signs = minuses | mesh_json_skim_eq(w, '+', 0);
        bad |= at & ~mesh_json_skim_eq(w, 'e', 'e' ^ 'E');

        at <<= 1;
        at += at & signs;
        bad |= (at & ~digits) | (mesh_json_skim_past(at, digits) & w->atoms);
    }

    return bad == 0;
}


mesh_json_skim_step bool
mesh_json_skim_check_atoms(const mesh_json_window_t *w)
{
    static const char numerals[16] = "0123456789";

    int            len;
    uint64_t       starts, digits, minuses, words;
    const uint8_t *word;

    starts = w->atoms & ~(w->atoms << 1);
    digits = mesh_json_skim_among(w, numerals);
    minuses = mesh_json_skim_eq(w, '-', 0);

    for (words = starts & ~(digits | minuses); words != 0; words &= words - 1) {
        word = w->p + __builtin_ctzll(words);
        len = __builtin_ctzll(~w->atoms >> __builtin_ctzll(words));

        if (len == 4
                ? memcmp(word, "true", 4) != 0 && memcmp(word, "null", 4) != 0
                : len != 5 || memcmp(word, "false", 5) != 0)
        {
            return false;
        }
    }

    return mesh_json_skim_check_numbers(w, starts & (digits | minuses), digits,
                                        minuses);
}


/*
 * Follows the brackets.  Below its highest bit, a stack has one for each open
 * container, which is set for an object.  Returns the new stack, or 0, and
 * marks the bytes after which the innermost container is an object.
 */

mesh_json_skim_step uint64_t
mesh_json_skim_nest(const mesh_json_window_t *w, uint64_t stack,
                    uint64_t *objects)
{
    uint64_t rest, bit, curly, before;

    *objects = -(stack & 1);

    for (rest = w->opens | w->closes; rest != 0; rest &= rest - 1) {
        bit = rest & -rest;
        curly = w->p[__builtin_ctzll(rest)] >= '{';
        before = stack;

        if (bit & w->opens) {
            stack = stack << 1 | curly;

            if (stack >> MESH_JSON_STACK > 1) {
                return 0;
            }

        } else {
            stack >>= 1;

            if (stack == 1 || (before & 1) != curly) {
                return 0;
            }
        }

        *objects ^= -bit * ((stack ^ before) & 1);
    }

    return stack;
}


/* Whether each token is of a kind that the one before it calls for. */

mesh_json_skim_step bool
mesh_json_skim_check_order(const mesh_json_window_t *w, uint64_t objects,
                           uint64_t in_object)
{
    uint64_t leads, empty, keys, key_ends, starts, ends, bad;

    leads = w->commas | w->opens;
    empty = mesh_json_skim_past(w->opens << 1, w->spaces) & w->closes;

    keys = mesh_json_skim_past((leads & objects) << 1 | in_object, w->spaces)
           & ~empty;
    key_ends = mesh_json_skim_past(keys, w->strings);

    starts = (w->quotes & w->strings & ~keys) | w->opens
             | (w->atoms & ~(w->atoms << 1));
    ends = (w->quotes & ~w->strings & ~key_ends) | w->closes
           | (w->atoms & ~(w->atoms >> 1));

    leads = ((leads & ~objects) | w->colons) << 1 | (in_object ^ 1);

    bad = keys & ~(w->quotes & w->strings);
    bad |= mesh_json_skim_past(key_ends << 1, w->spaces) ^ w->colons;
    bad |= (mesh_json_skim_past(leads, w->spaces) & ~empty) ^ starts;
    bad |= mesh_json_skim_past(ends << 1, w->spaces)
           ^ (w->commas | (w->closes & ~empty));

    return (bad & w->live) == 0;
}


static mesh_json_wide const uint8_t *
mesh_json_skim_windows(const uint8_t *p, const uint8_t *stop, uint64_t *stack)
{
    uint64_t           odd, objects, next;
    mesh_json_window_t w;

    while (stop - p >= MESH_JSON_WINDOW) {
        mesh_json_skim_load(&w, p);
        odd = mesh_json_skim_find_strings(&w);

        if (!mesh_json_skim_find_tokens(&w)) {
            break;
        }

        next = mesh_json_skim_nest(&w, *stack, &objects);
        odd &= w.live;

        if (next == 0 || !mesh_json_skim_check_order(&w, objects, *stack & 1)
            || !mesh_json_skim_check_atoms(&w)
            || (mesh_json_rare(odd != 0)
                && !mesh_json_skim_check_strings(p, odd)))
        {
            break;
        }

        *stack = next;
        p += MESH_JSON_WINDOW - __builtin_clzll(w.commas);
    }

    return p;
}


const uint8_t *
mesh_json_skim_items(const uint8_t *p, const uint8_t *stop,
                     mesh_json_nest_t *nest)
{
    unsigned depth;
    uint64_t stack;

    if (!mesh_json_skim_is_possible()
        || nest->depth - nest->floor >= MESH_JSON_STACK
        || nest->floor + MESH_JSON_STACK > MESH_JSON_MAX_DEPTH)
    {
        return p;
    }

    for (stack = 1, depth = nest->floor; depth <= nest->depth; depth++) {
        stack = stack << 1 | (nest->closers[depth] == '}');
    }

    p = mesh_json_skim_windows(p, stop, &stack);

    nest->depth = nest->floor + 62 - (unsigned) __builtin_clzll(stack);

    for (depth = nest->depth; stack != 1; depth--, stack >>= 1) {
        nest->closers[depth] = stack & 1 ? '}' : ']';
    }

    return p;
}


mesh_json_skim_step __m256i
mesh_json_skim_special(__m256i bytes)
{
    /* flipping this bit puts the quote just above the control characters */

    return _mm256_cmpgt_epi8(_mm256_set1_epi8(' ' + 1),
                             bytes ^ _mm256_set1_epi8('"' ^ ' '))
           | _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\'));
}


static mesh_json_wide const uint8_t *
mesh_json_skim_text(const uint8_t *p, const uint8_t *stop)
{
    __m256i            low, high;
    mesh_json_window_t w;

    for (/* void */; stop - p >= MESH_JSON_WINDOW; p += MESH_JSON_WINDOW) {
        mesh_json_skim_load(&w, p);

        low = mesh_json_skim_special(w.low);
        high = mesh_json_skim_special(w.high);

        if (_mm256_movemask_epi8(low | high) != 0) {
            return p + __builtin_ctzll(mesh_json_skim_mask(low, high));
        }
    }

    return p;
}


const uint8_t *
mesh_json_skim_plain(const uint8_t *p, const uint8_t *stop)
{
    return mesh_json_skim_is_possible() ? mesh_json_skim_text(p, stop) : p;
}

#endif
