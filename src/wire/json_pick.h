/*
 * Picking members out of JSON that the scanner has validated, where a field
 * set cannot reach: inside arrays, or in a reply.
 */

#ifndef MESH_WIRE_JSON_PICK_H
#define MESH_WIRE_JSON_PICK_H


#include "wire/json.h"


/* A whole text as a value, which is absent if the text is not JSON. */
mesh_json_value_t mesh_json_pick_root(mesh_str_t text);

/*
 * Fills "values" with the members that have the "n" names, 32 at most.  One
 * that is null is absent, and so are all of them in what is no object.  Returns
 * false if a name occurs twice, or in another letter case.
 */
bool mesh_json_pick_members(mesh_json_value_t object, const mesh_str_t *names,
                            size_t n, mesh_json_value_t *values);

/* One member; absent, too, where it is in doubt. */
mesh_json_value_t mesh_json_pick_member(mesh_json_value_t object,
                                        const char       *name);

/* For mesh_json_value_next(); what is no array has none. */
mesh_str_t mesh_json_pick_items(mesh_json_value_t array);

/* Whether a value is that string, however it is escaped. */
bool mesh_json_pick_is(mesh_json_value_t value, const char *text);

/* Writes the JSON object that a string holds, or else {"text": string}. */
void mesh_json_pick_object(mesh_json_value_t string, mesh_buf_t *out);


#endif /* MESH_WIRE_JSON_PICK_H */
