/*
 * The operators' tokens: a file of "name:token[:scope]" lines.  Only digests
 * are kept, and no message quotes a token.
 */

#ifndef MESH_API_TOKENS_H
#define MESH_API_TOKENS_H


#include "base/mac.h"
#include "policy/policy.h"


typedef enum {
    MESH_SCOPE_ALL = 0,
    MESH_SCOPE_READ,
    MESH_SCOPE_REVIEW /* it reads, and decides the items of its skills */
} mesh_scope_kind_t;

typedef struct {
    mesh_scope_kind_t kind;
    mesh_str_t        skills; /* as written, with commas between */
} mesh_scope_t;

typedef struct {
    char         name[MESH_NAME_MAX + 1];
    uint8_t      digest[MESH_MAC_LEN];
    mesh_scope_t scope;
} mesh_token_t;


/*
 * Reads one line, into which the skills then point.  Returns NULL, or what is
 * wrong with it.
 */
const char *mesh_tokens_parse(mesh_str_t line, mesh_token_t *token);

/* Takes the same time whichever token matches. */
const mesh_token_t *mesh_tokens_find(const mesh_token_t *tokens, size_t n,
                                     mesh_str_t authorization);

/* Takes the first skill off a scope's list.  Returns false at its end. */
bool mesh_tokens_next_skill(mesh_str_t *skills, mesh_str_t *skill);

/* An item with no skill is only for those who may do everything. */
bool mesh_tokens_may_decide(const mesh_scope_t *scope, mesh_str_t skill);


#endif /* MESH_API_TOKENS_H */
