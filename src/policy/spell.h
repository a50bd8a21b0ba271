/*
 * Finds the known name that is nearest to a misspelt one.  Letter case and the
 * separators "_", "-" and " " do not count, so maxCallDepth is max_call_depth.
 */

#ifndef MESH_POLICY_SPELL_H
#define MESH_POLICY_SPELL_H


#include "base/str.h"


#define MESH_SPELL_MAX 64 /* letters that are compared */
#define MESH_SPELL_FAR 4  /* edits: no name that far away is near */


typedef struct {
    char   letters[MESH_SPELL_MAX];
    size_t len;
} mesh_spell_word_t;

typedef struct {
    mesh_spell_word_t word;
    size_t            distance; /* in edits, to the best name so far */
    bool              near;     /* whether that is a slip of the hand away */
} mesh_spell_t;


/* Names "bound" or more edits away are passed over, which is quicker. */
void mesh_spell_init(mesh_spell_t *spell, mesh_str_t word, size_t bound);

/* Whether "name" is nearer than every name that was tried before. */
bool mesh_spell_try(mesh_spell_t *spell, mesh_str_t name);


#endif /* MESH_POLICY_SPELL_H */
