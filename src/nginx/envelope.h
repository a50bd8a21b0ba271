/*
 * The envelope of an A2A or MCP request: opening it, and answering in its form.
 */

#ifndef NGX_MESH_ENVELOPE_H
#define NGX_MESH_ENVELOPE_H


#include "nginx/module.h"


/*
 * Sets the call's envelope, and refuses in its plan what cannot be opened.
 * Returns NGX_DONE when it has parked the call, and is then to be called again.
 */
ngx_int_t ngx_mesh_envelope_open(ngx_mesh_call_t *call);

/* Empty if it was too large. */
mesh_str_t ngx_mesh_envelope_body(const ngx_mesh_call_t *call);

/* The JSON that rules read; NGX_DECLINED if the body was too large. */
ngx_int_t ngx_mesh_envelope_handoff(ngx_mesh_call_t *call, mesh_str_t *json);

/* Writes the body with a "_rerun_context"; false if it has no place for one. */
bool ngx_mesh_envelope_amend(ngx_mesh_call_t *call, mesh_str_t context,
                             mesh_buf_t *out);

/* Each sets the reply's headers and the held body. */
ngx_int_t ngx_mesh_envelope_refuse(ngx_mesh_call_t      *call,
                                   const mesh_problem_t *problem);
ngx_int_t ngx_mesh_envelope_respond(ngx_mesh_call_t *call, mesh_str_t json);

/* Makes the held body, which answered an earlier request, answer this one. */
ngx_int_t ngx_mesh_envelope_readdress(ngx_mesh_call_t *call);


#endif /* NGX_MESH_ENVELOPE_H */
