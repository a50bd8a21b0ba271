/*
 * cmocka, and a comparison of slices that shows both when they differ.
 */

#ifndef MESH_T_UNIT_TEST_H
#define MESH_T_UNIT_TEST_H


#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/str.h"


static inline void
reads(mesh_str_t s, const char *text)
{
    if (!mesh_str_is(s, text)) {
        fail_msg("<%.*s> is not <%s>", MESH_FMT(s), text);
    }
}


/* A copy with " for each ', which keeps JSON in a test readable. */

static inline mesh_str_t
requote(const char *text, char *out, size_t size)
{
    size_t i;

    assert_true(strlen(text) < size);

    for (i = 0; text[i] != '\0'; i++) {
        out[i] = (char) (text[i] == '\'' ? '"' : text[i]);
    }

    out[i] = '\0';

    return (mesh_str_t){ i, out };
}


#endif /* MESH_T_UNIT_TEST_H */
