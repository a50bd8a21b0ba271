/*
 * Conditions: Python's expression rules on JSON values.  They are compiled
 * when the policy loads, and evaluated, without allocating, over the values
 * that one scan of the handoff picked out.
 */

#ifndef MESH_POLICY_COND_H
#define MESH_POLICY_COND_H


#include "wire/json.h"


#define MESH_COND_MAX_TEXT  8192 /* bytes */
#define MESH_COND_MAX_DEPTH 32   /* of brackets, calls, "not" and signs */
#define MESH_COND_MAX_ITEMS 128  /* in lists that are not all literals */
#define MESH_COND_MAX_KEYS  4096 /* in objects that are compared or counted */
#define MESH_COND_MAX_PART  8192 /* bytes, of a string sought in another */


typedef struct mesh_cond_s mesh_cond_t;

typedef struct {
    size_t offset;       /* into the condition's text */
    char   message[200]; /* the fault and its fix */
} mesh_cond_error_t;


/* Adds the fields that it reads to "fields".  Returns NULL on any error. */
const mesh_cond_t *mesh_cond_compile(mesh_arena_t *arena, mesh_str_t text,
                                     mesh_json_fields_t *fields,
                                     mesh_cond_error_t  *error);

/* Whether it holds for any body, JSON or not: "", "always", "true". */
bool mesh_cond_always(const mesh_cond_t *cond);

/* Whether it names the field in that slot, inside get() or not. */
bool mesh_cond_reads(const mesh_cond_t *cond, int slot);

/*
 * "scan" is a finished scan for the set that the condition was compiled with.
 * If the condition is false for a reason other than its own logic (an absent
 * field, a type error, an unreadable body), that reason is added to "why", as
 * a phrase that quotes none of the body's values.  "why" may be NULL, and so
 * may "scan" if the condition always holds.
 */
bool mesh_cond_holds(const mesh_cond_t *cond, const mesh_json_scan_t *scan,
                     mesh_buf_t *why);

/*
 * The same for a condition that guards: whatever leaves it in doubt makes it
 * fire, and adds the reason to "why".
 */
bool mesh_cond_fires(const mesh_cond_t *cond, const mesh_json_scan_t *scan,
                     mesh_buf_t *why);


#endif /* MESH_POLICY_COND_H */
