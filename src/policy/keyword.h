/*
 * Looking for keywords in the strings of a handoff, whatever their case.
 */

#ifndef MESH_POLICY_KEYWORD_H
#define MESH_POLICY_KEYWORD_H


#include "policy/people.h"


/* Lowers the case of Latin, Greek and Cyrillic letters in UTF-8, in place. */
void mesh_keyword_fold(char *text, size_t len);

/* "json" has passed the scanner.  The keys of objects are not searched. */
bool mesh_keyword_find(const mesh_rules_t *rules, mesh_str_t json);


#endif /* MESH_POLICY_KEYWORD_H */
