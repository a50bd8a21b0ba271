/*
 * A compiled condition.  A run of operators of one precedence is one node with
 * many operands, so a tree is only as deep as its text is nested.
 */

#ifndef MESH_POLICY_COND_TREE_H
#define MESH_POLICY_COND_TREE_H


#include "policy/cond_lex.h"


typedef enum {
    MESH_COND_NODE_CONSTANT = 0,
    MESH_COND_NODE_FIELD,
    MESH_COND_NODE_GET, /* a field, with its default as the operand */
    MESH_COND_NODE_LEN,
    MESH_COND_NODE_LIST,
    MESH_COND_NODE_NOT,
    MESH_COND_NODE_PLUS,
    MESH_COND_NODE_MINUS,
    MESH_COND_NODE_LOGIC,
    MESH_COND_NODE_COMPARISON,
    MESH_COND_NODE_ARITHMETIC
} mesh_cond_kind_t;

typedef struct mesh_cond_node_s mesh_cond_node_t;

struct mesh_cond_node_s {
    mesh_cond_kind_t  kind;
    mesh_cond_token_t op; /* what joins it to the operand before it */
    mesh_cond_node_t *operands;
    mesh_cond_node_t *next;

    union {
        mesh_cond_value_t value;  /* of a constant */
        int               slot;   /* of a field */
        size_t            nitems; /* of a list */
    };
};

/* A field that a condition names. */
typedef struct {
    uint8_t slot;
    bool    required; /* it is named outside get() */
} mesh_cond_read_t;

struct mesh_cond_s {
    const mesh_cond_node_t *root; /* NULL if it always holds */
    size_t                  nreads;
    mesh_cond_read_t        reads[MESH_JSON_MAX_FIELDS + 1];
};


#endif /* MESH_POLICY_COND_TREE_H */
