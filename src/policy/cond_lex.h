/*
 * The tokens of a condition.
 */

#ifndef MESH_POLICY_COND_LEX_H
#define MESH_POLICY_COND_LEX_H


#include "policy/cond_value.h"


typedef enum {
    MESH_COND_END = 0,
    MESH_COND_STRAY, /* a sign that the language lacks */
    MESH_COND_LITERAL,
    MESH_COND_NAME, /* with its dots */
    MESH_COND_OR,
    MESH_COND_AND,
    MESH_COND_NOT,
    MESH_COND_EQ, /* comparisons: from here */
    MESH_COND_NE,
    MESH_COND_LT,
    MESH_COND_LE,
    MESH_COND_GT,
    MESH_COND_GE,
    MESH_COND_IN,
    MESH_COND_NOT_IN, /* to here */
    MESH_COND_PLUS,
    MESH_COND_MINUS,
    MESH_COND_TIMES,
    MESH_COND_DIVIDE,
    MESH_COND_MODULO,
    MESH_COND_OPEN,
    MESH_COND_CLOSE,
    MESH_COND_OPEN_LIST,
    MESH_COND_CLOSE_LIST,
    MESH_COND_COMMA
} mesh_cond_token_t;

typedef struct {
    mesh_arena_t      *arena;
    mesh_cond_error_t *error;
    mesh_str_t         text; /* well-formed UTF-8 */

    /* the current token */
    mesh_cond_token_t token;
    mesh_str_t        word;  /* as written; at first, the text's empty start */
    mesh_cond_value_t value; /* of a literal */
} mesh_cond_lexer_t;


/* Moves to the next token; false after reporting an error. */
bool mesh_cond_lex_next(mesh_cond_lexer_t *lex);

/* Reports an error at a place in the text. */
void mesh_cond_lex_error(mesh_cond_lexer_t *lex, const char *at,
                         const char *fmt, ...)
    __attribute__((format(printf, 3, 4)));

/* Reports that the current token is not what was "expected". */
void mesh_cond_lex_unexpected(mesh_cond_lexer_t *lex, const char *expected);

/* Zeroed memory from the arena; NULL after reporting that there is none. */
void *mesh_cond_lex_alloc(mesh_cond_lexer_t *lex, size_t size);

/* How an operator is written. */
const char *mesh_cond_lex_spelling(mesh_cond_token_t token);


#endif /* MESH_POLICY_COND_LEX_H */
