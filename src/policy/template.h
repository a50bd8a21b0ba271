/*
 * Templates: JSON whose strings hold {{name}} placeholders, or text that does.
 */

#ifndef MESH_POLICY_TEMPLATE_H
#define MESH_POLICY_TEMPLATE_H


#include "wire/chat.h"


typedef struct mesh_template_s mesh_template_t;

/* The text of a name; empty if it is unknown. */
typedef mesh_str_t (*mesh_template_lookup_pt)(void *data, mesh_str_t name);


/* Writes JSON.  A value lands as text, and is never expanded in its turn. */
void mesh_template_render(const mesh_template_t  *tpl,
                          mesh_template_lookup_pt lookup, void *data,
                          mesh_buf_t *out);

/* Likewise for a template of text, which becomes a message to a channel. */
void mesh_template_say(const mesh_template_t  *tpl,
                       mesh_template_lookup_pt lookup, void *data,
                       mesh_chat_text_t *text);

/* Escapes text for the inside of a JSON string. */
void mesh_template_add_text(mesh_buf_t *out, mesh_str_t text);


#endif /* MESH_POLICY_TEMPLATE_H */
