/*
 * The values that conditions work on, and Python's operations on them.
 * Strings, arrays and objects stay where they are in the body.
 *
 * Whatever takes a "run" returns false on an error, after adding the reason.
 */

#ifndef MESH_POLICY_COND_VALUE_H
#define MESH_POLICY_COND_VALUE_H


#include "policy/cond.h"
#include "policy/cond_number.h"


typedef enum {
    MESH_COND_NULL = 0,
    MESH_COND_BOOLEAN, /* the number 0 or 1, but for its name */
    MESH_COND_NUMBER,
    MESH_COND_STRING,
    MESH_COND_ARRAY, /* a list in the body */
    MESH_COND_LIST,  /* a list in the condition */
    MESH_COND_OBJECT
} mesh_cond_type_t;

typedef enum {
    MESH_COND_LESS = -1,
    MESH_COND_EQUAL,
    MESH_COND_GREATER,
    MESH_COND_UNLIKE /* unequal, and in no order */
} mesh_cond_order_t;

typedef struct mesh_cond_value_s mesh_cond_value_t;

struct mesh_cond_value_s {
    mesh_cond_type_t type;

    union {
        mesh_cond_number_t number;
        mesh_str_t         json; /* between the quotes or the brackets */

        struct {
            const mesh_cond_value_t *items;
            size_t                   len;
        } list;
    };
};

/* One evaluation. */
typedef struct {
    const mesh_json_scan_t *scan;
    mesh_buf_t             *why;
    uint64_t                work;  /* what is left */
    size_t                  nkeys; /* of the objects being compared */
    mesh_cond_value_t      *items; /* room for the lists still to be built */
    uint32_t               *index; /* two cells for each of MAX_KEYS */
    bool guard; /* what an agent might read otherwise is an error */

    /* The last values that were compared though their types differ. */
    const char *unlike[2];
} mesh_cond_run_t;


static inline mesh_cond_value_t
mesh_cond_value_boolean(bool truth)
{
    return (mesh_cond_value_t){ .type = MESH_COND_BOOLEAN,
                                .number = mesh_cond_number_of(truth) };
}


static inline bool
mesh_cond_value_is_number(const mesh_cond_value_t *value)
{
    return value->type == MESH_COND_NUMBER || value->type == MESH_COND_BOOLEAN;
}


static inline bool
mesh_cond_value_is_list(const mesh_cond_value_t *value)
{
    return value->type == MESH_COND_ARRAY || value->type == MESH_COND_LIST;
}


/* "a string", "null" and so on. */
const char *mesh_cond_value_name(const mesh_cond_value_t *value);

bool mesh_cond_value_truth(const mesh_cond_value_t *value);

/* Adds the reason for an error. */
void mesh_cond_value_blame(mesh_cond_run_t *run, const char *fmt, ...)
    __attribute__((format(printf, 2, 3)));

bool mesh_cond_value_load(mesh_cond_run_t *run, const mesh_json_value_t *json,
                          mesh_cond_value_t *value);

bool mesh_cond_value_len(mesh_cond_run_t *run, const mesh_cond_value_t *value,
                         size_t *len);

bool mesh_cond_value_compare(mesh_cond_run_t *run, const mesh_cond_value_t *a,
                             const mesh_cond_value_t *b,
                             mesh_cond_order_t       *order);

/* "part in whole". */
bool mesh_cond_value_find(mesh_cond_run_t *run, const mesh_cond_value_t *part,
                          const mesh_cond_value_t *whole, bool *found);


#endif /* MESH_POLICY_COND_VALUE_H */
