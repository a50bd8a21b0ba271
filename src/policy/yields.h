/*
 * Output contracts: the shape that "yields" declares, and checking a reply
 * against it.
 */

#ifndef MESH_POLICY_YIELDS_H
#define MESH_POLICY_YIELDS_H


#include "wire/json.h"


typedef struct mesh_yields_s mesh_yields_t;


/*
 * Whether a reply, which the scanner has validated, keeps the contract.  If
 * not, "why" gets a phrase that names fields and types, and quotes no value.
 */
bool mesh_yields_check(const mesh_yields_t     *yields,
                       const mesh_json_value_t *reply, mesh_buf_t *why);

/* The contract as a JSON object, from each field to its type. */
mesh_str_t mesh_yields_shape(const mesh_yields_t *yields);


#endif /* MESH_POLICY_YIELDS_H */
