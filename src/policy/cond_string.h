/*
 * Operations on the texts of JSON strings, unescaped as they are read.  Each
 * takes linear time.
 */

#ifndef MESH_POLICY_COND_STRING_H
#define MESH_POLICY_COND_STRING_H


#include "policy/cond.h"


/* In code points. */
size_t mesh_cond_string_len(mesh_str_t text);

/* Returns -1, 0 or 1, by code points, and how many bytes it read to tell. */
int mesh_cond_string_compare(mesh_str_t a, mesh_str_t b, size_t *read);

/* Returns false if "part" is longer than MESH_COND_MAX_PART. */
bool mesh_cond_string_find(mesh_str_t part, mesh_str_t whole, bool *found);


#endif /* MESH_POLICY_COND_STRING_H */
