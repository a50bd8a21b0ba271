/*
 * Readers of single values.  Each takes a key with its value, and either fills
 * in "field", whose type is given below, or notes an error and leaves it alone.
 * Quotes change nothing: "50" is 50, and "no" is false.
 */

#ifndef MESH_POLICY_VALUE_H
#define MESH_POLICY_VALUE_H


#include "policy/load.h"


#define MESH_VALUE_MAX_COUNT 1000000000
#define MESH_VALUE_MAX_PATH  128 /* bytes, of a path into the handoff */
#define MESH_VALUE_MAX_URI   1024


/* mesh_text_t: any text; a name; an agent's name; a dotted path. */
void mesh_value_text(mesh_load_t *ld, const mesh_pair_t *pair, void *field);
void mesh_value_name(mesh_load_t *ld, const mesh_pair_t *pair, void *field);
void mesh_value_agent(mesh_load_t *ld, const mesh_pair_t *pair, void *field);
void mesh_value_path(mesh_load_t *ld, const mesh_pair_t *pair, void *field);

/* mesh_text_t: the path of a request, the same whether escaped or decoded. */
void mesh_value_uri(mesh_load_t *ld, const mesh_pair_t *pair, void *field);

/* mesh_count_t, mesh_span_t, bool, mesh_switch_t, mesh_pair_t. */
void mesh_value_count(mesh_load_t *ld, const mesh_pair_t *pair, void *field);
void mesh_value_span(mesh_load_t *ld, const mesh_pair_t *pair, void *field);
void mesh_value_flag(mesh_load_t *ld, const mesh_pair_t *pair, void *field);
void mesh_value_switch(mesh_load_t *ld, const mesh_pair_t *pair, void *field);
void mesh_value_pair(mesh_load_t *ld, const mesh_pair_t *pair, void *field);

/* mesh_count_t, mesh_span_t, that may be 0, which "false" is too. */
void mesh_value_count_or_off(mesh_load_t *ld, const mesh_pair_t *pair,
                             void *field);
void mesh_value_span_or_off(mesh_load_t *ld, const mesh_pair_t *pair,
                            void *field);

/* mesh_bound_t: any number from 0 up.  mesh_priority_t: P1, P2 or P3. */
void mesh_value_bound(mesh_load_t *ld, const mesh_pair_t *pair, void *field);
void mesh_value_priority(mesh_load_t *ld, const mesh_pair_t *pair, void *field);

/* These return false after noting that the value must be "what". */
bool mesh_value_whole(mesh_load_t *ld, const mesh_pair_t *pair, uint32_t least,
                      uint32_t most, const char *what, mesh_count_t *count);
bool mesh_value_real(mesh_load_t *ld, const mesh_pair_t *pair, double least,
                     double most, const char *what, double *real);

/* The place of the value among NULL-terminated "words", in any case; or -1. */
int mesh_value_choose(mesh_load_t *ld, const mesh_pair_t *pair,
                      const char *const *words);

/* Notes that the value must be "what", and is not. */
void mesh_value_refuse(mesh_load_t *ld, const mesh_pair_t *pair,
                       const char *what);

/* The items of a list, each under the list's key.  One may stand alone. */
size_t      mesh_value_items(const mesh_pair_t *pair);
mesh_pair_t mesh_value_item(const mesh_pair_t *pair, size_t i);

/* Whether it is fit for a header and a log; notes an error if not. */
bool mesh_value_check_name(mesh_load_t *ld, const mesh_text_t *name,
                           bool agent);

/* Reads true, false, yes, no, on or off, in any case. */
bool mesh_value_to_flag(mesh_str_t s, bool *flag);
bool mesh_value_is_off(mesh_str_t s);

bool mesh_value_has_control(mesh_str_t s);

/* A number less its "+" and the "_" between digits; empty if "out" is short. */
mesh_str_t mesh_value_digits(mesh_str_t s, char *out, size_t size);


#endif /* MESH_POLICY_VALUE_H */
