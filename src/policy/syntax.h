/*
 * Words libyaml's complaints for people: the place, the fault and a likely fix.
 */

#ifndef MESH_POLICY_SYNTAX_H
#define MESH_POLICY_SYNTAX_H


#include <yaml.h>

#include "policy/notes.h"


static inline mesh_mark_t
mesh_syntax_mark(yaml_mark_t mark)
{
    return (mesh_mark_t){ (uint32_t) mark.line + 1,
                          (uint32_t) mark.column + 1 };
}


/* Notes why "parser" failed on "source". */
void mesh_syntax_explain(const yaml_parser_t *parser, mesh_str_t source,
                         mesh_notes_t *notes);


#endif /* MESH_POLICY_SYNTAX_H */
