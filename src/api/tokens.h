/*
 * The operators' tokens: a file of "name:token[:scope]" lines.  Only digests
 * are kept, and no message quotes a token.
 */

#ifndef MESH_API_TOKENS_H
#define MESH_API_TOKENS_H


#include "base/mac.h"
#include "policy/policy.h"


typedef struct {
    char    name[MESH_NAME_MAX + 1];
    uint8_t digest[MESH_MAC_LEN];
    bool    acts; /* else it may only read */
} mesh_token_t;


/* Reads one line.  Returns NULL, or what is wrong with it. */
const char *mesh_tokens_parse(mesh_str_t line, mesh_token_t *token);

/* Takes the same time whichever token matches. */
const mesh_token_t *mesh_tokens_find(const mesh_token_t *tokens, size_t n,
                                     mesh_str_t authorization);


#endif /* MESH_API_TOKENS_H */
