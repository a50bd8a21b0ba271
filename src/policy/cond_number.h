/*
 * Numbers as Python has them: integers that compare exactly at any size, and
 * doubles.  Arithmetic on integers stops at 63 bits and a sign.
 */

#ifndef MESH_POLICY_COND_NUMBER_H
#define MESH_POLICY_COND_NUMBER_H


#include "base/str.h"


typedef enum {
    MESH_COND_INTEGER = 0, /* from -INT64_MAX to INT64_MAX */
    MESH_COND_HUGE,        /* any other integer */
    MESH_COND_REAL         /* always finite */
} mesh_cond_number_kind_t;

typedef struct {
    mesh_cond_number_kind_t kind;
    bool                    negative; /* of a huge one */

    union {
        int64_t    integer;
        mesh_str_t digits; /* without sign or leading zeros */
        double     real;
    };
} mesh_cond_number_t;


static inline mesh_cond_number_t
mesh_cond_number_of(int64_t n)
{
    return (mesh_cond_number_t){ .kind = MESH_COND_INTEGER, .integer = n };
}


/* A double has to be printed in full to be compared with a huge integer. */

static inline bool
mesh_cond_number_is_slow(const mesh_cond_number_t *a,
                         const mesh_cond_number_t *b)
{
    return (a->kind == MESH_COND_HUGE && b->kind == MESH_COND_REAL)
           || (a->kind == MESH_COND_REAL && b->kind == MESH_COND_HUGE);
}


/*
 * Reads a well-formed decimal number, whatever the locale; false if it is too
 * large for a double.  A huge integer points into "text".
 */
bool mesh_cond_number_parse(mesh_str_t text, mesh_cond_number_t *n);

bool mesh_cond_number_is_zero(const mesh_cond_number_t *n);
void mesh_cond_number_negate(mesh_cond_number_t *n);

/* Returns -1, 0 or 1. */
int mesh_cond_number_compare(const mesh_cond_number_t *a,
                             const mesh_cond_number_t *b);

/* "a op= b", for one of + - * / %.  Returns NULL, or what went wrong. */
const char *mesh_cond_number_apply(mesh_cond_number_t *a, char op,
                                   const mesh_cond_number_t *b);


#endif /* MESH_POLICY_COND_NUMBER_H */
