/*
 * Reading the text of strings that the scanner has validated.  A "text" is
 * what lies between a string's quotes, escapes and all.
 *
 * An escaped surrogate without its other half is a character of its own, as
 * in Python.  It decodes to three bytes that sort where its code point does.
 */

#ifndef MESH_WIRE_JSON_TEXT_H
#define MESH_WIRE_JSON_TEXT_H


#include "wire/json.h"


typedef enum {
    MESH_JSON_DIFFERENT = 0,
    MESH_JSON_MISCASED, /* the same but for letter case */
    MESH_JSON_SAME
} mesh_json_match_t;


/* What a byte stands for after a backslash; 0 if nothing, and for "u". */
extern const uint8_t mesh_json_text_escapes[256];

/* One more than a byte's value as a hex digit; 0 if it is not one. */
extern const uint8_t mesh_json_text_digits[256];


/* The value of four hex digits; -1 if they are not. */

static inline int32_t
mesh_json_text_hex4(const uint8_t *p)
{
    int32_t a, b, c, d;

    a = mesh_json_text_digits[p[0]] - 1;
    b = mesh_json_text_digits[p[1]] - 1;
    c = mesh_json_text_digits[p[2]] - 1;
    d = mesh_json_text_digits[p[3]] - 1;

    return (a | b | c | d) < 0 ? -1 : a << 12 | b << 8 | c << 4 | d;
}


static inline mesh_str_t
mesh_json_text_of(mesh_str_t quoted)
{
    return (mesh_str_t){ quoted.len - 2, quoted.data + 1 };
}


/*
 * Takes a character off the front of a text that is not empty; without
 * "escaped", off plain UTF-8.
 */
uint32_t mesh_json_text_next(mesh_str_t *rest, bool escaped);

/* Writes a character as up to four bytes, and returns how many. */
size_t mesh_json_text_encode(uint32_t c, char *out);

/*
 * Unescapes from the front of "rest" into "size" bytes, at least four, and
 * returns how many it wrote.  A character may be split between two calls,
 * unless it was escaped.
 */
size_t mesh_json_text_read(mesh_str_t *rest, char *out, size_t size);

/* Compares a key's text with another text, or else with plain UTF-8. */
mesh_json_match_t mesh_json_text_match(mesh_str_t key, mesh_str_t other,
                                       bool escaped);

/* Both are equal for keys that match, in whatever letter case. */
uint32_t mesh_json_text_initial(mesh_str_t key, bool escaped);
uint32_t mesh_json_text_hash(mesh_str_t key);


#endif /* MESH_WIRE_JSON_TEXT_H */
