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


#endif /* MESH_T_UNIT_TEST_H */
