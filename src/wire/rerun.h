/*
 * Telling an agent why it is asked again: "_rerun_context", in its input.
 */

#ifndef MESH_WIRE_RERUN_H
#define MESH_WIRE_RERUN_H


#include "wire/json.h"


#define MESH_RERUN_OUTPUT_MAX 65536 /* bytes of an output that are told */


typedef struct {
    mesh_str_t error;
    mesh_str_t output; /* any bytes */
    mesh_str_t shape;  /* JSON */
    uint32_t   attempt;
} mesh_rerun_t;


/* The context of a broken contract, as JSON. */
void mesh_rerun_describe(const mesh_rerun_t *rerun, mesh_buf_t *out);

/*
 * Writes "body" with the JSON "context" as the "_rerun_context" of "input", in
 * place of any other.  "input" is slot 0 of a scan of that body.  An empty body
 * counts as an empty object.  Returns false, having written nothing, if the
 * input is no object.
 */
bool mesh_rerun_amend(mesh_str_t body, const mesh_json_value_t *input,
                      mesh_str_t context, mesh_buf_t *out);


#endif /* MESH_WIRE_RERUN_H */
