/*
 * Walking the arrays and objects that the scanner has validated.  Nothing
 * here checks syntax again, so no other bytes may be passed in.
 */

#ifndef MESH_WIRE_JSON_VALUE_H
#define MESH_WIRE_JSON_VALUE_H


#include "wire/json.h"


/* The type of the value that starts with "c". */

static inline mesh_json_type_t
mesh_json_value_type(char c)
{
    switch (c) {
    case '"':
        return MESH_JSON_STRING;
    case '[':
        return MESH_JSON_ARRAY;
    case '{':
        return MESH_JSON_OBJECT;
    case 't':
        return MESH_JSON_TRUE;
    case 'f':
        return MESH_JSON_FALSE;
    case 'n':
        return MESH_JSON_NULL;
    default:
        return MESH_JSON_NUMBER;
    }
}


/* The items of an array or an object, given as written. */

static inline mesh_str_t
mesh_json_value_items(mesh_str_t raw)
{
    return (mesh_str_t){ raw.len - 2, raw.data + 1 };
}


/*
 * Takes the next item off "items"; false if there is none.  An object gives
 * each key, as a string, and then its value.
 */
bool mesh_json_value_next(mesh_str_t *items, mesh_json_value_t *item);


#endif /* MESH_WIRE_JSON_VALUE_H */
